package review

import (
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestUplinksAreCompared(t *testing.T) {
	leaf := change("switch_port", "create", `"switch":"leaf1","port":"swp61","description":"spine1 swp1","mtu":9216,"speed":"auto"`)
	for mtu, want := range map[string][]Finding{
		"9216": {},
		"1500": {{Devices: "leaf1", Ports: "swp61", Text: "MTU is 9216 here and 1500 on spine1 swp1"}},
	} {
		report := reviewOf(t, leaf, change("switch_port", "create", `"switch":"spine1","port":"swp1","description":"leaf1 swp61","speed":"400G","mtu":`+mtu))
		testkit.Equal(t, "mismatches", report.UplinkMismatches, want)
		testkit.Equal(t, "not compared", report.Unpaired, []Finding{})
		text, _, _ := render(t, report)
		testkit.Contains(t, text, "Links between switches: 1 compared")
	}
}

func TestAPortWithABGPNeighbourIsNoHostLink(t *testing.T) {
	text, _, _ := render(t, reviewOf(t, change("switch_bgp", "create", `"switch":"leaf1","neighbors":{"swp61":{},"10.0.0.1":{}}`),
		change("switch_port", "create", `"switch":"leaf1","port":"swp1"`), change("switch_port", "create", `"switch":"leaf1","port":"swp61"`),
		change("switch_port", "create", `"switch":"leaf1","port":"swp62","addresses":["10.0.0.0/31"]`)))
	testkit.Contains(t, text, "leaf1 swp[61-62]: leads to a BGP neighbour", "leaf1 swp1: no neighbour")
}
