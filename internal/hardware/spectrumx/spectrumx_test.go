package spectrumx

import (
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/testing/inputtest"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func recipeOf(t *testing.T, version, multiplane string, planes int, family string) Recipe {
	t.Helper()
	selection, err := Select(version, multiplane, planes, "")
	if err != nil {
		t.Fatal(err)
	}
	recipe, err := selection.Recipe(family)
	if err != nil {
		t.Fatal(err)
	}
	return recipe
}

func TestARecipeHasTheValuesOfItsCardAndMode(t *testing.T) {
	software := recipeOf(t, "RA2.1", "swplb", 4, "BlueField-3")
	testkit.Same(t, software.Layout, "4x100GbE")
	testkit.Same(t, software.Parameters["INTERNAL_CPU_OFFLOAD_ENGINE"].Value+software.Parameters["ROCE_RTT_RESP_DSCP_P1"].Value, "10")
	testkit.Same(t, software.Runtime.Tuning[0], Tuning{Name: "bandwidth", Value: 100})
	testkit.Same(t, len(software.Runtime.Tuning), 22)

	hardware := recipeOf(t, "2.1", "hwplb", 0, "ConnectX-8")
	testkit.Same(t, hardware.Layout, "2x400GbE-hwplb")
	testkit.Same(t, hardware.Parameters["ROCE_RTT_RESP_DSCP_P1"].Value+hardware.Parameters["MULTIPATH_DSCP"].Value, "48")
	testkit.Same(t, hardware.Runtime.Acceleration[6], Field{Name: "adaptive_routing_forced_en", Value: 1})

	single := recipeOf(t, "2.2", "", 0, "ConnectX-8")
	testkit.Same(t, single.Layout, "")
	testkit.Same(t, len(single.Runtime.Tuning), 18)
}

const ownProfile = `format: 1
version: "2.3"
modes:
  - { card: ConnectX-8, multiplane: swplb, planes: 2, layout: 2x400GbE }
settings:
  - parameters: { RDE_DISABLE: 1 }
    daemon: { version: 3.5.0 }
  - when: { planes: 2 }
    roce_accl: { roce_tx_window_en: 1 }
`

func TestAFaultInAProfileNamesItsLine(t *testing.T) {
	for _, c := range [][3]string{
		{"format: 1", "format: 2", "line 1: format 2 needs a later release"},
		{"2.3", "2.4", `version is "2.3", but the profile is for "2.4"`},
		{"ConnectX-8", "cx8", `line 4: "cx8" is not a card`},
		{"2x400GbE", "4x200GbE", "line 4: the layout must have a port for each plane"},
		{"parameters:", "parameter:", `line 6: "parameter" is not a key here`},
		{"RDE_DISABLE: 1", "RDE_DISABLE: 1, RDE_DISABLE: 0", `line 6: "RDE_DISABLE" is already on line 6`},
		{"RDE_DISABLE: 1", "RDE_DISABLE: ", "line 6: expected a number or the name of a value"},
		{"3.5.0", "latest", `line 7: "latest" is not a version`},
		{"tx_window", "rx_window", `line 9: this release does not know the field "roce_rx_window_en"`},
		{"{ planes: 2 }", "{ planes: 4 }", "line 8: these settings match nothing"},
		{"window_en: 1", "window_en: -1", `line 9: "-1" is not a whole number`},
		{"window_en: 1 }", "window_en: 1 }\n---\na: 1", "line 10: a second document"},
		{ownProfile, "ra2.3.yaml", `write profile = file("NAME")`},
		{ownProfile, strings.Repeat("#", 1<<20+1), "larger than 1 MiB"},
	} {
		_, err := Select("2.3", "swplb", 2, strings.Replace(ownProfile, c[0], c[1], 1))
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}

func FuzzProfile(f *testing.F) {
	inputtest.Seed(f, ownProfile)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parseProfile(text)
		if err != nil {
			return
		}
		for _, m := range p.modes {
			recipe := p.recipe(m)
			inputtest.Inert(t, "/_.+-", recipe.Layout, recipe.Runtime.Daemon.Version)
			for name, parameter := range recipe.Parameters {
				inputtest.Inert(t, "_[].", name, parameter.Value)
			}
			for _, field := range recipe.Runtime.Acceleration {
				inputtest.Inert(t, "_", field.Name)
			}
		}
	})
}
