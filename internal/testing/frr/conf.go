package frr

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// conf is an frr.conf that is being written, and what could not be put in it.
type conf struct {
	strings.Builder
	err error
}

func (c *conf) line(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *conf) lineIf(holds bool, format string, args ...any) {
	if holds {
		c.line(format, args...)
	}
}

// expect fails the translation for a value that it does not know.
func (c *conf) expect(key, value string, known ...string) {
	if !slices.Contains(known, value) {
		c.err = errors.Join(c.err, fmt.Errorf("%s is %q, which cannot be translated for FRR", key, value))
	}
}

func sorted[K cmp.Ordered, V any](entries map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !yield(key, entries[key]) {
				return
			}
		}
	}
}

// Conf is the switch's frr.conf. Cumulus Linux, too, runs FRR with its defaults for a data center.
func (s Switch) Conf() (string, error) {
	var c conf
	c.line("frr defaults datacenter")
	s.writePolicy(&c)
	if s.Router.BFD.on() {
		c.line("bfd")
		for name, timers := range sorted(s.Router.BFD.Profile) {
			timers = timers.withDefaults()
			c.line(" profile %s\n  detect-multiplier %d\n  receive-interval %d\n  transmit-interval %d\n exit", name, timers.Multiplier, timers.Receive, timers.Transmit)
		}
		c.line("exit")
	}
	if s.Router.BGP.on() && s.VRF.Default.Router.BGP.on() {
		s.writeBGP(&c)
	}
	return c.String(), c.err
}

func (t bfdTimers) withDefaults() bfdTimers {
	return bfdTimers{cmp.Or(t.Multiplier, 3), cmp.Or(t.Receive, 300), cmp.Or(t.Transmit, 300)}
}

func (s Switch) writePolicy(c *conf) {
	for name, list := range sorted(s.Router.Policy.PrefixList) {
		c.expect("the type of prefix list "+name, list.Type, "ipv4", "")
		for _, rule := range sorted(list.Rule) {
			for prefix, match := range sorted(rule.Match) {
				if match.MaxLength != 0 {
					prefix += fmt.Sprint(" le ", match.MaxLength)
				}
				c.line("ip prefix-list %s %s %s", name, rule.Action, prefix)
			}
		}
	}
	for name, routeMap := range sorted(s.Router.Policy.RouteMap) {
		for number, rule := range sorted(routeMap.Rule) {
			c.expect("the type that route map "+name+" matches", rule.Match.Type, "ipv4", "")
			c.lineIf(rule.Action.Permit != nil, "route-map %s permit %d", name, number)
			c.lineIf(rule.Action.Permit == nil, "route-map %s deny %d", name, number)
			c.lineIf(rule.Match.Interface != "", " match interface %s", rule.Match.Interface)
			c.lineIf(rule.Match.PrefixList != "", " match ip address prefix-list %s", rule.Match.PrefixList)
			c.line("exit")
		}
	}
}

func (s Switch) writeBGP(c *conf) {
	bgp := s.VRF.Default.Router.BGP
	ipv4 := bgp.AddressFamily.IPv4
	c.line("router bgp %d\n bgp router-id %s", s.Router.BGP.ASN, s.Router.BGP.RouterID)
	c.lineIf(ipv4.off(), " no bgp default ipv4-unicast")
	// The defaults for a data center have it on.
	c.lineIf(!bool(bgp.PathSelection.Multipath.ASPathIgnore), " no bgp bestpath as-path multipath-relax")
	c.lineIf(bool(bgp.PathSelection.Multipath.ASPathIgnore), " bgp bestpath as-path multipath-relax")
	for name, peer := range sorted(bgp.Neighbor) {
		c.expect("the type of neighbour "+name, peer.Type, "numbered", "unnumbered")
		remoteAS := strings.Trim(string(peer.RemoteAS), `"`)
		c.lineIf(peer.Type == "numbered", " neighbor %s remote-as %s", name, remoteAS)
		c.lineIf(peer.Type == "unnumbered", " neighbor %s interface remote-as %s", name, remoteAS)
		timers := peer.BFD.withDefaults()
		c.lineIf(peer.BFD.on(), " neighbor %s bfd %d %d %d", name, timers.Multiplier, timers.Receive, timers.Transmit)
		c.lineIf(peer.BFD.Profile != "", " neighbor %s bfd profile %s", name, peer.BFD.Profile)
	}
	c.line(" address-family ipv4 unicast")
	connected := ipv4.Redistribute.Connected
	c.lineIf(connected.on() && connected.RouteMap == "", "  redistribute connected")
	c.lineIf(connected.on() && connected.RouteMap != "", "  redistribute connected route-map %s", connected.RouteMap)
	for prefix, aggregate := range sorted(ipv4.AggregateRoute) {
		if aggregate.SummaryOnly {
			prefix += " summary-only"
		}
		c.line("  aggregate-address %s", prefix)
	}
	c.line("  maximum-paths %d\n exit-address-family\nexit", cmp.Or(ipv4.Multipaths.EBGP, 64))
}

// linkCommands are the ip commands that set up a port, or the loopback. A port that is not configured stays down.
func (s Switch) linkCommands(name string) (string, error) {
	p, configured := s.Interface[name]
	if !configured {
		return "", nil
	}
	var c conf
	c.expect("the VRF of "+name, cmp.Or(p.VRF, p.IP.VRF), "default", "")
	c.lineIf(name != "lo", "link set dev %s mtu %d", name, cmp.Or(p.Link.MTU, 9216))
	c.lineIf(p.Link.State.Down == nil, "link set dev %s up", name)
	for _, addresses := range []addressing{p.IP, p.IPv4} {
		for address := range sorted(addresses.Address) {
			c.line("address add %s dev %s", address, name)
		}
	}
	return c.String(), c.err
}
