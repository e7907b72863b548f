package switches_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/testing/direct"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func lossless(more direct.Values) direct.Values {
	return with(direct.Values{"switch": "leaf", "mode": "lossless"}, more)
}

func watching(ports ...string) direct.Values {
	return lossless(direct.Values{"pfc_watchdog": direct.Values{"ports": ports}})
}

func (l leaf) expectWatched(want string) {
	l.t.Helper()
	applied := l.NVUE().Applied()
	watched := slices.DeleteFunc(applied.Keys("interface"), func(name string) bool {
		return applied.Text("interface", name, "qos", "pfc-watchdog", "state") != "enable"
	})
	testkit.Equal(l.t, "watched ports", strings.Join(watched, " "), want)
}

func (l leaf) expectNoChange(wanted resources, state direct.State) {
	l.t.Helper()
	plan, err := l.config(wanted).Plan(l.t.Context(), state)
	testkit.Must(l.t, err)
	for _, address := range plan.Changed() {
		l.t.Errorf("%s changes again: %s", address, pending(plan, address))
	}
}

func TestWatchdogAndBufferSharesOnBothDialects(t *testing.T) {
	l := startLeaf(t)
	for _, name := range []string{"other", "leaf"} {
		tuned := resources{theRoCE: lossless(direct.Values{
			"switch": name, "buffer_shares": direct.Values{"lossless": 90, "lossy": 10},
			"pfc_watchdog": direct.Values{"ports": []string{"swp1", "swp2"}, "polling_interval_ms": 200, "robustness": 5},
		})}
		plan, state := l.apply(tuned, nil)
		testkit.Equal(t, "pending", pending(plan, theRoCE), "map[buffer_shares.lossless:(unset) -> 90 buffer_shares.lossy:(unset) -> 10 "+
			"pfc_watchdog.polling_interval_ms:100 -> 200 pfc_watchdog.ports:off -> on: swp[1-2] pfc_watchdog.robustness:3 -> 5 "+
			"roce:off -> lossless unconfigured ports:down -> up: swp[1-2]]")
		l.expectNoChange(tuned, state)
		if name == "leaf" {
			testkit.Equal(t, "qos", l.NVUE().Applied().Text("qos"), `{"pfc-watchdog":{"polling-interval":200,"robustness":5},`+
				`"roce":{"mode":"lossless","state":"enabled"},"traffic-pool":{"default-lossy":{"memory-percent":10},"roce-lossless":{"memory-percent":90}}}`)
		}
		imported, err := l.config(tuned).Import(t.Context(), theRoCE, name)
		testkit.Must(t, err)
		for _, attribute := range []string{"pfc_watchdog", "buffer_shares"} {
			testkit.Equal(t, attribute, imported.Values()[attribute], state[theRoCE].Values()[attribute])
		}
		l.apply(nil, state)
		l.apply(nil, direct.State{theRoCE: imported})
	}
	if left := l.applied(); strings.Contains(left, "-percent") || strings.Contains(left, "robustness") || strings.Contains(left, "enable") {
		t.Errorf("the destroy left %s", left)
	}
}

func TestTheWatchdogOwnsOnlyItsPorts(t *testing.T) {
	l := startLeaf(t)
	_, state := l.apply(resources{theRoCE: lossless(nil)}, nil)
	l.otherApplies(`"swp9":{"qos":{"pfc":{"profile":"theirs"},"pfc-watchdog":{"state":"enable"}}},"swp1":{"type":"swp"},"swp2":{"type":"swp"},"swp3":{"type":"swp"}`)
	step := func(roce direct.Values, wantPending, wantImpact, wantWatched string) {
		t.Helper()
		var plan *direct.Plan
		plan, state = l.apply(resources{theRoCE: roce}, state)
		testkit.Equal(t, "pending", pending(plan, theRoCE), "map["+wantPending+"]")
		testkit.Equal(t, "impact", plan.Changes[theRoCE].After()["impact"], any(wantImpact))
		l.expectWatched(wantWatched)
		l.expectNoChange(resources{theRoCE: roce}, state)
	}
	step(watching("SWP1", "swp2"), "pfc_watchdog.ports:off -> on: swp[1-2]", "none", "swp1 swp2 swp9")
	l.otherApplies(`"swp2":{"qos":{"pfc-watchdog":{"state":"disable"}}}`)
	step(watching("SWP1", "swp2"), "pfc_watchdog.ports:off -> on: swp2", "none", "swp1 swp2 swp9")
	step(watching("swp2", "swp3"), "pfc_watchdog.ports:off -> on: swp3; on -> off: swp1", "none", "swp2 swp3 swp9")
	step(lossless(direct.Values{"buffer_shares": direct.Values{"lossless": 60, "lossy": 40}}),
		"buffer_shares.lossless:(unset) -> 60 buffer_shares.lossy:(unset) -> 40 pfc_watchdog.ports:on -> off: swp[2-3]", "link_flap", "swp9")
	step(watching("swp1"), "buffer_shares.lossless:60 -> (unset) buffer_shares.lossy:40 -> (unset) pfc_watchdog.ports:off -> on: swp1", "link_flap", "swp1 swp9")
	testkit.Must(t, l.NVUE().OtherApplies(`{"system":{"acl":{"mode":"non-atomic"}}}`))
	step(watching("swp2"), "pfc_watchdog.ports:off -> on: swp2; on -> off: swp1 "+
		"switchd:running -> reloaded, which can interrupt every port in non-atomic ACL mode", "link_flap", "swp2 swp9")
	l.apply(nil, state)
	l.expectWatched("swp9")
}

func TestTheWatchdogWithNewSubPortsInOneApply(t *testing.T) {
	for name, watchdog := range map[string]direct.Values{"listed": {"ports": direct.Ref{Address: theCage, Attribute: "ports"}}, "in use": {}} {
		for order, first := range map[string]string{"together": "", "watchdog first": theRoCE, "ports first": thePort} {
			t.Run(name+"/"+order, func(t *testing.T) {
				l := startLeaf(t)
				// Taking the switch's name from another resource orders the two.
				after := func(address string) direct.Values {
					return direct.Values{"switch": direct.Ref{Address: address, Attribute: "switch"}}
				}
				all := resources{
					theCage: cageIn("2x"), theRoCE: with(lossless(direct.Values{"pfc_watchdog": watchdog}), after(theCage)),
					thePort:       with(direct.Values{"port": "swp1s0", "mtu": 9000, "fec": "rs"}, after(theCage)),
					thePort + "2": with(direct.Values{"port": "swp1s1", "state": "down"}, after(theCage)),
				}
				for _, address := range []string{theRoCE, thePort, thePort + "2"} {
					if first != "" && address != first {
						maps.Copy(all[address], after(first))
					}
				}
				if name == "in use" && first == "" {
					// Without a list it needs no order at all, not even with the split.
					all[theRoCE]["switch"] = "leaf"
				}
				_, state := l.apply(all, nil)
				l.expectWatched(map[string]string{"listed": "swp1s0 swp1s1", "in use": "swp1s0"}[name])
				l.expectNoChange(all, state)
				l.apply(nil, state)
				if left := l.applied(); strings.Contains(left, "swp1s") || strings.Contains(left, "roce") {
					t.Errorf("the destroy left %s", left)
				}
			})
		}
	}
}

func TestAnImportLeavesOutSharesOfOtherPools(t *testing.T) {
	l := startLeaf(t)
	testkit.Must(t, l.NVUE().OtherApplies(`{"qos":{"roce":{"state":"enabled","mode":"lossy"},
		"traffic-pool":{"roce-lossy":{"memory-percent":60},"default-lossy":{"memory-percent":40}}}}`))
	imported, err := l.config(resources{theRoCE: lossless(nil)}).Import(t.Context(), theRoCE, "leaf")
	testkit.Must(t, err)
	testkit.Equal(t, "buffer_shares", imported.Values()["buffer_shares"], nil)
}

func TestBadRoCETuningFailsThePlan(t *testing.T) {
	l := startLeaf(t)
	for want, roce := range map[string]direct.Values{
		"add up to 110":                        lossless(direct.Values{"buffer_shares": direct.Values{"lossless": 90, "lossy": 20}}),
		`pfc_watchdog needs mode = "lossless"`: with(watching("swp1"), direct.Values{"mode": "lossy"}),
		"there is no port swp1s0":              watching("swp1s0"),
		"eth0 is a management port":            watching("eth0"),
		"not the name of one port":             watching("*"),
	} {
		_, err := l.config(resources{theRoCE: roce}).Plan(t.Context(), nil)
		testkit.FailsWith(t, err, want)
	}
}
