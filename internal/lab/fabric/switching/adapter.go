package switching

import (
	"maps"
	"reflect"
	"slices"
)

// Adapter is a host's port.
type Adapter struct {
	network   *Network
	host, pci string
	lid       int
	changed   func()

	// The network's lock guards the rest.
	attachment
	state AdapterState
	// told is what the host last had reason to read.
	told AdapterLink
}

// AdapterState is a port as its host runs it. The zero value is a host that is off.
type AdapterState struct {
	Protocol Protocol
	Up       bool
	// Gbps and Lanes are the most that the port can do.
	Gbps, Lanes int
	// OnlyGbps, Forced and FEC are ethtool's settings.
	OnlyGbps int
	Forced   bool
	FEC      FEC
	// Plug replaces the cable's own at this end, and Unmanaged keeps the subnet manager from the link.
	Plug      Plug
	Unmanaged bool

	Interface, Device, MAC string
	GUID, SystemGUID       uint64
}

// AdapterLink is what a host can see of the fabric.
type AdapterLink struct {
	Link
	// Module is nil in an empty cage, and must not be changed.
	Module *Module
	// FarForced says that the far end does not auto-negotiate.
	FarForced bool
	// PKeys are the port's partitions, with the top bit set for a full member.
	// Index0 says that the first of them comes before the default partition.
	PKeys  []uint16
	Index0 bool
}

// AdapterStatus is a host's port as the fabric sees it.
type AdapterStatus struct {
	Host, PCI string
	LID       int
	State     AdapterState
	Link
	Module   *Module
	Neighbor *Neighbor
}

// AddAdapter adds a host's port. If changed is not nil, it is called
// with no lock of this package held whenever Link has something new.
func (n *Network) AddAdapter(host, pci string, changed func()) *Adapter {
	a := &Adapter{network: n, host: host, pci: pci, changed: changed}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.adapters, a.lid, a.link.Reason = append(n.adapters, a), n.nextLID(), NoCable
	return a
}

// Set tells the fabric what the port now runs. The caller may hold locks of
// its own, and must call the result once it has let them go: that tells the hosts.
func (a *Adapter) Set(state AdapterState) (tell func()) {
	a.network.mu.Lock()
	same := a.state == state
	a.network.mu.Unlock()
	if same {
		return func() {}
	}
	return a.network.changeAt(func() []End {
		if old := a.state; old.OnlyGbps != state.OnlyGbps || old.Forced != state.Forced || old.FEC != state.FEC {
			a.interrupt()
		}
		if a.state = state; a.cable != nil {
			return a.cable.ends[:]
		}
		return []End{a.End()}
	})
}

// Link is the port's present link.
func (a *Adapter) Link() AdapterLink {
	a.network.mu.Lock()
	defer a.network.mu.Unlock()
	link := a.told
	link.PKeys = slices.Clone(link.PKeys)
	return link
}

// hasNews brings told up to date, and says whether that changed it.
func (a *Adapter) hasNews() bool {
	view := AdapterLink{Link: a.link, Module: a.cable.moduleIn(a.End()), FarForced: a.farForced}
	if a.link.Active {
		view.PKeys, view.Index0 = a.network.keysOf(a.state.GUID)
	}
	news := !reflect.DeepEqual(view, a.told)
	a.told = view
	return news
}

// Access is what a host's packets meet at the far end of its cable.
type Access struct {
	// Port is nil unless there is a link to a switch.
	Port  *Port
	PKeys []uint16

	own, direct *Adapter
	leaf        *Switch
	uplinks     bool
}

// Access is what the port's packets meet now.
func (a *Adapter) Access() *Access {
	a.network.mu.Lock()
	defer a.network.mu.Unlock()
	access := &Access{own: a, PKeys: slices.Clone(a.told.PKeys), uplinks: a.network.uplinks}
	switch peer := a.peer.(type) {
	case *switchPort:
		access.Port, access.leaf = new(peer.settings.clone()), peer.owner
	case *Adapter:
		access.direct = peer
	}
	return access
}

// Joined is false if either port is cabled straight to a third. Nil stands for a port without a cable.
func Joined(a, b *Access) bool {
	leadsTo := func(from, to *Access) bool {
		return from == nil || from.direct == nil || to != nil && from.direct == to.own
	}
	return leadsTo(a, b) && leadsTo(b, a)
}

// Adapters lists the hosts' ports in the order in which they were added.
func (n *Network) Adapters() []AdapterStatus {
	n.mu.Lock()
	defer n.mu.Unlock()
	var all []AdapterStatus
	for _, a := range n.adapters {
		all = append(all, AdapterStatus{
			Host: a.host, PCI: a.pci, LID: a.lid, State: a.state, Link: a.link, Module: a.cable.moduleIn(a.End()), Neighbor: a.neighbor(),
		})
	}
	return all
}

func (a *Adapter) enabled() bool { return a.state.Up && a.state.Protocol != "" }

func (a *Adapter) offer() offer {
	s := a.state
	o := offer{protocol: s.Protocol, up: a.enabled(), forced: s.Forced, fec: s.FEC, unmanaged: s.Unmanaged}
	laneGbps := float64(s.Gbps) / float64(max(s.Lanes, 1))
	if s.Protocol == InfiniBand {
		generations := keep(slices.Collect(maps.Keys(generationGbps)), func(g Generation) bool { return g.LaneGbps() <= laneGbps })
		o.modes = infiniBandModes(generations, widthsUpTo(s.Lanes))
		return o
	}
	o.modes = narrow(ethernetModes(s.Lanes, laneGbps), float64(s.OnlyGbps), 0)
	return o
}

func (a *Adapter) identity() Neighbor {
	s := a.state
	return Neighbor{
		Name: a.host, Port: s.Interface, Description: "Linux", Device: s.Device, MAC: s.MAC, ChassisID: s.MAC,
		GUID: s.GUID, SystemGUID: s.SystemGUID, Number: 1, LID: a.lid,
	}
}

func (*Adapter) lostLink() {}
