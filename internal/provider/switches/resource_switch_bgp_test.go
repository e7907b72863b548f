package switches_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/testing/acctest"
	"terraform.local/fabric/connectx/internal/testing/direct"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

// routedFabric is a leaf whose swp1 and swp2 lead to swp1 of two spines. The leaf's release is the test's, and the spines have one dialect each.
type routedFabric struct {
	*lab.Fleet

	t      *testing.T
	config direct.Config
	state  direct.State
}

const bgpOf = "connectx_switch_bgp."

func startRoutedFabric(t *testing.T, release string) *routedFabric {
	t.Helper()
	return startLargerFabric(t, release, lab.Spec{})
}

func startLargerFabric(t *testing.T, release string, more lab.Spec) *routedFabric {
	t.Helper()
	t.Parallel()
	uplink := func(cage int, spine string) lab.CableSpec {
		return lab.CableSpec{From: lab.CableEnd{Switch: "leaf", Cage: cage}, To: lab.CableEnd{Switch: spine}}
	}
	fleet, err := lab.Start(lab.Spec{
		Switches: append([]lab.SwitchSpec{
			{Name: "leaf", Model: "SN5600", Version: release}, {Name: "spine1", Model: "SN5600", Version: "5.14.0"},
			{Name: "spine2", Model: "SN5600", Version: "5.15.0"}, nvos,
		}, more.Switches...),
		Cables: append([]lab.CableSpec{uplink(1, "spine1"), uplink(2, "spine2")}, more.Cables...),
	}, t.TempDir())
	testkit.Must(t, err)
	t.Cleanup(fleet.Close)
	endpoints := direct.Values{}
	for _, device := range fleet.Switches() {
		endpoints[device.Name()] = direct.Values{"endpoint": device.Endpoint()}
	}
	f := &routedFabric{Fleet: fleet, t: t, config: direct.Config{Resources: map[string]direct.Values{}, Provider: direct.Values{
		"switch_auth": direct.Values{"username": fleet.User, "password": fleet.Password, "ca_file": fleet.CAFile},
		"switches":    endpoints, "backup_dir": t.TempDir(),
	}}}
	f.set("leaf", direct.Values{"asn": 4200000011, "loopback": "10.255.0.11", "neighbors": direct.Values{"swp1": direct.Values{}, "swp2": direct.Values{}}})
	for i, spine := range []string{"spine1", "spine2"} {
		f.set(spine, direct.Values{"asn": 65000, "loopback": fmt.Sprint("10.255.0.", i+1, "/32"), "neighbors": direct.Values{"swp1": direct.Values{}}})
	}
	return f
}

func (f *routedFabric) set(name string, values direct.Values) {
	if f.config.Resources[bgpOf+name] == nil {
		f.config.Resources[bgpOf+name] = direct.Values{"switch": name}
	}
	maps.Copy(f.config.Resources[bgpOf+name], values)
}

func (f *routedFabric) plan() *direct.Plan {
	f.t.Helper()
	plan, err := f.config.Plan(f.t.Context(), f.state)
	testkit.Must(f.t, err)
	return plan
}

func (f *routedFabric) tryApply() (plan *direct.Plan, err error) {
	f.t.Helper()
	plan = f.plan()
	f.state, err = plan.Apply(f.t.Context())
	return plan, err
}

// apply also wants the next plan to be empty.
func (f *routedFabric) apply() *direct.Plan {
	f.t.Helper()
	plan, err := f.tryApply()
	testkit.Must(f.t, err)
	again := f.plan()
	for _, address := range again.Changed() {
		f.t.Fatalf("the next plan changes %s: %v", address, again.Changes[address].After())
	}
	return plan
}

func (f *routedFabric) expectSessions(count int) {
	f.t.Helper()
	if got := f.Switch("leaf").Hardware().Sessions(); len(got) != count {
		f.t.Fatalf("the leaf has sessions %v, want %d", got, count)
	}
}

func (f *routedFabric) runs(name string, at ...string) string {
	return f.Switch(name).NVUE().Applied().Text(at...)
}

func expectText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("no %q in %v", part, got)
		}
	}
}

func onBothDialects(t *testing.T, test func(*testing.T, *routedFabric)) {
	t.Helper()
	t.Parallel()
	for _, release := range []string{"5.14.0", "5.15.0"} {
		t.Run(release, func(t *testing.T) { test(t, startRoutedFabric(t, release)) })
	}
}

func TestBGPIsRatedAsTheLabIsDisturbed(t *testing.T) {
	onBothDialects(t, func(t *testing.T, f *routedFabric) {
		leaf := f.Switch("leaf").Hardware()
		f.config.Resources["connectx_switch_port.rail"] = direct.Values{"switch": "leaf", "port": "swp1", "addresses": []any{"172.16.0.1/31"}, "mtu": 9000}
		f.set("leaf", direct.Values{"bfd": direct.Values{}})
		// BGP goes first, and brings up the port before its own resource has set it.
		f.config.Parallelism, f.config.Order = 1, slices.Sort
		f.config.Provider["max_impact"] = "none"
		f.apply()
		f.expectSessions(2)
		delete(f.config.Provider, "max_impact")
		f.config.Parallelism = 0
		for _, step := range []struct {
			impact string
			change direct.Values
		}{
			{"none", direct.Values{"redistribute": []any{"172.16.0.0/12", "10.9.0.0/16"}, "ecmp": direct.Values{"max_paths": 128}, "neighbors": direct.Values{
				"swp1": direct.Values{"description": "To Spine 1"}, "swp2": direct.Values{}, "10.254.0.1": direct.Values{"remote_as": 4200000000},
			}}},
			{"link_flap", direct.Values{"aggregates": []any{"172.16.0.0/24"}, "bfd": direct.Values{"multiplier": 5}}},
			{"link_flap", direct.Values{"redistribute": []any{"10.9.0.0/16"}, "aggregates": nil, "ecmp": nil, "bfd": nil}},
			{"link_flap", direct.Values{"loopback": "10.255.0.12", "asn": 4200000012}},
		} {
			leaf.ResetFlaps()
			f.set("leaf", step.change)
			planned := f.apply().Changes[bgpOf+"leaf"].After()
			if disturbed := leaf.RoutingDisturbances(); planned["impact"] != step.impact || step.impact == "none" && len(disturbed) > 0 {
				t.Errorf("%v: impact %v, want %s; the lab saw %v", step.change, planned["impact"], step.impact, disturbed)
			}
			if step.impact != "none" {
				expectText(t, planned["affected_hosts"], "spine[1-2]")
			}
			f.expectSessions(2)
		}

		f.config.Resources["connectx_switch_port.rail"]["mtu"] = 4200
		f.config.Resources["connectx_switch_breakout.uplink"] = direct.Values{"switch": "leaf", "port": "swp2", "mode": "2x"}
		changes := f.plan().Changes
		expectText(t, changes["connectx_switch_port.rail"].After()["pending_changes"], "BGP session with swp1:drops with swp1")
		expectText(t, changes["connectx_switch_breakout.uplink"].After()["pending_changes"], "BGP session with swp2:drops with swp2")
		clear(f.config.Resources)
		f.apply()
		for _, name := range []string{"leaf", "spine1", "spine2"} {
			if left := f.runs(name); strings.Contains(left, "bgp") || strings.Contains(left, "CONNECTX") || strings.Contains(left, "10.255.0.") {
				t.Errorf("the destroy left %s with %s", name, left)
			}
		}
	})
}

// handMadeBGP has a peer group, a route map, a second VRF and a second address on lo, as Cumulus Linux 5.14 spells them.
const handMadeBGP = `{
	"interface": {"lo": {"ip": {"address": {"10.9.9.9/32": {}}}}, "swp2": {"type": "swp"}},
	"router": {"bgp": {"enable": "on", "autonomous-system": 65101, "router-id": "10.9.9.9"},
		"policy": {"route-map": {"SITE": {"rule": {"10": {"action": {"permit": {}}}}}}}},
	"vrf": {"red": {"router": {"bgp": {"enable": "on"}}}, "default": {"router": {"bgp": {"enable": "on",
		"peer-group": {"spines": {"remote-as": "external", "bfd": {"enable": "on", "detect-multiplier": 4}}},
		"neighbor": {"swp2": {"type": "unnumbered", "peer-group": "spines"}},
		"address-family": {"ipv4-unicast": {"redistribute": {"connected": {"enable": "on", "route-map": "SITE"}}}}}}}}}`

func TestBGPLeavesWhatOthersMade(t *testing.T) {
	f := startRoutedFabric(t, "5.14.0")
	testkit.Must(t, f.Switch("leaf").NVUE().OtherApplies(handMadeBGP))
	f.set("leaf", direct.Values{"neighbors": direct.Values{"swp1": direct.Values{}}, "redistribute": []any{"172.16.0.0/12"}})
	planned := f.apply().Changes[bgpOf+"leaf"].After()
	expectText(t, planned, "impact:link_flap", "SITE -> CONNECTX_CONNECTED", "65101 -> 4200000011")
	f.expectSessions(2)

	delete(f.config.Resources, bgpOf+"leaf")
	expectText(t, f.apply().Changes[bgpOf+"leaf"].Warnings, "keeps running BGP", "neighbor swp2", "VRF red")
	f.expectSessions(1)
	expectText(t, f.runs("leaf"), "10.9.9.9/32", `"SITE"`, `"spines"`, `"red"`, "4200000011")
	if left := f.runs("leaf"); strings.Contains(left, "CONNECTX") || strings.Contains(left, "10.255.0.11/32") {
		t.Errorf("the destroy left %s", left)
	}
}

func TestADestroyLeavesBGPToWhoeverNeedsIt(t *testing.T) {
	f := startRoutedFabric(t, "5.15.0")
	f.apply()
	testkit.Must(t, f.Switch("leaf").NVUE().OtherApplies(`{"evpn": {"state": "enabled"}}`))
	testkit.Must(t, f.Switch("spine2").NVUE().OtherApplies(`{"vrf": {"red": {"router": {"bgp": {"state": "enabled",
		"neighbor": {"10.7.0.1": {"type": "numbered", "remote-as": "external"}}}}}}}`))
	red := f.runs("spine2", "vrf", "red")
	clear(f.config.Resources)
	changes := f.apply().Changes
	for name, user := range map[string]string{"leaf": "EVPN", "spine2": "VRF red"} {
		expectText(t, changes[bgpOf+name].Warnings, "keeps running BGP", user)
		expectText(t, f.runs(name, "router", "bgp"), "enabled", "autonomous-system", "router-id")
		if disturbed := f.Switch(name).Hardware().RoutingDisturbances(); slices.Contains(disturbed[1:], "FRR restarted") {
			t.Errorf("%s: after the first start of FRR, the lab saw %v", name, disturbed[1:])
		}
	}
	testkit.Equal(t, "EVPN", f.runs("leaf", "evpn", "state"), "enabled")
	testkit.Equal(t, "the other VRF", f.runs("spine2", "vrf", "red"), red)
}

func TestUnsavedBGPIsSaved(t *testing.T) {
	f := startRoutedFabric(t, "5.15.0")
	f.apply()
	server := f.Switch("leaf").NVUE()
	server.EmptyStartup()
	expectText(t, f.apply().Changes[bgpOf+"leaf"].After(), "impact:none", "not saved -> saved")
	server.Reboot()
	f.expectSessions(2)
}

func TestBGPImportAndDrift(t *testing.T) {
	f := startRoutedFabric(t, "5.14.0")
	server := f.Switch("leaf").NVUE()
	testkit.Must(t, server.OtherApplies(handMadeBGP))
	f.set("leaf", direct.Values{"asn": 65101, "loopback": "10.9.9.9", "neighbors": direct.Values{"swp2": direct.Values{}}, "bfd": direct.Values{"multiplier": 4}})
	imported, err := f.config.Import(t.Context(), bgpOf+"leaf", "leaf")
	testkit.Must(t, err)
	f.state = direct.State{bgpOf + "leaf": imported}
	if change := f.apply().Changes[bgpOf+"leaf"]; change.Action != direct.NoOp {
		t.Errorf("after the import, the plan makes %v of %v", change.After(), change.Before())
	}

	for drift, listed := range map[string]string{
		`{"vrf": {"default": {"router": {"bgp": {"neighbor": {"swp1": null}}}}}}`:                                                   "neighbor swp1:(unset) -> external",
		`{"router": {"bgp": {"autonomous-system": 65001}}}`:                                                                         "asn:65001 -> 65000",
		`{"interface": {"lo": {"ip": {"address": null}}}}`:                                                                          "loopback 10.255.0.1:(unset) -> on lo",
		`{"vrf": {"default": {"router": {"bgp": {"enable": "off"}}}}}`:                                                              "ipv4 unicast:disabled -> on",
		`{"router": {"policy": {"route-map": {"CONNECTX_CONNECTED": {"rule": {"20": {"action": {"permit": null, "deny": {}}}}}}}}}`: "redistribute 10.255.0.1/32",
	} {
		testkit.Must(t, f.Switch("spine1").NVUE().OtherApplies(drift))
		expectText(t, f.apply().Changes[bgpOf+"spine1"].After()["pending_changes"], listed)
	}
	f.expectSessions(1)
}

func TestHandEditsThatStopBGPAreUndone(t *testing.T) {
	onBothDialects(t, func(t *testing.T, f *routedFabric) {
		f.set("leaf", direct.Values{"bfd": direct.Values{}})
		f.apply()
		leaf := f.Switch("leaf")
		const (
			bgp      = `{"vrf": {"default": {"router": {"bgp": %s}}}}`
			neighbor = `{"vrf": {"default": {"router": {"bgp": {"neighbor": {"swp1": %s}}}}}}`
			routeMap = `{"router": {"policy": {"route-map": {"CONNECTX_CONNECTED": {"rule": %s}}}}}`
			list     = `{"router": {"policy": {"prefix-list": {"CONNECTX_CONNECTED": {"rule": %s}}}}}`
		)
		type handEdit struct{ at, patch, listed, impact string }
		edits := []handEdit{
			{neighbor, `{"enable": "off"}`, "neighbor swp1 state:disabled -> on", "none"},
			{neighbor, `{"shutdown": "on"}`, "neighbor swp1 shutdown:on -> off", "none"},
			{neighbor, `{"address-family": {"ipv4-unicast": {"enable": "off"}}}`, "neighbor swp1 ipv4 unicast:disabled -> on", "link_flap"},
			{bgp, `{"peer-group": {"idle": {"shutdown": "on"}}, "neighbor": {"swp2": {"peer-group": "idle"}}}`, "neighbor swp2 shutdown:on -> off", "none"},
			{routeMap, `{"5": {"action": {"deny": {}}}}`, "route-map rule 5 ->", "link_flap"},
			{routeMap, `{"20": {"match": {"interface": "swp9"}}}`, "route-map rule 20 match interface ->", "link_flap"},
			{list, `{"5": {"action": "deny", "match": {"any": {}}}}`, "prefix-list rule 5 ->", "link_flap"},
		}
		spelling := strings.NewReplacer()
		if f.runs("leaf", "router", "bgp", "state") != "" {
			spelling = strings.NewReplacer(`"enable"`, `"state"`, `"on"`, `"enabled"`, `"off"`, `"disabled"`)
			edits = append(edits, handEdit{`{"router": {"bfd": {"profile": {"CONNECTX": %s}}}}`, `{"shutdown": "on"}`, "neighbor swp1 bfd:shut down ->", "link_flap"})
		}
		for _, edit := range edits {
			testkit.Must(t, leaf.NVUE().OtherApplies(spelling.Replace(fmt.Sprintf(edit.at, edit.patch))))
			leaf.Hardware().ResetFlaps()
			expectText(t, f.apply().Changes[bgpOf+"leaf"].After(), edit.listed, "impact:"+edit.impact)
			if disturbed := leaf.Hardware().RoutingDisturbances(); edit.impact == "none" && len(disturbed) > 0 {
				t.Errorf("%s: the lab saw %v", edit.patch, disturbed)
			}
			for _, spine := range []string{"spine1", "spine2"} {
				testkit.Equal(t, spine+"'s routes after undoing "+edit.patch, f.Switch(spine).Hardware().Sessions()["swp1"].Received, 1)
			}
		}

		testkit.Must(t, leaf.NVUE().OtherApplies(spelling.Replace(fmt.Sprintf(bgp,
			`{"neighbor": {"10.7.0.1": {"type": "numbered", "remote-as": "external", "shutdown": "on"}}}`))))
		if changed := f.plan().Changed(); len(changed) > 0 {
			t.Errorf("someone else's neighbour is shut down, and the plan changes %v", changed)
		}
	})
}

func TestBGPOnNewSubPortsAndItsSessions(t *testing.T) {
	a := acctest.StartLab(t, lab.Spec{
		Switches: []lab.SwitchSpec{{Name: "old", Model: "SN5600", Version: "5.14.0"}, newDialect},
		Cables:   []lab.CableSpec{{From: lab.CableEnd{Switch: "old"}, To: lab.CableEnd{Switch: "new"}}},
	})
	session := func(name string, asn int) acctest.Attributes {
		return acctest.Attributes{
			"bgp_sessions|swp1s0|state": "established", "bgp_sessions|swp1s0|remote_as": asn,
			"bgp_sessions|swp1s0|remote_hostname": name, "bgp_sessions|swp1s0|prefixes_received": 1,
		}
	}
	end := func(name string, number int) string {
		return fmt.Sprintf(`
resource "connectx_switch_breakout" %[1]q {
  switch = %[1]q
  port   = "swp1"
  mode   = "2x"
}
resource "connectx_switch_bgp" %[1]q {
  switch    = %[1]q
  asn       = 420000000%[2]d
  loopback  = "10.255.0.%[2]d"
  neighbors = { for port in connectx_switch_breakout.%[1]s.ports : port => {} }
}
`, name, number) + readSwitch(name, name, "transceiver_ports = []\ndepends_on = [connectx_switch_bgp.old, connectx_switch_bgp.new]")
	}
	a.Run(acctest.Step{
		Config: end("old", 1) + end("new", 2),
		Plan:   acctest.Resources{bgpOf + "old": {"impact": "none", "pending_changes|neighbor swp1s1": "(unset) -> external"}},
		State:  acctest.Resources{switchData + "old": session("new", 4200000002), switchData + "new": session("old", 4200000001)},
	})
}

func TestBGPKeepsToItsSavedPlan(t *testing.T) {
	f := startRoutedFabric(t, "5.14.0")
	server := f.Switch("leaf").NVUE()
	first := f.plan()
	testkit.Must(t, server.OtherApplies(`{"vrf": {"default": {"router": {"static": {"10.8.0.0/16": {"via": {"10.7.0.1": {}}}}}}}}`))
	var err error
	f.state, err = first.Apply(t.Context())
	if err == nil || strings.Contains(f.runs("leaf"), "bgp") {
		t.Fatalf("a plan with no impact restarted FRR under a static route: %v", err)
	}
	expectText(t, f.apply().Changes[bgpOf+"leaf"].After(), "impact:link_flap", "interrupts the routes of static")

	delete(f.config.Resources, bgpOf+"leaf")
	destroy := f.plan()
	testkit.Must(t, server.OtherApplies(`{"vrf": {"default": {"router": {"bgp": {"neighbor": {"10.7.0.1": {"type": "numbered", "remote-as": "external"}}}}}}}`))
	_, err = destroy.Apply(t.Context())
	testkit.Must(t, err)
	expectText(t, f.runs("leaf", "router", "bgp"), "4200000011")
	f.expectSessions(0)
}

func TestBGPStopsAtTheFirstSwitchWhoseSessionsStayDown(t *testing.T) {
	f := startRoutedFabric(t, "5.15.0")
	f.apply()
	setFaults := func(faults switching.BGPFaults) {
		for _, spine := range []string{"spine1", "spine2"} {
			f.Switch(spine).Hardware().SetBGPFaults(faults)
		}
	}
	setFaults(switching.BGPFaults{NeverReturn: true})
	for i, spine := range []string{"spine1", "spine2"} {
		f.set(spine, direct.Values{"router_id": fmt.Sprint("10.1.1.", i+1), "timeouts": direct.Values{"update": "200ms"}})
	}
	_, err := f.tryApply()
	expectText(t, err, "have not returned within 200ms", "nothing was written", "swp1")
	_, err = f.tryApply()
	expectText(t, err, "nothing was written", "bgp-sessions")
	f.expectSessions(1)

	setFaults(switching.BGPFaults{})
	f.apply()
	f.expectSessions(2)
}

func TestBGPChangesThatNeedBothEnds(t *testing.T) {
	f := startRoutedFabric(t, "5.15.0")
	renumber := func(asn int) {
		f.set("leaf", direct.Values{"asn": asn})
		for _, spine := range []string{"spine1", "spine2"} {
			f.set(spine, direct.Values{"neighbors": direct.Values{"swp1": direct.Values{"remote_as": asn}}})
		}
		f.apply()
		f.expectSessions(2)
	}
	renumber(65101)
	f.config.Parallelism = 1
	renumber(65102)
	// With the spines first, the second has to wait for the leaf.
	f.config.Parallelism = 2
	f.config.Order = func(addresses []string) {
		slices.SortFunc(addresses, func(a, b string) int { return cmp.Compare(b, a) })
	}
	renumber(65103)

	f.set("leaf", direct.Values{"router_id": "10.1.1.1"})
	f.set("spine1", direct.Values{"neighbors": nil})
	f.apply()
	f.expectSessions(1)
}

func TestBadBGPInputFailsThePlan(t *testing.T) {
	f := startRoutedFabric(t, "5.15.0")
	testkit.Must(t, f.Switch("leaf").NVUE().OtherApplies(`{"bridge": {"domain": {"br_default": {}}}, "interface": {
		"swp5": {"bridge": {"domain": {"br_default": {}}}}, "bond1": {"type": "bond", "bond": {"member": {"swp6": {}}}}}}`))
	f.config.Resources["connectx_switch_port.access"] = direct.Values{"switch": "leaf", "port": "swp7", "access_vlan": 10}
	good := f.config.Resources[bgpOf+"leaf"]
	peer := func(name string) direct.Values {
		return direct.Values{"neighbors": direct.Values{name: direct.Values{}}}
	}
	for cause, bad := range map[string]direct.Values{
		"between 1 and 4294967294":     {"asn": 4294967295},
		"swp5 is in bridge br_default": peer("swp5"),
		"swp6 is a member of bond1":    peer("swp6"),
		"routed":                       peer("swp7"),
		"there is no port swp99":       peer("swp99"),
		"an address of this switch":    peer("10.255.0.11"),
		"is an InfiniBand switch":      {"switch": "nvos"},
		"give each switch its own":     {"router_id": "10.255.0.1"},
		`write "172.16.0.0/12"`:        {"redistribute": []any{"172.16.0.1/12"}},
		"IPv4 only":                    {"aggregates": []any{"fd00::/64"}},
	} {
		f.config.Resources[bgpOf+"leaf"] = maps.Clone(good)
		f.set("leaf", bad)
		_, err := f.config.Plan(t.Context(), nil)
		expectText(t, err, cause)
	}
}
