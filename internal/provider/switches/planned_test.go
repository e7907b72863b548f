package switches_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/labtest"
	"terraform.local/fabric/connectx/internal/provider/direct"
	"terraform.local/fabric/connectx/internal/testkit"
)

const theCage, theRail = "connectx_switch_breakout.cage", "connectx_switch_port.rail"

type resources = map[string]direct.Values

func cageIn(mode string) direct.Values {
	return direct.Values{"switch": "leaf", "port": "swp1", "mode": mode}
}

// splitLeaf is a configuration, not yet applied, that splits swp1 on Cumulus Linux 5.12 and configures one sub-port.
func splitLeaf(t *testing.T, rail direct.Values) direct.Config {
	t.Helper()
	devices := labtest.Start(t, lab.Spec{Switches: []lab.SwitchSpec{{Name: "leaf", Model: "SN5600", Version: "5.12.1"}}})
	login := direct.Values{"username": devices.User, "password": devices.Password, "ca_file": devices.CAFile}
	rail["switch"] = direct.Ref{Address: theCage, Attribute: "switch"}
	return direct.Config{
		Provider:    direct.Values{"switches": direct.Values{"leaf": direct.Values{"endpoint": devices.Switch("leaf").Endpoint(), "auth": login}}},
		Resources:   resources{theCage: cageIn("2x"), theRail: rail},
		Parallelism: 1,
	}
}

func planAndApply(t *testing.T, config direct.Config, state direct.State) (*direct.Plan, direct.State) {
	t.Helper()
	plan, err := config.Plan(t.Context(), state)
	testkit.Must(t, err)
	state, err = plan.Apply(t.Context())
	testkit.Must(t, err)
	return plan, state
}

func TestASubPortThatOutlivesItsBreakout(t *testing.T) {
	config := splitLeaf(t, direct.Values{"port": "swp1s0", "mtu": 9000})
	_, state := planAndApply(t, config, nil)
	rail := direct.Values{"switch": "leaf", "port": "swp1s0", "mtu": 9000}
	for _, order := range []func([]string){slices.Sort[[]string], func(all []string) { slices.Sort(all); slices.Reverse(all) }} {
		warnings := func(wanted resources) (string, error) {
			config.Order, config.Resources = order, wanted
			plan, err := config.Plan(t.Context(), state)
			if err != nil {
				return "", err
			}
			return fmt.Sprint(plan.Changes[theCage].Warnings, plan.Changes[theRail].Warnings), nil
		}
		text, err := warnings(resources{theRail: rail})
		testkit.Must(t, err)
		testkit.Contains(t, text, `id "leaf/swp1s0" needs the split of swp1`)

		for _, wanted := range []resources{{}, {theCage: cageIn("4x"), theRail: rail}} {
			if text, err := warnings(wanted); err != nil || strings.Contains(text, "needs the split") {
				t.Errorf("%v gives %s, %v", wanted, text, err)
			}
		}
		_, err = warnings(resources{theCage + "_renamed": cageIn("2x"), theRail: rail})
		testkit.Must(t, err)
		_, err = warnings(resources{theCage: cageIn("1x"), theRail: rail})
		testkit.FailsWith(t, err, "swp1s0")
	}
}

func TestThePlanShowsASpeedThatIsNotWritten(t *testing.T) {
	rail := direct.Values{"port": "swp1s0", "mtu": 9000, "speed": "400G"}
	config := splitLeaf(t, rail)
	var state direct.State
	// A create, an update that writes, and one that does not.
	for _, edit := range []func(){func() {}, func() { rail["mtu"] = 4200 }, func() { rail["on_destroy"] = "keep" }} {
		edit()
		var plan *direct.Plan
		plan, state = planAndApply(t, config, state)
		testkit.Contains(t, fmt.Sprint(plan.Changes[theRail].After()["pending_changes"]), "speed (not written):400G -> negotiated")
		next, err := config.Plan(t.Context(), state)
		testkit.Must(t, err)
		testkit.Equal(t, "changes left", len(next.Changed()), 0)
	}
}
