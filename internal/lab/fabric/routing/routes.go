package routing

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"slices"
)

// Router is a switch at one moment.
type Router struct {
	Name string
	// BGP is nil on a switch that does not run it.
	BGP       *BGP
	Connected []Subnet
	Peerings  []*Peering

	routes map[netip.Prefix]*route
}

// Subnet is an IPv4 network on an interface that is up.
type Subnet struct {
	Prefix    netip.Prefix
	Interface string
}

// Peering is one end of an established session. Converge counts its prefixes.
type Peering struct {
	Neighbor       string
	Received, Sent int

	router *Router
	far    *Peering
	mtu    int
}

// Join gives two routers a session over a link, with the name that each has for the other.
func Join(a *Router, neighborOfA string, b *Router, neighborOfB string, mtu int) {
	near := &Peering{Neighbor: neighborOfA, router: a, mtu: mtu}
	near.far = &Peering{Neighbor: neighborOfB, router: b, mtu: mtu, far: near}
	a.Peerings, b.Peerings = append(a.Peerings, near), append(b.Peerings, near.far)
}

func (p *Peering) settings() Neighbor { return p.router.BGP.Neighbors[p.Neighbor] }

func (p *Peering) internal() bool { return p.router.BGP.ASN == p.far.router.BGP.ASN }

// route is a router's best paths to a prefix. One that the router announces itself has no next hops.
type route struct {
	asPath   []uint32
	hops     int
	nextHops []*Peering
}

// Converge fills in the routers' tables.
func Converge(routers []*Router) {
	known := map[netip.Prefix]bool{}
	for _, r := range routers {
		r.routes = map[netip.Prefix]*route{}
		if r.BGP == nil {
			continue
		}
		for _, subnet := range r.Connected {
			if r.BGP.Redistribute.permits(subnet) || slices.Contains(r.BGP.Networks, subnet.Prefix) {
				r.routes[subnet.Prefix], known[subnet.Prefix] = &route{}, true
			}
		}
		for _, aggregate := range r.BGP.Aggregates {
			known[aggregate.Prefix] = true
		}
	}
	// The longest prefixes go first, because an aggregate depends on the routes inside it.
	for _, prefix := range slices.SortedFunc(maps.Keys(known), func(a, b netip.Prefix) int { return cmp.Compare(b.Bits(), a.Bits()) }) {
		var queue []*Router
		for _, r := range routers {
			if r.routes[prefix] != nil || r.aggregates(prefix) {
				r.routes[prefix], queue = &route{}, append(queue, r)
			}
		}
		for ; len(queue) > 0; queue = queue[1:] {
			queue = append(queue, queue[0].announce(prefix)...)
		}
	}
}

func (r *Router) aggregates(prefix netip.Prefix) bool {
	if r.BGP == nil || !slices.ContainsFunc(r.BGP.Aggregates, func(a Aggregate) bool { return a.Prefix == prefix }) {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.routes)), func(other netip.Prefix) bool { return inside(other, prefix) })
}

// announce offers a route to each neighbour, and returns those to which the prefix is new.
func (r *Router) announce(prefix netip.Prefix) (reached []*Router) {
	if slices.ContainsFunc(r.BGP.Aggregates, func(a Aggregate) bool { return a.SummaryOnly && inside(prefix, a.Prefix) }) {
		return nil
	}
	best := r.routes[prefix]
	fromInside := len(best.nextHops) > 0 && best.nextHops[0].internal()
	for _, p := range r.Peerings {
		if p.settings().NoIPv4 || p.far.settings().NoIPv4 || fromInside && p.internal() || !passes(prefix, p.settings().Outbound) {
			continue
		}
		p.Sent++
		far, asPath := p.far.router, best.asPath
		if !p.internal() {
			asPath = append(slices.Clip(asPath), r.BGP.ASN)
		}
		if slices.Contains(asPath, far.BGP.ASN) || !passes(prefix, p.far.settings().Inbound) {
			continue
		}
		p.far.Received++
		if far.routes[prefix] == nil {
			far.routes[prefix], reached = &route{asPath: asPath, hops: best.hops + 1}, append(reached, far)
		}
		if theirs := far.routes[prefix]; theirs.hops == best.hops+1 {
			theirs.nextHops = append(theirs.nextHops, p.far)
		}
	}
	return reached
}

// lookUp finds the longest match: a connected interface, or next hops. An aggregate of the router's own has neither.
func (r *Router) lookUp(to netip.Addr) (connected string, nextHops []*Peering) {
	for bits := to.BitLen(); bits >= 0; bits-- {
		prefix, _ := to.Prefix(bits)
		if at := slices.IndexFunc(r.Connected, func(s Subnet) bool { return s.Prefix == prefix }); at >= 0 {
			return r.Connected[at].Interface, nil
		}
		if found := r.routes[prefix]; found != nil {
			return "", found.nextHops
		}
	}
	return "", nil
}

// Learned says whether the router has a route from a neighbour that leads towards the address.
func (r *Router) Learned(to netip.Addr) bool {
	_, nextHops := r.lookUp(to)
	return len(nextHops) > 0
}

// Forward gives the largest packet that gets from the router to an address, and 0 if none does. A flow may be
// hashed to any next hop, so every path has to end on an interface for which arrives is true.
func (r *Router) Forward(to netip.Addr, arrives func(router, connected string) bool) int {
	limits := map[*Router]int{}
	var from func(*Router) int
	from = func(r *Router) int {
		if limit, seen := limits[r]; seen {
			return limit
		}
		limits[r] = 0 // a packet that comes back here is in a loop
		connected, nextHops := r.lookUp(to)
		if len(nextHops) == 0 && (connected == "" || !arrives(r.Name, connected)) {
			return 0
		}
		limit := math.MaxInt
		for _, p := range nextHops {
			limit = min(limit, p.mtu, from(p.far.router))
		}
		limits[r] = limit
		return limit
	}
	return from(r)
}
