// Package verify waits until a host's ports have the links that they should. It changes nothing.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"terraform.local/fabric/connectx/internal/diagnose/linkstatus"
	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
)

// DefaultTimeout applies when Spec.Timeout is zero.
const DefaultTimeout = 5 * time.Minute

// Spec says what must hold. A speed, a gateway or a peer also needs its port's link.
type Spec struct {
	LinkUp       bool
	MinSpeedGbps float64
	// PingGateway skips a port without a gateway, as long as another port has one.
	PingGateway bool
	// Peers are checked whether or not their ports are among Ports.
	Peers map[pci.Address]Peer
	// Ports replaces the targets' ports, unless it is nil.
	Ports   []pci.Address
	Timeout time.Duration

	// Unless AllowDegraded is set, no link may be degraded in a way that Before does not have.
	AllowDegraded bool
	Before        Baseline
	// KeepLinks wants a link on each port that had one in Before, except an Ethernet port that is set down
	// and that neither a target nor the site brings up.
	KeepLinks bool

	// Adapters is an inventory that has just been read, if there is one. With it, a host that passes at once costs one command.
	Adapters *inventory.Host

	// FarEnd reads the switch that a Peer names, and Parts is the catalog. Both are optional, and serve the diagnosis.
	FarEnd func(ctx context.Context, systemName string) linkstatus.Switch
	Parts  *catalog.Catalog
}

// Peer is what LLDP must show on a port. An empty Port matches any.
type Peer struct {
	SystemName, Port string
	// Attribute is where the user has named the peer, if not in lldp_peers.
	Attribute string
}

func (p Peer) String() string {
	if p.Port == "" {
		return fmt.Sprintf("%q", p.SystemName)
	}
	return fmt.Sprintf("%q port %q", p.SystemName, p.Port)
}

// Port is a PCI function with the interfaces that run on it. Address is zero
// for interfaces that are known by name, such as a bond.
type Port struct {
	Address    pci.Address
	Interfaces []network.Interface
}

// requirement is what must hold of one device.
type requirement struct {
	device     network.Device
	interfaces []network.Interface
	minGbps    float64
	ping       bool
	peer       *Peer
	// kept marks a port whose link only KeepLinks asks for.
	kept bool
	// raisedBy is as in the Baseline.
	raisedBy string
}

func (r requirement) hasGateway() bool {
	return slices.ContainsFunc(r.interfaces, func(i network.Interface) bool { return len(gateways(i)) > 0 })
}

// gateways includes the next hops of routes, because a rail without a default route has only those.
func gateways(i network.Interface) []netip.Addr {
	all := []netip.Addr{i.Gateway, i.Gateway6}
	for _, route := range i.Routes {
		all = append(all, route.Via)
	}
	all = slices.DeleteFunc(all, func(address netip.Addr) bool { return !address.IsValid() })
	slices.SortFunc(all, netip.Addr.Compare)
	return slices.Compact(all)
}

func interfacesByDevice(targets []Port) map[network.Device][]network.Interface {
	byDevice := map[network.Device][]network.Interface{}
	for _, port := range targets {
		if device := network.ByPCI(port.Address); port.Address != (pci.Address{}) {
			byDevice[device] = append(byDevice[device], port.Interfaces...)
			continue
		}
		for _, i := range port.Interfaces {
			byDevice[i.Device] = append(byDevice[i.Device], i)
		}
	}
	return byDevice
}

// devices lists the ports that the Spec is about, besides those of its Peers.
func (s Spec) devices(targets map[network.Device][]network.Interface) []network.Device {
	if s.Ports == nil {
		return slices.Collect(maps.Keys(targets))
	}
	var devices []network.Device
	for _, address := range s.Ports {
		devices = append(devices, network.ByPCI(address))
	}
	return devices
}

func (s Spec) requirements(targets []Port) []requirement {
	interfaces := interfacesByDevice(targets)
	byDevice := map[network.Device]requirement{}
	for _, device := range s.devices(interfaces) {
		if s.LinkUp || s.MinSpeedGbps > 0 || s.PingGateway {
			byDevice[device] = requirement{minGbps: s.MinSpeedGbps, ping: s.PingGateway}
		} else if s.KeepLinks && s.Before[device.PCI].Link != "" {
			byDevice[device] = requirement{kept: true, raisedBy: s.Before[device.PCI].RaisedBy}
		}
	}
	for address, peer := range s.Peers {
		r := byDevice[network.ByPCI(address)]
		r.peer, r.kept, r.raisedBy = &peer, false, s.Before[address].RaisedBy
		byDevice[network.ByPCI(address)] = r
	}
	var all []requirement
	for device, r := range byDevice {
		r.device, r.interfaces = device, interfaces[device]
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b requirement) int { return cmp.Compare(a.device.String(), b.device.String()) })
	return all
}

// Checks reports whether the Spec needs a link on the port.
func (s Spec) Checks(port Port) bool {
	return slices.ContainsFunc(s.requirements([]Port{port}), func(r requirement) bool { return r.device == network.ByPCI(port.Address) })
}

// Check refuses a Spec that would verify nothing. It needs no host.
func Check(spec Spec, targets []Port) error {
	requirements := spec.requirements(targets)
	var noGateway []error
	for _, r := range requirements {
		if r.ping && r.hasGateway() {
			return nil
		}
		if r.ping {
			noGateway = append(noGateway, fmt.Errorf("%s: there is no gateway to ping; give the rail one in its node's roce_gateways, "+
				"or give the activation the target of an interface with a gateway or a route; or turn ping_gateway off", r.device))
		}
	}
	if len(requirements) == 0 && !spec.KeepLinks || spec.PingGateway && noGateway == nil {
		return errors.New("verify has no port to check; list some in ports, or add a port's target")
	}
	return errors.Join(noGateway...)
}
