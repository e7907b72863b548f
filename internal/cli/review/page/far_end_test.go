package page

import (
	"testing"

	"terraform.local/fabric/connectx/internal/cli/review"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestThePageNamesTheHostsAtTheFarEnd(t *testing.T) {
	report := twoNodes()
	report.FarEnds = []review.Finding{{Devices: "leaf-01", Ports: "swp[1-2]", Text: "<n>-[01-02]"}}
	testkit.Contains(t, render(t, report), "Hosts at the far end", "leaf-01 swp[1-2]</span> &lt;n&gt;-[01-02]")
}

func TestThePageShowsLossesAndUplinks(t *testing.T) {
	report := twoNodes()
	report.Losses = []review.Finding{{Devices: "leaf-01", Text: "n-01 will lose the links"}}
	report.UplinkMismatches = []review.Finding{{Devices: "leaf-01", Text: "MTU is 9216 here"}}
	report.Rows = []review.Row{{Kind: review.Host, Devices: "n-01", Names: []string{"n-01"}, Loses: "links"}}
	testkit.Contains(t, render(t, report), "Lost for good", "n-01 will lose the links", "MTU is 9216 here", "but loses links for good")
}
