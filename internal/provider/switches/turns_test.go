package switches_test

import (
	"fmt"
	"slices"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/testing/direct"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

const uplinkOf = "connectx_switch_port."

// setUplinks gives both ends of both uplinks the same value.
func (f *routedFabric) setUplinks(attribute string, value any) {
	for _, end := range [][2]string{{"leaf", "swp1"}, {"leaf", "swp2"}, {"spine1", "swp1"}, {"spine2", "swp1"}} {
		f.config.Resources[uplinkOf+end[0]+"_"+end[1]] = direct.Values{"switch": end[0], "port": end[1], "state": "up", attribute: value}
	}
}

func TestUplinksStopAtTheFirstWhoseSessionStaysDown(t *testing.T) {
	f := startRoutedFabric(t, "5.15.0")
	f.setUplinks("mtu", 9000)
	f.apply()
	leaf := f.Switch("leaf").Hardware()
	leaf.SetBGPFaults(switching.BGPFaults{NeverReturn: true})
	f.setUplinks("mtu", 4200)
	f.config.Parallelism = 1
	plan, err := f.tryApply()
	f.expectSessions(1)
	expectText(t, plan.Changes[uplinkOf+"spine1_swp1"].Warnings, "one switch at a time", "Hosts behind its BGP neighbours")
	expectText(t, err, "have not returned within", "nothing was written")
	testkit.Equal(t, "the far end of the failed link may be changed", f.runs("spine1", "interface", "swp1", "link", "mtu"), "4200")

	f.config.Parallelism = 0
	f.config.Resources["connectx_switch_roce.spine2"] = direct.Values{"switch": "spine2", "mode": "lossless"}
	_, err = f.tryApply()
	expectText(t, err, "nothing was written")
	testkit.Equal(t, "the other spine's QoS after a rerun", f.runs("spine2", "qos"), "")
	f.expectSessions(1)

	leaf.SetBGPFaults(switching.BGPFaults{})
	f.apply()
	f.expectSessions(2)
}

func TestUplinksThatNeedBothEndsDoNotWait(t *testing.T) {
	f := startRoutedFabric(t, "5.15.0")
	f.setUplinks("mtu", 9000)
	f.apply()
	for workers, speed := range map[int]string{1: "200G", 10: "100G"} {
		f.config.Parallelism = workers
		f.setUplinks("speed", speed)
		change := f.apply().Changes[uplinkOf+"leaf_swp1"]
		expectText(t, change.After()["pending_changes"], "apply does not wait for it to return")
		expectText(t, change.Warnings, "can be down at once")
		f.expectSessions(2)
	}
}

// With one worker, a switch that must wait holds up the one that it waits for, so this takes reruns.
func TestRenumberingLeavesEachLeafAPath(t *testing.T) {
	f := startLargerFabric(t, "5.15.0", lab.Spec{
		Switches: []lab.SwitchSpec{{Name: "tor", Model: "SN5600", Version: "5.15.0"}},
		Cables: []lab.CableSpec{
			{From: lab.CableEnd{Switch: "tor", Cage: 1}, To: lab.CableEnd{Switch: "spine1", Cage: 2}},
			{From: lab.CableEnd{Switch: "tor", Cage: 2}, To: lab.CableEnd{Switch: "spine2", Cage: 2}},
		},
	})
	number := func(leaves, spines int) {
		peers := func(first, second int) direct.Values {
			return direct.Values{"swp1": direct.Values{"remote_as": first}, "swp2": direct.Values{"remote_as": second}}
		}
		short := direct.Values{"update": "200ms"}
		for i, name := range []string{"leaf", "tor"} {
			f.set(name, direct.Values{"asn": leaves + i, "loopback": fmt.Sprint("10.255.0.1", i), "neighbors": peers(spines, spines), "timeouts": short})
			f.set(fmt.Sprint("spine", i+1), direct.Values{"asn": spines, "neighbors": peers(leaves, leaves+1), "timeouts": short})
		}
	}
	number(65100, 65000)
	f.apply()
	// The order is leaf, spine1, spine2, tor.
	f.config.Parallelism, f.config.Order = 1, slices.Sort
	for _, asns := range [][2]int{{65200, 65000}, {65200, 65001}, {65300, 65002}} {
		number(asns[0], asns[1])
		_, err := f.tryApply()
		expectText(t, err, "spine2", "nothing was written")
		testkit.Equal(t, "sessions of the first spine", len(f.Switch("spine1").Hardware().Sessions()), 2)
		f.apply()
		f.expectSessions(2)
	}
}
