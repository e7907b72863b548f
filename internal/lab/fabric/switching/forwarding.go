package switching

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"slices"

	"terraform.local/fabric/connectx/internal/lab/fabric/routing"
)

// converge works out every switch's routes over the sessions that are established now.
func (n *Network) converge() map[*Switch]*routing.Router {
	routers := map[*Switch]*routing.Router{}
	var inOrder []*routing.Router
	for _, s := range n.switches {
		routers[s] = &routing.Router{Name: s.name, BGP: s.config.BGP, Connected: s.connected()}
		inOrder = append(inOrder, routers[s])
	}
	// In a fixed order, so that the same path wins each time.
	for _, pair := range slices.SortedFunc(maps.Keys(n.sessions), func(a, b sessionPair) int {
		return cmp.Or(cmp.Compare(a[0].owner.name, b[0].owner.name), cmp.Compare(a[0].port, b[0].port))
	}) {
		if state := n.sessions[pair]; state.established() {
			routing.Join(routers[pair[0].owner], pair[0].neighbor, routers[pair[1].owner], pair[1].neighbor, state.mtu)
		}
	}
	routing.Converge(inOrder)
	return routers
}

// connected lists the switch's IPv4 subnets in the default VRF.
func (s *Switch) connected() []routing.Subnet {
	var subnets []routing.Subnet
	add := func(name string, addresses []netip.Prefix) {
		for _, address := range addresses {
			if address.Addr().Is4() {
				subnets = append(subnets, routing.Subnet{Prefix: address.Masked(), Interface: name})
			}
		}
	}
	for name, addresses := range s.config.Virtual {
		add(name, addresses)
	}
	for _, p := range s.ports {
		if p.link.Up && p.settings.VRF == "" {
			add(p.name, p.settings.Addresses)
		}
	}
	return subnets
}

// watchRoutes notes which subnets each switch has learned. The result lists those that some switch has lost since.
func (n *Network) watchRoutes() (withdrawn func() []netip.Prefix) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.sessions) == 0 {
		return func() []netip.Prefix { return nil }
	}
	before := n.converge()
	return func() []netip.Prefix {
		n.mu.Lock()
		defer n.mu.Unlock()
		after := n.converge()
		var lost []netip.Prefix
		for _, owner := range before {
			for _, subnet := range owner.Connected {
				address := subnet.Prefix.Addr()
				if slices.ContainsFunc(n.switches, func(s *Switch) bool { return before[s].Learned(address) && !after[s].Learned(address) }) {
					lost = append(lost, subnet.Prefix)
				}
			}
		}
		slices.SortFunc(lost, netip.Prefix.Compare)
		return slices.Compact(lost)
	}
}

// apart says whether packets between two hosts' ports depend on the cables between switches.
// In a lab that has never had such a cable, an ideal spine joins the leaves.
func apart(a, b *Access) bool {
	return a != nil && b != nil && a.leaf != nil && b.leaf != nil && a.leaf != b.leaf && a.uplinks && a.leaf.model.Protocol == Ethernet
}

// RoutedMTU is the largest packet that the switches route from one host's port to an address on another, and 0 for none.
func RoutedMTU(from, to *Access, address netip.Addr) int {
	if !apart(from, to) {
		return math.MaxInt
	}
	if from.Port.VRF != "" {
		return 0
	}
	n := from.leaf.network
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.converge()[from.leaf].Forward(address, func(router, connected string) bool {
		if _, virtual := to.leaf.config.Virtual[connected]; virtual && router == to.leaf.name {
			return true
		}
		// With several planes, the leaf of each has the rail's subnet, and any of them can deliver.
		return slices.ContainsFunc(n.adapters, func(a *Adapter) bool {
			p, _ := a.peer.(*switchPort)
			return a.host == to.own.host && p != nil && p.owner.name == router && p.name == connected
		})
	})
}

// BridgedMTU is the largest packet that the switches carry in a VLAN between two hosts' ports, and 0 for none.
func BridgedMTU(from, to *Access, vlan int) int {
	if !apart(from, to) {
		return math.MaxInt
	}
	n := from.leaf.network
	n.mu.Lock()
	defer n.mu.Unlock()
	limits := map[*Switch]int{from.leaf: math.MaxInt}
	for queue := []*Switch{from.leaf}; len(queue) > 0; queue = queue[1:] {
		for _, p := range queue[0].ports {
			if far := p.farPort(); far != nil && limits[far.owner] == 0 && carry(p.settings, far.settings, vlan) {
				limits[far.owner] = min(limits[p.owner], p.settings.MTU, far.settings.MTU)
				queue = append(queue, far.owner)
			}
		}
	}
	return limits[to.leaf]
}

// carry says whether both ends of a link have a VLAN, and agree on whether it is tagged.
func carry(a, b Port, vlan int) bool {
	untagged := func(p Port) bool { return cmp.Or(p.AccessVLAN, p.NativeVLAN) == vlan }
	has := func(p Port) bool { return untagged(p) || slices.Contains(p.VLANs, vlan) }
	return has(a) && has(b) && untagged(a) == untagged(b)
}
