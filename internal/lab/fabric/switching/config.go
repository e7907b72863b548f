package switching

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"terraform.local/fabric/connectx/internal/lab/fabric/routing"
)

// Config is everything that a switch runs.
type Config struct {
	// Splits is keyed by the ports as shipped.
	Splits map[string]Split
	// Ports is keyed by the live ports. One that is missing is down on Ethernet, and up on InfiniBand.
	Ports map[string]Port
	// Virtual has the addresses of the default VRF's other interfaces, such as lo and vlan10.
	Virtual map[string][]netip.Prefix
	// BGP is nil on a switch that does not run it.
	BGP *routing.BGP
}

// Split divides a port's lanes.
type Split struct {
	Ways int
	// LanesPerPort defaults to an equal share.
	LanesPerPort int
	Disabled     bool
}

// Port is a port's settings. The zero value is up, with defaults.
type Port struct {
	Down        bool
	Description string
	MTU         int

	// Gbps limits what an Ethernet port offers. Forced turns auto-negotiation off, and only then do Lanes count.
	Gbps   float64
	Lanes  int
	Forced bool
	FEC    FEC
	// A bridge's member has an AccessVLAN, or else the VLANs that it tags and a NativeVLAN that it does not.
	AccessVLAN int
	VLANs      []int
	NativeVLAN int
	Addresses  []netip.Prefix
	VRF        string

	// Generations and Widths limit what an InfiniBand port offers.
	Generations []Generation
	Widths      []int
	VLs         int
}

// RefusedError is a setting that the hardware cannot run.
type RefusedError struct {
	Port string
	// Setting is port, breakout, speed, lanes, fec, mtu, width, vls or vlan.
	Setting string
	Reason  string
}

func (e *RefusedError) Error() string { return e.Port + ": " + e.Reason }

func refuse(port, setting, format string, args ...any) error {
	return &RefusedError{port, setting, fmt.Sprintf(format, args...)}
}

const (
	minEthernetMTU, maxEthernetMTU = 552, 9216
	maxInfiniBandMTU               = 4096
	maxVLs                         = 8
)

func (c Config) clone() Config {
	copied := Config{map[string]Split{}, map[string]Port{}, maps.Clone(c.Virtual), c.BGP}
	maps.Copy(copied.Splits, c.Splits)
	for name, p := range c.Ports {
		copied.Ports[name] = p.clone()
	}
	return copied
}

func (p Port) clone() Port {
	p.VLANs, p.Addresses = slices.Clone(p.VLANs), slices.Clone(p.Addresses)
	p.Generations, p.Widths = slices.Clone(p.Generations), slices.Clone(p.Widths)
	return p
}

func (p Port) bridged() bool { return p.AccessVLAN != 0 || p.NativeVLAN != 0 || len(p.VLANs) > 0 }

// retrains says whether going from one set of filled-in settings to the other interrupts the link.
// That a new MTU does is unverified.
func (p Port) retrains(next Port) bool {
	return p.Down != next.Down || p.MTU != next.MTU || p.Gbps != next.Gbps || p.Lanes != next.Lanes || p.Forced != next.Forced ||
		p.FEC != next.FEC || p.VLs != next.VLs || !slices.Equal(p.Generations, next.Generations) || !slices.Equal(p.Widths, next.Widths)
}

// Check says whether Apply would take the configuration.
func (s *Switch) Check(config Config) error {
	_, err := s.build(config)
	return err
}

// build makes the ports that a configuration asks for.
func (s *Switch) build(config Config) ([]*switchPort, error) {
	places, gone, err := s.layOut(config.Splits)
	if err != nil {
		return nil, err
	}
	live := names(places)
	for _, name := range slices.Sorted(maps.Keys(config.Ports)) {
		if !slices.Contains(live, name) {
			return nil, refuse(name, "port", "%s", cmp.Or(gone[name], fmt.Sprintf("the %s has no such port", s.model.Name)))
		}
	}
	var ports []*switchPort
	for _, at := range places {
		settings, configured := config.Ports[at.name]
		port := &switchPort{place: at, owner: s, settings: settings.clone()}
		if s.model.Protocol == Ethernet {
			port.settings.Down = settings.Down || !configured
			err = port.fitEthernet()
		} else {
			err = port.fitInfiniBand()
		}
		if err != nil {
			return nil, err
		}
		ports = append(ports, port)
	}
	return ports, nil
}

func (p *switchPort) supportedModes() []mode {
	if p.cage > p.owner.model.Cages {
		return ethernetModes(p.lanes, serviceGbps)
	}
	return ethernetModes(p.lanes, float64(p.owner.model.LaneGbps))
}

// fitEthernet checks the settings, fills in their defaults and works out the modes.
func (p *switchPort) fitEthernet() error {
	set, supported := &p.settings, p.supportedModes()
	set.MTU = cmp.Or(set.MTU, maxEthernetMTU)
	p.modes = narrow(supported, set.Gbps, 0)
	onLanes := narrow(p.modes, 0, set.Lanes)
	if set.Forced {
		p.modes = onLanes
	}
	switch {
	case len(set.Generations) > 0 || len(set.Widths) > 0 || set.VLs != 0:
		return refuse(p.name, "port", "an Ethernet port takes no InfiniBand settings")
	case len(narrow(supported, set.Gbps, 0)) == 0:
		return refuse(p.name, "speed", "the port does not support speed %gG", set.Gbps)
	case len(onLanes) == 0 && set.Gbps == 0:
		return refuse(p.name, "lanes", "the port does not support %d lanes", set.Lanes)
	case len(onLanes) == 0:
		return refuse(p.name, "lanes", "the port does not support speed %gG on %d lanes", set.Gbps, set.Lanes)
	case !slices.Contains([]FEC{"", FECOff, FECBaseR, FECRS}, set.FEC):
		return refuse(p.name, "fec", "the port does not support FEC %s", set.FEC)
	case set.MTU < minEthernetMTU || set.MTU > maxEthernetMTU:
		return refuse(p.name, "mtu", "MTU %d is not from %d to %d", set.MTU, minEthernetMTU, maxEthernetMTU)
	case set.bridged() && len(set.Addresses) > 0:
		return refuse(p.name, "vlan", "a member of a bridge cannot have addresses")
	}
	return nil
}

// fitInfiniBand checks the settings, fills in their defaults and works out the modes.
func (p *switchPort) fitInfiniBand() error {
	set, generations, widths := &p.settings, p.owner.model.Generations, widthsUpTo(p.lanes)
	set.MTU, set.VLs = cmp.Or(set.MTU, maxInfiniBandMTU), cmp.Or(set.VLs, maxVLs)
	for _, generation := range set.Generations {
		if !slices.Contains(generations, generation) {
			return refuse(p.name, "speed", "the port does not support speed %s", generation)
		}
	}
	for _, width := range set.Widths {
		if !slices.Contains(widths, width) {
			return refuse(p.name, "width", "the port does not support width %dX", width)
		}
	}
	switch {
	case set.Gbps != 0 || set.Lanes != 0 || set.Forced || set.FEC != "" || set.bridged() || len(set.Addresses) > 0 || set.VRF != "":
		return refuse(p.name, "port", "an InfiniBand port takes no Ethernet settings")
	case !slices.Contains([]int{256, 512, 1024, 2048, 4096}, set.MTU):
		return refuse(p.name, "mtu", "MTU %d is not 256, 512, 1024, 2048 or 4096", set.MTU)
	case !slices.Contains([]int{1, 2, 4, 8}, set.VLs):
		return refuse(p.name, "vls", "the port does not support %d virtual lanes", set.VLs)
	}
	set.Generations, set.Widths = chosen(generations, set.Generations), chosen(widths, set.Widths)
	p.modes = infiniBandModes(set.Generations, set.Widths)
	return nil
}

// chosen gives a choice in the order of all, and all for no choice.
func chosen[T comparable](all, choice []T) []T {
	return keep(all, func(item T) bool { return len(choice) == 0 || slices.Contains(choice, item) })
}
