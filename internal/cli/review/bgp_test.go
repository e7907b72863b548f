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
