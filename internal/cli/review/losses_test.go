package review

import (
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
)

const (
	leafBGP  = `"switch":"leaf1","asn":65001,"far_ends":{"swp1s0":"srv1","swp2":"srv2","swp61":"spine1"}`
	spineBGP = `"switch":"spine1","asn":65000,"far_ends":{"swp1":"leaf1"}`
	split    = `"switch":"leaf1","port":"swp1","mode":"2x","ports":["swp1s0","swp1s1"],"far_ends":{"swp1s0":"srv1"}`
)

func TestADestroyedFabricSaysWhatHostsLose(t *testing.T) {
	// Only the pool knows that srv3 is cabled, as when its link is down.
	report := reviewOf(t, change("switch_bgp", "delete", leafBGP), change("switch_bgp", "delete", spineBGP), change("switch_breakout", "delete", split),
		change("node_pool", "delete", `"nodes":{"srv1":{},"srv2":{},"srv3":{"switch_ports":{"rail0":"leaf1/swp1s1"}},"srv4":{}}`))
	terminal, markdown, jsonText := render(t, report)
	for _, text := range []string{terminal, markdown, jsonText} {
		testkit.Contains(t, text, "3 hosts lose links or routes for good", "srv[1,3] will lose the links", "srv[1-3] will lose the routes")
	}
	testkit.Contains(t, terminal, "srv[1,3] (2 hosts): none, but loses links and routes for good",
		"srv2 (1 host): none, but loses routes for good", "srv4 (1 host): none\n")
}

func TestWhoLosesLinksOrRoutes(t *testing.T) {
	const swp2 = `"switch":"leaf1","port":"swp2","far_ends":{"swp2":"srv2"},`
	for name, c := range map[string]struct{ changes, want []string }{
		"spine":     {[]string{change("switch_bgp", "delete", spineBGP), change("switch_bgp", "no-op", leafBGP)}, []string{"srv1", "srv2"}},
		"gateway":   {[]string{change("switch_port", "delete", swp2+`"addresses":["10.0.0.1/31"]`)}, []string{"srv2"}},
		"bridge":    {[]string{change("switch_port", "delete", swp2+`"access_vlan":10`)}, []string{"srv2"}},
		"MTU only":  {[]string{change("switch_port", "delete", swp2+`"mtu":9000`)}, []string{}},
		"not split": {[]string{change("switch_breakout", "delete", swp2+`"mode":"1x","ports":["swp2"]`)}, []string{}},
		"kept":      {[]string{change("switch_breakout", "delete", split+`,"on_destroy":"keep"`)}, []string{}},
		"made anew": {[]string{change("switch_breakout", "delete", split), change("switch_breakout", "create", split)}, []string{}},
	} {
		report := reviewOf(t, c.changes...)
		testkit.Equal(t, name, report.LosingHosts, c.want)
		testkit.Equal(t, name+" has a finding", len(report.Losses) > 0, len(c.want) > 0)
	}
	text, _, _ := render(t, reviewOf(t, change("switch_bgp", "delete", `"switch":"leaf1","asn":65001`)))
	testkit.Contains(t, text, "Links or routes are removed for good", "the plan names nothing")
}

func TestASwitchAtTheFarEndIsNoHost(t *testing.T) {
	report := reviewOf(t, change("switch_bgp", "no-op", leafBGP),
		change("switch_bgp", "update", spineBGP+`,"impact":"link_flap","affected_hosts":"leaf1.example.com,store1"`))
	testkit.Equal(t, "hosts", report.AffectedHosts, []string{"store1"})
	testkit.Equal(t, "switches", report.AffectedSwitches, []string{"leaf1.example.com"})
}
