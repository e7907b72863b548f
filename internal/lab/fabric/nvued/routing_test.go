package nvued_test

import (
	"encoding/json"
	"testing"

	"terraform.local/fabric/connectx/internal/lab/fabric/nvued"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

const runBGP = `{"router":{"bgp":{"state":"enabled","autonomous-system":65001,"router-id":"10.0.0.1"}},
	"vrf":{"default":{"router":{"bgp":{"state":"enabled"}}}}}`

func TestRoutingAndQoSConflictsAreInvalid(t *testing.T) {
	neighbor := func(settings string) string {
		return `{"vrf":{"default":{"router":{"bgp":{"neighbor":{"swp1":` + settings + `}}}}}}`
	}
	policy := func(settings string) string { return `{"router":{"policy":` + settings + `}}` }
	for reason, patch := range map[string]string{
		"needs a remote-as":           neighbor(`{}`),
		"cannot be numbered":          neighbor(`{"remote-as":"external","type":"numbered"}`),
		"peer-group G does not exist": neighbor(`{"remote-as":"external","peer-group":"G"}`),
		"profile P does not exist":    neighbor(`{"remote-as":"external","bfd":{"profile":"P"}}`),
		"prefix-list L does not":      policy(`{"route-map":{"M":{"rule":{"10":{"action":{"permit":{}},"match":{"ip-prefix-list":"L"}}}}}}`),
		"lengths do not fit":          policy(`{"prefix-list":{"L":{"rule":{"10":{"action":"permit","match":{"10.0.0.0/16":{"max-prefix-len":8}}}}}}}`),
		"take 140%":                   `{"qos":{"roce":{"state":"enabled"},"traffic-pool":{"roce-lossless":{"memory-percent":90}}}}`,
		"needs PFC":                   port("swp1", `{"qos":{"pfc-watchdog":{"state":"enable"}}}`),
	} {
		r := start(t, newCumulus, nvued.Options{})
		testkit.Contains(t, r.apply(runBGP, patch).Text("transition", "issue", "0", "message"), reason)
	}
}

func TestBGPWithoutRouterIDMatchesCapture(t *testing.T) {
	end := start(t, oldCumulus, nvued.Options{}).apply(`{"router":{"bgp":{"enable":"on","autonomous-system":65001}}}`)
	testkit.Equal(t, "transition", end.Sub("transition"), capture(t, "revision-invalid").Sub("transition"))
}

func TestAnFRRRestartIsAskedAbout(t *testing.T) {
	for patch, state := range map[string]string{
		`{"router":{"bgp":{"state":"disabled"}}}`:        "ays",
		`{"router":{"bgp":{"autonomous-system":65002}}}`: "ays",
		`{"router":{"bfd":{"state":"enabled"}}}`:         "ays",
		`{"router":{"bgp":{"router-id":"10.0.0.2"}}}`:    "applied_and_saved",
	} {
		r := start(t, newCumulus, nvued.Options{})
		r.mustApply(runBGP)
		id := r.stage(patch)
		r.update(id, applyNow)
		testkit.Equal(t, patch, r.State(id), state)
	}
}

func TestALabFileWithFaultyRoutingStartsAndTakesApplies(t *testing.T) {
	for _, text := range []string{
		`{"router":{"bgp":{"state":"enabled"}}}`,
		`{"router":{"bgp":{"enable":"on"},"bfd":7,"policy":{"route-map":{"M":{"rule":{"x":{}}}}}}}`,
		`{"router":{"bgp":{"state":"enabled","autonomous-system":65001}},"vrf":{"default":{"router":{"bgp":{"state":"enabled",
			"neighbor":{"swp1":{},"swp2":true},"address-family":{"ipv4-unicast":{"network":{"lan":{}},"aggregate-route":{"all":{}}}}}}}}}`,
		`{"qos":{"traffic-pool":{"mine":{"memory-percent":200}}},"interface":{"swp2":{"qos":{"pfc-watchdog":{"state":"enable"}}}}}`,
	} {
		var config map[string]any
		testkit.Must(t, json.Unmarshal([]byte(text), &config))
		r := start(t, newCumulus, nvued.Options{Config: config})
		r.mustApply(jumbo)
		r.get("/?rev=applied")
		testkit.Contains(t, r.apply(port("swp3", `{"qos":{"pfc-watchdog":{"state":"enable"}}}`)).Text("transition", "issue", "0", "message"), "swp3")
	}
}
