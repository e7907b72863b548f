package pool

import (
	"cmp"
	"net/netip"
	"strconv"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/hardware/spectrumx"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
)

// firstRouteTable is that of the first rail. A further port of a split card counts on from the next hundred.
const firstRouteTable = 100

// port is one port of one node, with what the node's entry says of it.
type port struct {
	name    string
	rail    Rail
	address pci.Address
	// position counts the ports of a layout from 1. It is 1 without a layout.
	position int
	// ofRail is what the rail's ports run.
	ofRail Ports
	// roce is the pattern of its RoCE interface, and may be nil.
	roce *network.Interface

	roceAddress, ipoibAddress netip.Prefix
	gateway                   netip.Addr
	farEnd                    SwitchPort
	// farAddress is the gateway of a routed rail, with the length of its subnet.
	farAddress netip.Prefix

	// linkType is empty if it is not managed, until the node has been read. So is function.
	linkType inventory.LinkType
	function *inventory.Function
	// future marks a port that exists only once the layout runs.
	future bool
}

// portsOf gives what a node's ports run. Its own link type or layout replaces the pool's, and the pool's profile.
func (s Spec) portsOf(node Node) Ports { return cmp.Or(node.Ports, s.Ports) }

func (p Ports) count() int {
	if p.Layout == nil {
		return max(p.SpectrumX.Planes, 1)
	}
	return p.Layout.Ports
}

// multiplane reports hardware multiplane, where a rail's ports are planes that share one RDMA device and one address.
func (p Ports) multiplane() bool {
	return p.SpectrumX.Multiplane == spectrumx.Hardware || p.Layout != nil && p.Layout.Multiplane
}

func (p Ports) linkType() inventory.LinkType {
	switch {
	case !p.SpectrumX.IsZero():
		return inventory.Ethernet
	case p.Layout != nil:
		return inventory.LinkType(firmware.LinkTypeName(p.Layout.LinkType))
	}
	return p.LinkType
}

// listPorts gives a node's ports, rail by rail.
func (s Spec) listPorts(node Node) (ports []*port) {
	wanted := s.portsOf(node)
	roce, _ := s.rocePattern(wanted) // Check reports a fault.
	for _, rail := range s.Rails {
		for position := 1; position <= wanted.count(); position++ {
			p := &port{name: rail.Name, rail: rail, address: rail.Address, position: position, ofRail: wanted, roce: roce, linkType: wanted.linkType()}
			if wanted.count() > 1 {
				p.name = p.longName()
			}
			for range position - 1 {
				p.address.Function++
			}
			p.roceAddress, p.gateway = entryOf(node.RoCEAddresses, p), entryOf(node.RoCEGateways, p)
			p.ipoibAddress, p.farEnd = entryOf(node.IPoIBAddresses, p), entryOf(node.SwitchPorts, p)
			if p.farAddress = netip.PrefixFrom(p.gateway, p.roceAddress.Bits()); position > 1 && wanted.multiplane() {
				// The leaf of every plane answers as the rail's one gateway.
				p.gateway, p.farAddress = netip.Addr{}, ports[len(ports)-1].farAddress
			}
			ports = append(ports, p)
		}
	}
	return ports
}

func (p *port) longName() string { return p.rail.Name + "_p" + strconv.Itoa(p.position) }

// entryOf takes "rail0" for "rail0_p1".
func entryOf[T any](entries map[string]T, p *port) T {
	entry, found := entries[p.longName()]
	if !found && p.position == 1 {
		return entries[p.rail.Name]
	}
	return entry
}

// rocePattern adds the run-time part of a profile to the pool's pattern, so a profile gives every port an interface.
func (s Spec) rocePattern(ports Ports) (*network.Interface, error) {
	if ports.SpectrumX.IsZero() {
		return s.RoCE, nil
	}
	pattern := *cmp.Or(s.RoCE, &network.Interface{})
	return &pattern, pattern.UseSpectrumX(ports.SpectrumX)
}

// ipInterface is the interface that fits a link type, and nil if the port gets none.
func (s Spec) ipInterface(p *port, linkType inventory.LinkType) *network.Interface {
	pattern, kind, address := p.roce, network.RoCE, p.roceAddress
	if linkType == inventory.InfiniBand {
		pattern, kind, address = s.IPoIB, network.IPoIB, p.ipoibAddress
	}
	// RoCE needs its port up and tuned even without an address. IPoIB has no use without one.
	if linkType == "" || !address.IsValid() && (pattern == nil && !s.StableNames || kind == network.IPoIB) {
		return nil
	}
	want := *cmp.Or(pattern, &network.Interface{})
	want.Kind, want.Device = kind, network.ByPCI(p.address)
	want.Names = s.names(p, want)
	if address.IsValid() {
		want.Addresses = []netip.Prefix{address}
	}
	if kind == network.RoCE && p.gateway.IsValid() {
		want.RouteTable = int64(firstRouteTable*p.position + p.rail.Index)
		if p.gateway.Is4() {
			want.Gateway = p.gateway
		} else {
			want.Gateway6 = p.gateway
		}
	}
	return &want
}

// virtualFunctions is nil if they are not managed. Their addresses derive from the host's name.
func (s Spec) virtualFunctions(p *port, host string) *network.Interface {
	if s.VirtualFunctions == nil {
		return nil
	}
	want := *s.VirtualFunctions
	want.Kind, want.Device = network.VFs, network.ByPCI(p.address)
	if want.NumVFs > 0 {
		want.MACs, want.GUIDs = network.Derive[network.MAC](host, p.address, want.NumVFs), network.Derive[network.GUID](host, p.address, want.NumVFs)
	}
	return &want
}

// farSettings is what the port's far end is to have. A routed rail's gateway is that end's address.
func (s Spec) farSettings(p *port) fabric.Settings {
	want := s.SwitchPort.With(nil)
	if p.linkType != inventory.InfiniBand && p.farAddress.IsValid() {
		want[fabric.Addresses] = p.farAddress.String()
	}
	return want
}

func (s SwitchPort) String() string { return s.Switch + "/" + s.Port }
