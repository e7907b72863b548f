// Package network sets up a port's Linux interfaces and virtual functions, now
// and after every boot.
//
// Each setting has a name, and its value is a set of words. The shell functions in scripts/ read and
// write settings by name. Plans, live changes and the boot file all use those, so they cannot disagree.
//
// table.go describes the settings that are a single value. settings.go adds the structured ones,
// such as addresses, routes and QoS, and puts them all in the order of writing.
package network

import (
	"cmp"
	"net/netip"
	"slices"
)

// Interface holds the wanted settings of one Linux interface, or of a port's virtual functions. An interface is always brought up.
// A setting that is zero or nil is left alone.
type Interface struct {
	ID
	Names
	// Persistence is Systemd when empty.
	Persistence Persistence
	// SoftRoCE gives the device an rxe device, which its interfaces share.
	SoftRoCE bool
	// Addresses are all the static, global addresses: any other is removed, also
	// when the list is empty rather than nil.
	Addresses         []netip.Prefix
	MTU               int
	Gateway, Gateway6 netip.Addr
	Routes            []Route
	// RouteTable takes the subnets' routes, Routes and the gateways' default
	// routes, and each address gets a rule that leads there.
	RouteTable int64

	Tuning
	// QoS is a setting of the port, which a bond passes to its members.
	QoS *QoS
	// SpectrumX is a setting of the port too. UseSpectrumX sets it.
	SpectrumX *SpectrumX

	// The settings of the kind VFs.

	NumVFs int
	// MACs serve while the port runs Ethernet, and GUIDs on InfiniBand. With only
	// one of them, the Interface waits for that protocol.
	MACs  []MAC
	GUIDs []GUID
	// Force resets virtual functions that are in use.
	Force bool
}

// Route is a route through a next hop.
type Route struct {
	To netip.Prefix
	// Via is the gateway of To's family when zero.
	Via    netip.Addr
	Metric int64
}

// Persistence says what restores an Interface after a boot or a driver reload.
type Persistence string

// The kinds of persistence.
const (
	Systemd        Persistence = "systemd"
	NetworkManager Persistence = "networkmanager"
	NoPersistence  Persistence = "none"
)

// FEC is an encoding for forward error correction, as ethtool names it.
type FEC string

// Mode says whether RoCE traffic is paused or dropped under congestion.
type Mode string

// The modes.
const (
	Lossless Mode = "lossless"
	Lossy    Mode = "lossy"
)

// Trust names the header field that gives a packet its priority.
type Trust string

// The trust modes.
const (
	TrustDSCP Trust = "dscp"
	TrustPCP  Trust = "pcp"
)

// CMMode is the version of RoCE that RDMA-CM connections use.
type CMMode string

// The versions of RoCE.
const (
	RoCEv2 CMMode = "v2"
	RoCEv1 CMMode = "v1"
)

// QoS marks and queues RoCE traffic and its congestion notifications (CNP).
// Zero is a value in most fields, so start from DefaultQoS.
type QoS struct {
	Mode     Mode
	Trust    Trust
	DSCP     int
	Priority int
	// PFC lists the paused priorities, and follows Mode when nil.
	PFC []int
	// GlobalPause keeps pause frames for the whole port, which excludes PFC.
	GlobalPause bool
	// ETS gives traffic classes their percentage, makes the others strict, and
	// puts each priority in the class of its number. It is left alone when nil.
	ETS         map[int]int
	ECN         bool
	CNPDSCP     int
	CNPPriority int
	// CableLength is in metres, and is left alone when zero.
	CableLength int
	CMMode      CMMode
	// CMToS and TrafficClass follow DSCP when nil.
	CMToS, TrafficClass *int
}

// DefaultQoS has the values that NVIDIA's switches use for RoCE.
func DefaultQoS(mode Mode) QoS {
	return QoS{Mode: mode, Trust: TrustDSCP, DSCP: 26, Priority: 3, ECN: true, CNPDSCP: 48, CNPPriority: 6, CMMode: RoCEv2}
}

// Limits of the numbers in an Interface.
const (
	MinMTU      = 256 + roceHeaders
	MaxMTU      = 65535
	MaxDSCP     = 63
	MaxPriority = 7
	MaxVLAN     = 4094
	MaxVFs      = 256

	roceHeaders = 96
	minIPv6MTU  = 1280
)

// SetsPort tells whether there are settings of the whole port, which only one of its Interfaces may have.
func (i Interface) SetsPort() bool {
	return i.QoS != nil || i.SpectrumX != nil || len(i.Tuning.settings(Attribute.ofPort)) > 0
}

func (i Interface) persistence() Persistence { return cmp.Or(i.Persistence, Systemd) }

// protocols lists the port protocols on which the Interface can be live.
func (i Interface) protocols() []string {
	switch {
	case i.Kind == RoCE, i.Kind == VFs && len(i.MACs) > 0 && len(i.GUIDs) == 0:
		return []string{kindEthernet}
	case i.Kind == IPoIB, i.Kind == VFs && len(i.GUIDs) > 0 && len(i.MACs) == 0:
		return []string{kindInfiniBand}
	}
	return []string{kindEthernet, kindInfiniBand}
}

// RDMAMTU is the RDMA payload size that fits an interface's MTU, or 0 if none does.
func RDMAMTU(mtu int) int {
	for size := 4096; size >= 256; size /= 2 {
		if size+roceHeaders <= mtu {
			return size
		}
	}
	return 0
}

// SortedAddresses gives a copy in one order: IPv4 first, then by number.
func SortedAddresses(addresses []netip.Prefix) []netip.Prefix {
	return slices.SortedFunc(slices.Values(addresses), func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
}
