package fabric

import (
	"errors"
	"maps"
	"strings"
	"testing"
)

func onePort(model string, speedForces bool, has Settings) *Config {
	config := spectrum(model, 1)
	port := config.Ports["swp1"]
	port.SpeedForces, port.Settings, port.Dormant = speedForces, has, false
	config.Ports["swp1"] = port
	return config
}

func TestALinkThatCannotRunAsAskedIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		model     string
		has, want Settings
		key       Key
	}{
		"PAM4 below the top speed":     {"SN5600", nil, Settings{Speed: "400G"}, Speed},
		"100G on two lanes is PAM4":    {"SN3700", nil, Settings{Speed: "100G", Lanes: "2"}, Speed},
		"PAM4 on an unknown model":     {"SN9999", nil, Settings{Speed: "400G"}, Speed},
		"negotiating a lower speed":    {"SN3700", nil, Settings{Speed: "40G", AutoNegotiate: On}, Speed},
		"someone else's speed":         {"SN5600", Settings{Speed: "800G"}, Settings{AutoNegotiate: On}, AutoNegotiate},
		"forced to 100G without a FEC": {"SN3700", nil, Settings{Speed: "100G"}, FEC},
		"the FEC of a forced 25G goes": {"SN3700", Settings{Speed: "25G", FEC: "rs"}, Settings{Speed: "25G", FEC: ""}, FEC},
	} {
		plan, err := onePort(c.model, true, c.has).Plan("swp1", c.want)
		if refused, _ := errors.AsType[SettingError](err); refused.Key != c.key {
			t.Errorf("%s: got %v, %v; want an error about %s", name, plan.Pending, err, c.key)
		}
	}
}

func TestALinkIsNotChangedBeyondWhatWasAsked(t *testing.T) {
	for name, c := range map[string]struct{ has, want, edit Settings }{
		"a destroy keeps someone else's FEC": {Settings{Speed: "100G", FEC: "rs"}, Settings{Speed: ""}, Settings{Speed: ""}},
		"a destroy takes its own FEC":        {Settings{Speed: "100G", FEC: "rs"}, Settings{FEC: ""}, Settings{FEC: ""}},
		"forced without a FEC already":       {Settings{Speed: "100G"}, Settings{Speed: "100G", MTU: "9000"}, Settings{MTU: "9000"}},
	} {
		plan, err := onePort("SN3700", true, c.has).Plan("swp1", c.want)
		if err != nil || len(plan.Edits) != 1 || !maps.Equal(plan.Edits[0].Values, c.edit) {
			t.Errorf("%s: got %v, %v; want %v", name, plan.Edits, err, c.edit)
		}
	}
}

func TestARefreshSeesThatAForcedSpeedHasGone(t *testing.T) {
	config := onePort("SN5600", true, nil)
	for speed, runs := range map[string]bool{"100G": false, "800G": true} {
		if config.Runs("swp1", Speed, speed) != runs {
			t.Errorf("a port without a speed runs %s: want %t", speed, runs)
		}
	}
}

func TestLinkWarnings(t *testing.T) {
	for name, c := range map[string]struct {
		model       string
		speedForces bool
		want        Settings
		says        string
	}{
		"the top speed, held back": {"SN5600", true, Settings{Speed: "800G"}, ""},
		"a speed to advertise":     {"SN5600", false, Settings{Speed: "400G"}, ""},
		"lanes while negotiating":  {"SN5600", false, Settings{Speed: "400G", Lanes: "4"}, "lanes does nothing"},
		"forced NRZ":               {"SN5600", false, Settings{Speed: "100G", Lanes: "4", AutoNegotiate: Off, FEC: "rs"}, ""},
		"forced PAM4":              {"SN5600", false, Settings{Speed: "400G", AutoNegotiate: Off}, "need auto-negotiation"},
		"forced, with FEC auto":    {"SN3700", true, Settings{Speed: "25G", FEC: auto}, "does not find its FEC"},
		"optics that need forcing": {"SN4700", false, Settings{Speed: "400G"}, "only at a forced speed"},
	} {
		plan, err := onePort(c.model, c.speedForces, nil).Plan("swp1", c.want)
		var details []string
		for _, warning := range plan.Warnings {
			details = append(details, warning.Detail)
		}
		said := strings.Join(details, " ")
		if err != nil || !strings.Contains(said, c.says) || c.says == "" && said != "" {
			t.Errorf("%s: got %q, %v; want %q", name, said, err, c.says)
		}
	}
}

func TestASplitThatRemovesAnAdaptivePortRestartsSwitchd(t *testing.T) {
	config := spectrum("SN5600", 2)
	config.AdaptiveRoutingRestarts = true
	config = config.WithPort("swp1", Settings{AdaptiveRouting: On}, false)
	for port, restarts := range map[string]bool{"swp1": true, "swp2": false} {
		if plan, err := config.Plan(port, Settings{Breakout: "2x"}); err != nil || plan.RestartsSwitchd != restarts {
			t.Errorf("%s: got %+v, %v", port, plan, err)
		}
	}
}
