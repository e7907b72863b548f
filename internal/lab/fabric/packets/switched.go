package packets

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strconv"

	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
)

const (
	fullMember  = 0x8000
	ipoibHeader = 4
)

// entry is how an interface's packets get into the fabric.
type entry struct {
	// access is nil for a port without a cable in the lab, which nothing restricts.
	access  *switching.Access
	netdev  *netdev
	gateway netip.Addr
}

func enter(d *netdev, gateway netip.Addr) entry { return entry{d.host.Access(d.Name), d, gateway} }

// port is nil unless the cable leads to a switch.
func (e entry) port() *switching.Port {
	if e.access == nil {
		return nil
	}
	return e.access.Port
}

func (e entry) tag() int { return e.netdev.LinkInfo.Data.VLAN }

// vlan is where a switch's port puts the interface's frames, and 0 if it does not bridge them.
func (e entry) vlan() int {
	port := e.port()
	switch {
	case port == nil:
		return e.tag()
	case e.tag() == 0:
		return cmp.Or(port.AccessVLAN, port.NativeVLAN)
	case port.AccessVLAN == 0 && slices.Contains(port.VLANs, e.tag()):
		return e.tag()
	}
	return 0
}

// faces says whether the address is that of the routed port at the other end of the cable.
func (e entry) faces(address netip.Addr) bool {
	return e.port() != nil && e.tag() == 0 && slices.ContainsFunc(e.port().Addresses, func(p netip.Prefix) bool { return p.Addr() == address })
}

// findsGateway takes every VLAN to have a router.
func (e entry) findsGateway() bool {
	return e.port() == nil || e.netdev.infiniBand() || e.vlan() != 0 || e.faces(e.gateway)
}

func (e entry) vrf() string {
	if e.port() == nil {
		return "default"
	}
	return cmp.Or(e.port().VRF, "default")
}

func (e entry) mtu() int {
	switch {
	case e.port() == nil:
		return math.MaxInt
	case e.netdev.infiniBand():
		return e.port().MTU - ipoibHeader
	}
	return e.port().MTU
}

func (e entry) limited() bool {
	return e.access != nil && slices.Contains(e.access.PKeys, e.netdev.pkey()&^fullMember)
}

func parsePKey(text string) uint16 {
	key, _ := strconv.ParseUint(text, 0, 16)
	return uint16(key)
}

// adjacent says whether two interfaces of one link layer reach each other without a router.
func adjacent(a, b entry) bool {
	switch {
	case !switching.Joined(a.access, b.access):
		return false
	case a.netdev.infiniBand():
		return a.netdev.pkey() == b.netdev.pkey() && (!a.limited() || !b.limited())
	case a.port() != nil && a.vlan() == 0, b.port() != nil && b.vlan() == 0:
		return false
	case switching.BridgedMTU(a.access, b.access, a.vlan()) == 0:
		return false
	}
	return a.vlan() == b.vlan() || a.tag() == b.tag() && (a.port() == nil || b.port() == nil)
}

// routed says whether packets get both ways between two interfaces that use gateways.
func routed(a, b entry) bool {
	return switching.Joined(a.access, b.access) && b.findsGateway() && a.vrf() == b.vrf()
}
