package fabric

import (
	"maps"
	"slices"
)

// Key names a setting, as the provider's attribute for it does.
type Key string

// The settings, each with the one spelling that its value has in this package.
const (
	// State is Up or Down, as the administrator has it.
	State       Key = "state"
	Description Key = "description"
	// Speed is "auto", "100M" or "400G" on Ethernet. On InfiniBand it lists the enabled generations, slowest first: "hdr,ndr".
	Speed Key = "speed"
	// MTU is in bytes.
	MTU Key = "mtu"

	// Lanes is "1", "2", "4" or "8".
	Lanes Key = "lanes"
	// FEC is "auto", "off", "baser", "rs" or "driver-auto".
	FEC Key = "fec"
	// AutoNegotiate is On or Off.
	AutoNegotiate Key = "auto_negotiate"
	// Bridge names the bridge that the port is in. The three VLAN keys are those of that bridge.
	Bridge     Key = "bridge"
	AccessVLAN Key = "access_vlan"
	// TrunkVLANs lists every VLAN in ascending order, without ranges: "10,11,20".
	TrunkVLANs Key = "trunk_vlans"
	// NativeVLAN is a number, or "none".
	NativeVLAN Key = "native_vlan"
	// Addresses lists prefixes of both families, as FormatAddresses does.
	Addresses Key = "addresses"
	// Gateways lists the port's default gateways, in order. No attribute sets it: a gateway only goes with its address.
	Gateways Key = "gateways"
	VRF      Key = "vrf"
	// AdaptiveRouting is On or Off. It is a setting of each port, and of the whole switch.
	AdaptiveRouting Key = "adaptive_routing"

	// Width lists the enabled InfiniBand widths, narrowest first: "1x,2x,4x".
	Width Key = "width"
	// VLs counts the operational virtual lanes: "1", "2", "4" or "8".
	VLs Key = "vls"

	// Breakout is "1x", "2x", "4x" or "8x", or on NVOS "2x-hdr", "2x-ndr" or "2x-xdr". A switch can also report Disabled.
	Breakout     Key = "breakout"
	LanesPerPort Key = "lanes_per_port"

	// RoCE is the mode of the whole switch, such as "lossless" or "lossy". It is absent while RoCE is off.
	RoCE Key = "roce"
)

// Values that several packages compare with.
const (
	Up       = "up"
	Down     = "down"
	On       = "true"
	Off      = "false"
	Disabled = "disabled"
)

// DefaultBridge is the one that Cumulus Linux's own commands use.
const DefaultBridge = "br_default"

// How Cumulus Linux classifies RoCE traffic and its congestion notifications, lossless or lossy.
const (
	RoCEDSCP     = 26
	RoCEPriority = 3
	CNPDSCP      = 48
	CNPPriority  = 6
)

// Settings holds values by key. In an Edit, the empty value takes a key off the switch.
type Settings map[Key]string

// With returns a copy with the others laid over it.
func (s Settings) With(others Settings) Settings {
	all := Settings{}
	maps.Copy(all, s)
	maps.Copy(all, others)
	return all
}

var vlanKeys = []Key{AccessVLAN, TrunkVLANs, NativeVLAN}

// HasVLANs reports whether the settings make an access port or a trunk.
func (s Settings) HasVLANs() bool {
	return slices.ContainsFunc(vlanKeys, func(key Key) bool { return s[key] != "" })
}

// Keys lists the keys in order.
func (s Settings) Keys() []Key { return slices.Sorted(maps.Keys(s)) }
