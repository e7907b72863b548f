package netstack

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

type linkKind int

const (
	loopback linkKind = iota
	ethernet
	ipoib
	bond
	vlan
	bridge
	team
	vrf
)

const (
	ipoibMaxMTU   = 4092
	ipoibGroupMTU = 2044 // of a typical broadcast group
	mlx5MaxMTU    = 9978
	ipv6MinMTU    = 1280
)

type link struct {
	name     string
	index    int
	kind     linkKind
	hardware net.HardwareAddr
	mtu      int
	up       bool
	gone     bool

	firstName string // empty until it is renamed
	altNames  []string

	function  *function // nil for lo, masters and VLANs
	port      Interface
	master    *link
	lower     []*link // a master's members, or a VLAN's parent
	vrfTable  uint32
	vlanID    int
	egressMap []string
	settings  portSettings
	history   history

	parent      *link // of an IPoIB child
	pkey        uint32
	madeBySysfs bool

	addresses   []*address // in the kernel's order, IPv4 first
	ipv4        ipv4Settings
	ipv6Started bool
	files       *Node
}

func validName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= 15 && !strings.ContainsAny(name, "/: \t\n")
}

func (s *Stack) checkNewName(name string) error {
	if !validName(name) {
		return fmt.Errorf("%q is not a valid interface name", name)
	}
	if s.link(name) != nil {
		return fmt.Errorf("interface %s already exists", name)
	}
	return nil
}

func (s *Stack) addLink(l *link) *link {
	s.lastIndex++
	l.index, l.ipv4 = s.lastIndex, s.ipv4Default
	s.links = append(s.links, l)
	return l
}

// create adds a VLAN or an IPoIB child.
func (s *Stack) create(l *link) {
	s.addLink(l)
	s.wrote(l.name, true, "link add")
	s.appeared = append(s.appeared, l.device())
}

func (s *Stack) removeLink(l *link) {
	for _, v := range s.dependents(l) {
		s.removeLink(v)
	}
	if d := s.softRoCE(l); d != nil {
		s.unregisterRDMA(d.function)
	}
	if l.master != nil {
		s.release(l)
	}
	if l.kind != vlan {
		for _, member := range l.lower {
			s.release(member)
		}
	}
	if l.up {
		s.setUp(l, false)
	}
	s.dropAddresses(l, func(*address) bool { return true })
	l.gone = true
	s.links = without(s.links, l)
}

func (s *Stack) uppers(l *link) []*link {
	return filter(s.links, func(upper *link) bool { return slices.Contains(upper.lower, l) })
}

func (s *Stack) vlans(l *link) []*link {
	return filter(s.uppers(l), func(upper *link) bool { return upper.kind == vlan })
}

// dependents go up, down and away with the interface.
func (s *Stack) dependents(l *link) []*link { return append(s.vlans(l), s.children(l)...) }

// base is the interface that a VLAN or an IPoIB child is on, or nil.
func (l *link) base() *link {
	if l.kind == vlan {
		return l.lower[0]
	}
	return l.parent
}

func (l *link) carrier() bool {
	switch {
	case !l.up:
		return false
	case l.kind == loopback || l.port.Representor:
		return true
	case l.function != nil:
		return l.function.hasLink() && (l.kind != ipoib || l.inPartition())
	default:
		return slices.ContainsFunc(l.lower, (*link).carrier)
	}
}

func (l *link) operState() string {
	switch {
	case l.carrier():
		return choose(l.kind == loopback, "unknown", "up")
	case l.up && l.kind == vlan:
		return "lowerlayerdown"
	default:
		return "down"
	}
}

// megabits is -1 without a link.
func (l *link) megabits() int {
	if !l.carrier() {
		return -1
	}
	if l.function != nil {
		return l.gbps() * 1000
	}
	total := 0
	for _, lower := range l.lower {
		total += max(lower.megabits(), 0)
	}
	return total
}

func (l *link) queueLength() int { return choose(l.kind == ipoib, 256, 1000) }

// mtuRange has a maximum of 0 where there is none.
func (l *link) mtuRange() (low, high int) {
	switch l.kind {
	case loopback:
		return 0, 0
	case vlan:
		return 0, 65535
	case bond, bridge, team, vrf:
		return 68, 65535
	case ipoib:
		return 68, ipoibMaxMTU
	default:
		return 68, choose(l.function.Foreign, 9000, mlx5MaxMTU)
	}
}

// effectiveMTU differs from what was set on IPoIB, which silently follows its broadcast group.
func (l *link) effectiveMTU() int {
	if l.kind == ipoib && l.carrier() {
		return min(l.mtu, cmp.Or(l.function.GroupMTU, ipoibGroupMTU))
	}
	return l.mtu
}

func (s *Stack) setUp(l *link, up bool) {
	s.wrote(l.name, l.up != up, "link %s", choose(up, "up", "down"))
	if l.up == up {
		return
	}
	if !up {
		for _, v := range filter(s.dependents(l), func(v *link) bool { return v.up }) {
			s.setUp(v, false)
		}
		s.flap(l)
		l.up = false
		s.stopIPv6(l)
		s.dropRoutes(func(r *route) bool { return r.link == l })
		return
	}
	l.up = true
	if l.kind == loopback {
		for _, text := range []string{"127.0.0.1/8", "::1/128"} {
			if prefix := netip.MustParsePrefix(text); l.address(prefix) == nil {
				l.insert(&address{prefix: prefix, scope: scopeHost})
			}
		}
	}
	for _, a := range l.addresses {
		s.addPrefixRoute(l, a)
	}
	for _, v := range s.dependents(l) {
		s.setUp(v, true)
	}
}

func (s *Stack) checkMTU(l *link, mtu int) error {
	low, high := l.mtuRange()
	switch {
	case mtu < low:
		return kernelError("mtu less than device minimum")
	case high > 0 && mtu > high:
		return kernelError("mtu greater than device maximum")
	case l.kind == vlan && mtu > l.lower[0].mtu:
		return errRange
	case l.memberOf(team) && mtu != l.mtu:
		return errInvalid
	case l.kind == bond && slices.ContainsFunc(l.lower, func(member *link) bool { return s.checkMTU(member, mtu) != nil }):
		return errInvalid
	}
	return nil
}

func (s *Stack) setMTU(l *link, mtu int) error {
	if err := s.checkMTU(l, mtu); err != nil {
		return err
	}
	s.applyMTU(l, mtu)
	return nil
}

func (s *Stack) applyMTU(l *link, mtu int) {
	s.wrote(l.name, l.mtu != mtu, "mtu %d", mtu)
	if l.mtu == mtu {
		return
	}
	l.mtu = mtu
	if l.kind != vlan { // which has no queues to make anew
		s.flap(l)
	}
	if mtu < ipv6MinMTU {
		s.stopIPv6(l)
	}
	if l.kind == bond || l.kind == team {
		for _, member := range l.lower {
			s.applyMTU(member, mtu)
		}
	}
	for _, v := range filter(s.vlans(l), func(v *link) bool { return v.mtu > mtu }) {
		s.applyMTU(v, mtu)
	}
}
