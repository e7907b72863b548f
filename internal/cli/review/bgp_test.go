package review

import (
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestBGPShowsItsChangesAndHosts(t *testing.T) {
	text, _, _ := render(t, reviewOf(t, change("switch_bgp", "update", `"switch":"leaf-01","impact":"link_flap","affected_hosts":"gpu-[01-02]",`+
		`"pending_changes":{"asn":"65001 -> 65002","neighbor swp1":"external -> (unset)"}`)))
	testkit.Contains(t, text, "leaf-01", "65001 -> 65002", "neighbor swp1", "gpu-[01-02]")
}

func TestAggregatesAreShown(t *testing.T) {
	leaf := func(number string) string {
		return change("switch_bgp", "update", `"switch":"leaf`+number+`","impact":"none","pending_changes":{`+
			`"aggregate 172.16.`+number+`.0/24":"(unset) -> summary-only","aggregate 172.18.`+number+`.0/24":"(unset) -> summary-only"}`)
	}
	text, _, _ := render(t, reviewOf(t, leaf("1"), leaf("2")))
	testkit.Contains(t, text, "172.16.1.0/24", "172.18.1.0/24", "172.16.2.0/24", "172.18.2.0/24")
	wantNone(t, text, "(varies)")
}
