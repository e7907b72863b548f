package lab_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/fabric/nvued"
	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

// clos has host nN on swp1s0 of leafN, whose swp33 and swp34 lead to swpN of spine1 and spine2.
type clos struct {
	*lab.Fleet
	t *testing.T
}

func startClos(t *testing.T) clos {
	t.Helper()
	t.Parallel()
	c := clos{startFile(t, `
hosts: [{name: "n[1-2]", link_type: ethernet}]
switches: [{name: "leaf[1-2]", version: 5.14.0}, {name: "spine[1-2]", version: 5.15.0}]
cables:
  - {from: {host: n1, rails: [0]}, to: {switch: leaf1}}
  - {from: {host: n2, rails: [0]}, to: {switch: leaf2}}
  - {from: {switch: "leaf[1-2]", cage: 33, count: 2}, to: {switch: "spine[1-2]"}}`), t}
	for n := 1; n <= 2; n++ {
		c.apply(fmt.Sprint("leaf", n), `{"interface":{"swp1":{"link":{"breakout":{"2x":{}}}},"swp1s0":{},"swp33-34":{}}}`)
		c.apply(fmt.Sprint("spine", n), `{"interface":{"swp1-2":{}}}`)
		console(t, c.Host(fmt.Sprint("n", n)), "ip link set "+eth0+" up mtu 9000")
	}
	return c
}

func (c clos) apply(name, patch string) {
	c.t.Helper()
	testkit.Must(c.t, c.Switch(name).NVUE().OtherApplies(patch))
}

func inBGP(settings string) string { return `{"vrf":{"default":{"router":{"bgp":` + settings + `}}}}` }

func inIPv4(settings string) string {
	return inBGP(`{"address-family":{"ipv4-unicast":` + settings + `}}`)
}

// startRouted gives host nN the address 172.16.N.0/31, and the switches unnumbered BGP.
func startRouted(t *testing.T) clos {
	t.Helper()
	c := startClos(t)
	for n := 1; n <= 2; n++ {
		leaf := fmt.Sprint("leaf", n)
		console(t, c.Host(fmt.Sprint("n", n)), fmt.Sprintf("ip addr add 172.16.%d.0/31 dev %s && ip route add 172.16.0.0/12 via 172.16.%[1]d.1", n, eth0))
		c.apply(leaf, fmt.Sprintf(`{"interface":{"swp1s0":{"ip":{"address":{"172.16.%d.1/31":{}}}}}}`, n))
	}
	c.expectPing("without BGP", false)
	for n := 1; n <= 2; n++ {
		leaf, spine := fmt.Sprint("leaf", n), fmt.Sprint("spine", n)
		c.apply(leaf, fmt.Sprintf(`{"router":{"bgp":{"enable":"on","autonomous-system":420000000%d,"router-id":"10.0.0.%[1]d"},"policy":{
			"prefix-list":{"RAILS":{"rule":{"10":{"action":"permit","match":{"172.16.0.0/12":{"max-prefix-len":32}}}}}},
			"route-map":{"OUT":{"rule":{"10":{"action":{"permit":{}},"match":{"type":"ipv4","ip-prefix-list":"RAILS"}}}}}}}}`, n))
		c.apply(leaf, inBGP(`{"enable":"on","neighbor":{"swp33":{"remote-as":"external"},"swp34":{"remote-as":65000}}}`))
		c.apply(leaf, inIPv4(`{"redistribute":{"connected":{"enable":"on","route-map":"OUT"}}}`))
		c.apply(spine, fmt.Sprintf(`{"router":{"bgp":{"state":"enabled","autonomous-system":65000,"router-id":"10.0.1.%d"}}}`, n))
		c.apply(spine, inBGP(`{"state":"enabled","peer-group":{"leaves":{"remote-as":"external"}},"neighbor":{"swp1":{"peer-group":"leaves"},"swp2":{"peer-group":"leaves"}}}`))
	}
	c.expectPing("with BGP", true)
	for _, s := range c.Switches() {
		s.Hardware().ResetFlaps()
	}
	return c
}

func (c clos) expectPing(when string, want bool) {
	c.t.Helper()
	testkit.Equal(c.t, "a ping "+when, pings(c.Host("n1"), "-M do -s 8000 172.16.2.0"), want)
}

func (c clos) sessions(name string) string {
	return strings.Join(slices.Sorted(maps.Keys(c.Switch(name).Hardware().Sessions())), " ")
}

func (c clos) disturbances(name string) string {
	return strings.Join(slices.Sorted(slices.Values(c.Switch(name).Hardware().RoutingDisturbances())), ", ")
}

func TestRoutingBetweenLeaves(t *testing.T) {
	const bothReset, withdrawn = "session swp33 reset, session swp34 reset", "route 172.16.2.0/31 withdrawn"
	for name, change := range map[string]struct {
		patch, sessions, disturbances string
		passes                        bool
	}{
		"a description":  {inBGP(`{"neighbor":{"swp33":{"description":"x"}}}`), "swp33 swp34", "", true},
		"an aggregate":   {inIPv4(`{"aggregate-route":{"172.16.2.0/24":{"summary-only":"on"}}}`), "swp33 swp34", "", true},
		"a wrong ASN":    {inBGP(`{"neighbor":{"swp34":{"remote-as":65001}}}`), "swp33", withdrawn + ", session swp34 reset", true},
		"a shut uplink":  {`{"interface":{"swp33":{"link":{"state":{"down":{}}}}}}`, "swp34", withdrawn + ", session swp33 reset", true},
		"a bridged port": {`{"interface":{"swp33":{"bridge":{"domain":{"br_default":{}}}}}}`, "swp34", withdrawn + ", session swp33 reset", true},
		"a small MTU":    {`{"interface":{"swp33":{"link":{"mtu":1500}}}}`, "swp33 swp34", "session swp33 reset", false},
		"the router id":  {`{"router":{"bgp":{"router-id":"10.0.0.9"}}}`, "swp33 swp34", bothReset, true},
		"the ASN":        {`{"router":{"bgp":{"autonomous-system":65009}}}`, "swp33 swp34", "FRR restarted, " + bothReset, true},
		"the other leaf's ASN": {
			`{"router":{"bgp":{"autonomous-system":4200000001}}}`, "swp33 swp34", "FRR restarted, " + bothReset, false,
		},
		"an exact prefix": {
			`{"router":{"policy":{"prefix-list":{"RAILS":{"rule":{"10":{"match":{"172.16.0.0/12":{"max-prefix-len":null}}}}}}}}}`,
			"swp33 swp34", withdrawn, false,
		},
		"an earlier rule": {
			`{"router":{"policy":{"route-map":{"OUT":{"rule":{"5":{"action":{"deny":{}},"match":{"interface":"swp1s0"}}}}}}}}`,
			"swp33 swp34", withdrawn, false,
		},
		"a network": {inIPv4(`{"network":{"172.16.2.0/31":{}},"redistribute":{"connected":{"enable":"off"}}}`), "swp33 swp34", "", true},
	} {
		t.Run(name, func(t *testing.T) {
			c := startRouted(t)
			c.apply("leaf2", change.patch)
			testkit.Equal(t, "sessions", c.sessions("leaf2"), change.sessions)
			testkit.Equal(t, "disturbances", c.disturbances("leaf2"), change.disturbances)
			c.expectPing("afterwards", change.passes)
		})
	}
}

func TestLeavesThatShareAnAggregateLoseTraffic(t *testing.T) {
	c := startRouted(t)
	for _, leaf := range []string{"leaf1", "leaf2"} {
		c.apply(leaf, inIPv4(`{"aggregate-route":{"172.16.0.0/16":{"summary-only":"on"}}}`))
	}
	c.expectPing("into the leaf's own aggregate", false)
}

func TestNumberedSessions(t *testing.T) {
	c := startRouted(t)
	c.apply("leaf1", inBGP(`{"neighbor":{"swp33":null}}`))
	c.apply("leaf1", inBGP(`{"neighbor":{"10.1.0.1":{"remote-as":"external"}}}`))
	c.apply("leaf1", `{"interface":{"swp33":{"ip":{"address":{"10.1.0.0/29":{}}}}}}`)
	c.apply("spine1", `{"interface":{"swp1":{"ipv4":{"address":{"10.1.0.1/29":{}}}}}}`)
	testkit.Equal(t, "with one end unnumbered", c.sessions("leaf1"), "swp34")
	c.apply("spine1", inBGP(`{"neighbor":{"10.1.0.0":{"remote-as":4200000001}}}`))
	testkit.Equal(t, "with both numbered", c.sessions("leaf1"), "10.1.0.1 swp34")
}

func TestSessionFaults(t *testing.T) {
	c := startRouted(t)
	first, second := c.Switch("spine1").Hardware(), c.Switch("spine2").Hardware()
	first.SetBGPFaults(switching.BGPFaults{Down: true})
	testkit.Equal(t, "the far end", c.disturbances("leaf1"), "session swp33 reset")
	c.expectPing("over one spine", true)
	for _, faults := range []switching.BGPFaults{{NeverReturn: true}, {Delay: time.Hour}} {
		second.SetBGPFaults(faults)
		c.expectPing("before a reset", true)
		second.RestartSwitchd()
		c.expectPing("after a reset", false)
		second.SetBGPFaults(switching.BGPFaults{})
		c.expectPing("after the repair", true)
	}
}

func TestNVUEReportsSessions(t *testing.T) {
	c := startRouted(t)
	c.apply("leaf1", inBGP(`{"neighbor":{"swp34":{"shutdown":"on"}}}`))
	neighbors := func(name string) (tree nvued.Tree) {
		request, reply := httptest.NewRequest(http.MethodGet, "/nvue_v1/vrf/default/router/bgp/neighbor?rev=operational", nil), httptest.NewRecorder()
		request.SetBasicAuth(c.User, c.Password)
		c.Switch(name).NVUE().ServeHTTP(reply, request)
		testkit.Must(t, json.Unmarshal(reply.Body.Bytes(), &tree))
		return tree
	}
	leaf, spine := neighbors("leaf1"), neighbors("spine1")
	testkit.Equal(t, "on 5.14", leaf.Text("swp33", "state")+" "+leaf.Text("swp34", "state"), "established idle")
	testkit.Equal(t, "on 5.15", spine.Text("swp1", "session-state")+" "+spine.Text("swp1", "remote-as"), "established 4200000001")
	testkit.Equal(t, "prefixes", spine.Text("swp1", "address-family", "ipv4-unicast"), `{"rx-prefix":1,"tx-prefix":2}`)
}

func TestBridgingBetweenLeaves(t *testing.T) {
	c := startClos(t)
	member := func(ports, settings string) string {
		return `{"bridge":{"domain":{"br_default":{"vlan":{"10,20":{}}}}},"interface":{"` + ports + `":{"bridge":{"domain":{"br_default":` + settings + `}}}}}`
	}
	for n := 1; n <= 2; n++ {
		console(t, c.Host(fmt.Sprint("n", n)), fmt.Sprintf("ip addr add 172.16.%d.0/16 dev %s", n, eth0))
		c.apply(fmt.Sprint("leaf", n), member("swp1s0", `{"access":10}`))
		c.apply(fmt.Sprint("leaf", n), member("swp33", `{}`))
	}
	c.apply("spine1", member("swp1-2", `{"vlan":{"20":{}}}`))
	c.expectPing("while the spine lacks the VLAN", false)
	c.apply("spine1", member("swp1-2", `{"vlan":{"10":{}}}`))
	c.expectPing("over trunks", true)
	c.apply("spine1", `{"interface":{"swp2":{"link":{"mtu":1500}}}}`)
	c.expectPing("over a small MTU", false)
}

func TestPlanesTakeALeafEach(t *testing.T) {
	t.Parallel()
	fleet := startFile(t, `
hosts: [{name: gpu, model: gb300}]
switches: [{name: "leaf[1-2]"}]
cables: [{from: {host: gpu, planes: [0, 1]}, to: {switch: "leaf[1-2]"}}]`)
	testkit.Equal(t, "cabled ports", len(fleet.Network().Adapters()), 8)
	testkit.Must(t, fleet.Unplug(lab.CableEnd{Switch: "leaf2", Branch: 1, Count: 4}))
	for _, port := range fleet.Network().Adapters() {
		testkit.Equal(t, "a cable at "+port.PCI, port.Module != nil, strings.HasSuffix(port.PCI, ".0"))
	}
}
