package fabric

import (
	"strings"
	"testing"
)

func TestLinkWarnings(t *testing.T) {
	for name, c := range map[string]struct {
		model       string
		speedForces bool
		want        Settings
		says        string
	}{
		"the top speed, held back":  {"SN5600", true, Settings{Speed: "800G"}, ""},
		"a lower speed, held back":  {"SN5600", true, Settings{Speed: "400G"}, "may link above 400G"},
		"100G on two lanes is PAM4": {"SN3700", true, Settings{Speed: "100G", Lanes: "2"}, "may link above 100G"},
		"a speed to advertise":      {"SN5600", false, Settings{Speed: "400G"}, ""},
		"lanes while negotiating":   {"SN5600", false, Settings{Speed: "400G", Lanes: "4"}, "lanes does nothing"},
		"forced NRZ":                {"SN5600", false, Settings{Speed: "100G", Lanes: "4", AutoNegotiate: Off}, ""},
		"forced PAM4":               {"SN5600", false, Settings{Speed: "400G", AutoNegotiate: Off}, "need auto-negotiation"},
		"forced, with FEC auto":     {"SN3700", true, Settings{Speed: "25G", FEC: auto}, "does not find its FEC"},
		"optics that need forcing":  {"SN4700", false, Settings{Speed: "400G"}, "only at a forced speed"},
	} {
		config := spectrum(c.model, 1)
		port := config.Ports["swp1"]
		port.SpeedForces = c.speedForces
		config.Ports["swp1"] = port
		plan, err := config.Plan("swp1", c.want)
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
