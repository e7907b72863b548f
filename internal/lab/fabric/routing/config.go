// Package routing works out the IPv4 routes that BGP gives the lab's switches, and where they take a packet.
// The shortest paths win; there are no other attributes, no route reflectors and no timers.
package routing

import (
	"net/netip"
	"slices"
)

// BGP is a switch's configuration in the default VRF. It is replaced, never changed.
type BGP struct {
	ASN      uint32
	RouterID string
	// Neighbors is keyed by port for an unnumbered neighbour, and otherwise by address.
	Neighbors map[string]Neighbor
	// Redistribute chooses the connected subnets that are announced. Networks are announced too, if they are connected.
	Redistribute RouteMap
	Networks     []netip.Prefix
	Aggregates   []Aggregate
}

// Neighbor is one end's settings for a session, with those of its peer group filled in.
type Neighbor struct {
	Terms
	Shutdown bool
	// A route must pass every one of the maps.
	Inbound, Outbound []RouteMap
}

// Terms are the settings that cannot change without a new session.
type Terms struct {
	// RemoteAS is 0 for any ASN but the switch's own.
	RemoteAS        uint32
	Group, Password string
	NoIPv4          bool
}

// Aggregate is announced while the switch has a route inside it. SummaryOnly hides those routes.
type Aggregate struct {
	Prefix      netip.Prefix
	SummaryOnly bool
}

// Accepts says whether one of the switch's neighbours may be the far switch.
func (b *BGP) Accepts(neighbor string, far *BGP) bool {
	n := b.Neighbors[neighbor]
	if far.ASN == b.ASN {
		return !n.Shutdown && n.RemoteAS == b.ASN && far.RouterID != b.RouterID
	}
	return !n.Shutdown && (n.RemoteAS == 0 || n.RemoteAS == far.ASN)
}

// RouteMap lets its first matching rule decide, and denies what none matches.
type RouteMap []Rule

// Rule matches the routes that meet each of its conditions.
type Rule struct {
	Permit bool
	// Interface is where a connected subnet must be.
	Interface string
	// Range is a prefix list's condition, and List is a route map's: a prefix list that must permit the route.
	Range *Range
	List  *RouteMap
}

// Range is the prefixes inside Prefix whose length is from Shortest to Longest.
type Range struct {
	Prefix            netip.Prefix
	Shortest, Longest int
}

func (r Range) holds(prefix netip.Prefix) bool {
	return r.Prefix.Contains(prefix.Addr()) && r.Shortest <= prefix.Bits() && prefix.Bits() <= r.Longest
}

func (m RouteMap) permits(route Subnet) bool {
	for _, rule := range m {
		if (rule.Interface == "" || rule.Interface == route.Interface) &&
			(rule.Range == nil || rule.Range.holds(route.Prefix)) && (rule.List == nil || rule.List.permits(route)) {
			return rule.Permit
		}
	}
	return false
}

func passes(prefix netip.Prefix, filters []RouteMap) bool {
	return !slices.ContainsFunc(filters, func(m RouteMap) bool { return !m.permits(Subnet{Prefix: prefix}) })
}

func inside(prefix, wider netip.Prefix) bool {
	return prefix.Bits() > wider.Bits() && wider.Contains(prefix.Addr())
}
