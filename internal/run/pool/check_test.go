package pool

import (
	"fmt"
	"net/netip"
	"testing"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestCheckNamesTheNodeAndTheRail(t *testing.T) {
	gateway := func(text string) map[string]netip.Addr {
		return map[string]netip.Addr{"rail0": netip.MustParseAddr(text)}
	}
	for want, spoil := range map[string]func(*Spec, *Node){
		"": func(*Spec, *Node) {},
		"n2 rail1: roce_addresses has 10.1.1.0, which n1 rail0 has": func(_ *Spec, n *Node) { n.RoCEAddresses["rail1"] = netip.MustParsePrefix("10.1.1.0/24") },
		"n2 rail1: roce_addresses has 10.1.1.1, which n1 rail0 has in roce_gateways": func(_ *Spec, n *Node) {
			n.RoCEAddresses["rail1"] = netip.MustParsePrefix("10.1.1.1/31")
		},
		"n2 rail0: switch_ports has leaf/swp1, which n1 rail0":                         func(_ *Spec, n *Node) { n.SwitchPorts["rail0"] = SwitchPort{"leaf", "swp1"} },
		"n2 rail0: the gateway 10.9.0.1 is outside 10.1.2.0/31":                        func(_ *Spec, n *Node) { n.RoCEGateways = gateway("10.9.0.1") },
		"n2 rail0: it has the gateway 10.1.2.1 and no address":                         func(_ *Spec, n *Node) { n.RoCEAddresses = nil },
		"n2 rail7: ipoib_addresses has an entry for it, and the pool has no such rail": func(_ *Spec, n *Node) { n.IPoIBAddresses = prefixes("rail7", "10.2.0.1/16") },
		"n2 rail0_p1: roce_addresses also has rail0":                                   func(_ *Spec, n *Node) { n.RoCEAddresses["rail0_p1"] = netip.MustParsePrefix("10.3.0.0/31") },
		"n2 rail0_p2: roce_addresses has an entry for it, and the rail has no port 2": func(_ *Spec, n *Node) {
			n.RoCEAddresses["rail0_p2"] = netip.MustParsePrefix("10.3.0.0/31")
		},
		"n1 rail0: roce has mtu 9000, and leaf/swp1 has 1500":   func(s *Spec, _ *Node) { s.SwitchPort[fabric.MTU] = "1500" },
		"n1 rail0: roce has fec off, and leaf/swp1 has rs":      func(s *Spec, _ *Node) { s.RoCE.FEC, s.SwitchPort[fabric.FEC] = "off", "rs" },
		"n1 rail0: roce has speed 100G, and leaf/swp1 has 200G": func(s *Spec, _ *Node) { s.RoCE.Speed, s.SwitchPort[fabric.Speed] = 100000, "200G" },
		"only names n3":                            func(s *Spec, _ *Node) { s.Rollout.Only = []string{"n3"} },
		"LINK_TYPE is set with":                    func(s *Spec, _ *Node) { s.Parameters = map[string]string{"LINK_TYPE_P1": "2"} },
		`"gpu" is not a preset`:                    func(s *Spec, _ *Node) { s.Presets = []string{"gpu"} },
		"a layout divides a whole card, and rail1": func(_ *Spec, n *Node) { n.Ports = layout(t, "2x400GbE") },
		"there are 513 nodes": func(s *Spec, _ *Node) {
			for i := range MaxNodes - 1 {
				s.Nodes[fmt.Sprint("more", i)] = Node{}
			}
		},
	} {
		spec, node := twoRails(), routed(2)
		spec.LinkType, spec.RoCE, spec.SwitchPort = inventory.Ethernet, &network.Interface{MTU: 9000}, fabric.Settings{fabric.MTU: "9216"}
		spoil(&spec, &node)
		spec.Nodes["n1"], spec.Nodes["n2"] = routed(1), node
		testkit.FailsIf(t, spec.Check(), want)
	}
}

func TestNodesMayShareAGatewayAndWaitWithTheirNextAddresses(t *testing.T) {
	spec := twoRails()
	spec.Rails, spec.Ports = spec.Rails[:1], layout(t, "2x400GbE")
	gateways := map[string]netip.Addr{"rail0_p2": netip.MustParseAddr("10.1.0.254")}
	spec.Nodes["n1"] = Node{RoCEAddresses: prefixes("rail0_p2", "10.1.0.1/24"), RoCEGateways: gateways}
	spec.Nodes["n2"] = Node{Ports: layout(t, "1x800G-XDR"), RoCEAddresses: prefixes("rail0_p2", "10.1.0.2/24"), RoCEGateways: gateways}
	testkit.Must(t, spec.Check())
	spec.Nodes["n2"].RoCEAddresses["rail0_p2"] = netip.MustParsePrefix("10.1.0.1/24")
	testkit.FailsWith(t, spec.Check(), "n2 rail0_p2: roce_addresses has 10.1.0.1")
}

func TestEachPortOfALayoutGetsItsOwnInterfaceAndValues(t *testing.T) {
	spec := Spec{
		Rails: []Rail{{"rail3", pci.MustParse(first), 3}}, Ports: layout(t, "2x400GbE"), RoCE: &network.Interface{MTU: 9000},
		Parameters: map[string]string{"cnp_dscp": "40", "ATS_ENABLED": "1"}, Presets: []string{"gpudirect", "roce_congestion_control"},
	}
	ports := spec.listPorts(Node{
		RoCEAddresses: prefixes("rail3", "10.1.0.0/31", "rail3_p2", "10.2.0.0/31"),
		RoCEGateways:  map[string]netip.Addr{"rail3_p1": netip.MustParseAddr("10.1.0.1"), "rail3_p2": netip.MustParseAddr("10.2.0.1")},
	})
	var got []string
	for _, p := range ports {
		want := spec.ipInterface(p, p.linkType)
		got = append(got, fmt.Sprint(p.name, " ", want.ID, want.Addresses, want.Gateway, want.RouteTable, want.MTU, spec.farSettings(p)))
	}
	testkit.Same(t, got, []string{
		"rail3_p1 0000:3b:00.0 [10.1.0.0/31] 10.1.0.1 103 9000 map[addresses:10.1.0.1/31]",
		"rail3_p2 0000:3b:00.1 [10.2.0.0/31] 10.2.0.1 203 9000 map[addresses:10.2.0.1/31]",
	})

	r, err := spec.recipeFor(spec.Ports, "")
	testkit.Must(t, err)
	values, err := r.port(2)
	testkit.Must(t, err)
	testkit.Same(t, values, firmware.Values{"CNP_DSCP_P2": 40, "CNP_802P_PRIO_P2": 6, "ROCE_CC_PRIO_MASK_P2": 255})
	testkit.Same(t, r.chip, spec.Layout.Values().With(firmware.Values{"ATS_ENABLED": 1}))
}
