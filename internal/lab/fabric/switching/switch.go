package switching

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Switch is one switch of a Network. Its methods are safe for concurrent use.
type Switch struct {
	network       *Network
	name, version string
	model         Model
	os            OS
	guid          uint64
	lid           int

	// The network's lock guards the rest.
	config   Config
	ports    []*switchPort
	flaps    map[string]int
	restarts int

	bgpFaults    BGPFaults
	disturbances []string
	// lostSession has the ports whose session has been reset since the faults were set.
	lostSession map[string]bool
}

type switchPort struct {
	place
	attachment
	owner    *Switch
	settings Port
	modes    []mode
}

// PortStatus is a live port.
type PortStatus struct {
	// Parent is the port as shipped, which differs from Name after a split.
	Name, Parent           string
	Number, Cage, MaxLanes int
	MAC                    string
	// Settings has the defaults of MTU, Generations, Widths and VLs filled in.
	Settings Port
	// Speeds are those that an Ethernet port supports, slowest first.
	Speeds []float64
	Link
	// Module is nil in an empty cage, and Neighbor while the link is down.
	Module   *Module
	Neighbor *Neighbor
	Flaps    int
}

// AddSwitch adds a switch with factory settings. The OS and its version have defaults.
func (n *Network) AddSwitch(name, model string, os OS, version string) (*Switch, error) {
	m, err := LookupModel(model)
	if err != nil {
		return nil, err
	}
	if os = cmp.Or(os, m.OSes[0]); !slices.Contains(m.OSes, os) {
		return nil, fmt.Errorf("os %q is not one of the %s's: %v", os, m.Name, m.OSes)
	}
	hash := fnv.New32a()
	fmt.Fprint(hash, name)
	unique := uint64(hash.Sum32())
	s := &Switch{
		network: n, name: name, version: cmp.Or(version, defaultVersions[os]), model: m, os: os, flaps: map[string]int{},
		lostSession: map[string]bool{},
		guid:        0x06<<56 | unique>>16<<40 | 0x0300<<24 | unique&0xffff<<8, // locally administered
	}
	if s.ports, err = s.build(Config{}); err != nil {
		return nil, err
	}
	n.change(func() { n.switches, s.lid = append(n.switches, s), n.nextLID() })()
	return s, nil
}

// Name is the switch's host name.
func (s *Switch) Name() string { return s.name }

// Model is the kind of switch.
func (s *Switch) Model() Model { return s.model }

// OS is what the switch runs.
func (s *Switch) OS() OS { return s.os }

// Version is the release of the OS.
func (s *Switch) Version() string { return s.version }

// GUID is the same in every run.
func (s *Switch) GUID() uint64 { return s.guid }

// LID is the switch's address on InfiniBand.
func (s *Switch) LID() int { return s.lid }

// Serial is the serial number.
func (s *Switch) Serial() string {
	return fmt.Sprintf("MT%04XX%05X", s.guid>>40&0xffff, s.guid>>8&0xffff)
}

// MAC is the chassis's address.
func (s *Switch) MAC() string { return s.portMAC(0) }

func (s *Switch) portMAC(number int) string {
	g := s.guid
	return fmt.Sprintf("06:%02x:%02x:%02x:%02x:%02x", byte(g>>48), byte(g>>40), byte(g>>16), byte(g>>8)^byte(number>>8), byte(number))
}

// Logf reports an event to the lab's log.
func (s *Switch) Logf(format string, args ...any) { s.network.Logf(s.name, format, args...) }

// Config is a copy of what was last applied.
func (s *Switch) Config() Config {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	return s.config.clone()
}

// Apply replaces the whole configuration, or returns a *RefusedError and changes nothing.
// A port whose link settings stay the same is not disturbed.
func (s *Switch) Apply(config Config) error {
	ports, err := s.build(config)
	if err != nil {
		return err
	}
	var changed, reset int
	withdrawn := s.network.watchRoutes()
	tell := s.network.change(func() {
		old := map[string]*switchPort{}
		for _, p := range s.ports {
			old[p.name] = p
		}
		for _, p := range ports {
			before, existed := old[p.name]
			if !existed || !reflect.DeepEqual(before.settings, p.settings) {
				changed++
			}
			if existed && before.place == p.place && !before.settings.retrains(p.settings) {
				p.attachment = before.attachment
				delete(old, p.name)
			}
		}
		reset = s.reset(slices.Collect(maps.Values(old)))
		s.config, s.ports = config.clone(), ports
	})
	s.recordWithdrawn(withdrawn())
	s.Logf("applied a configuration, which changed %d ports and reset %d", changed, reset)
	tell()
	return nil
}

// reset interrupts those of the ports that are enabled, and counts them.
func (s *Switch) reset(ports []*switchPort) int {
	enabled := keep(ports, (*switchPort).enabled)
	for _, p := range enabled {
		p.lostLink()
		p.interrupt()
	}
	return len(enabled)
}

// RestartSwitchd resets every enabled port.
func (s *Switch) RestartSwitchd() {
	s.Logf("restarts switchd, which resets every port")
	s.network.change(func() {
		s.restarts++
		s.reset(s.ports)
	})()
}

// Restarts counts the calls of RestartSwitchd.
func (s *Switch) Restarts() int {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	return s.restarts
}

// Flaps counts, for each port that has any, the times that it was reset, shut or split
// away while enabled, with or without a cable, and the times that the far end dropped its link.
func (s *Switch) Flaps() map[string]int {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	return maps.Clone(s.flaps)
}

// ResetFlaps forgets Flaps, Restarts and RoutingDisturbances.
func (s *Switch) ResetFlaps() {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	s.flaps, s.restarts, s.disturbances = map[string]int{}, 0, nil
}

// Ports lists the live ports in the order of the front panel.
func (s *Switch) Ports() []PortStatus {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	var all []PortStatus
	for _, p := range s.ports {
		all = append(all, p.status())
	}
	return all
}

// Port finds a live port.
func (s *Switch) Port(name string) (PortStatus, bool) {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	if at := slices.IndexFunc(s.ports, func(p *switchPort) bool { return p.name == name }); at >= 0 {
		return s.ports[at].status(), true
	}
	return PortStatus{}, false
}

func (p *switchPort) status() PortStatus {
	status := PortStatus{
		Name: p.name, Parent: p.parent, Number: p.number, Cage: p.cage, MaxLanes: p.lanes, MAC: p.owner.portMAC(p.number),
		Settings: p.settings.clone(), Link: p.link, Neighbor: p.neighbor(), Flaps: p.owner.flaps[p.name],
	}
	status.Module = p.cable.moduleIn(p.owner.End(p.cage, 1, 1))
	if p.owner.model.Protocol == Ethernet {
		for _, m := range p.supportedModes() {
			status.Speeds = append(status.Speeds, m.gbps)
		}
		status.Speeds = slices.Compact(status.Speeds)
	}
	return status
}

func (p *switchPort) enabled() bool { return !p.settings.Down }

func (p *switchPort) offer() offer {
	return offer{
		protocol: p.owner.model.Protocol, up: p.enabled(), modes: p.modes, forced: p.settings.Forced, fec: p.settings.FEC,
		forcedOptics: p.owner.model.ForcedOptics, isSwitch: true,
	}
}

func (p *switchPort) identity() Neighbor {
	s := p.owner
	return Neighbor{
		Name: s.name, Port: p.name, Switch: true, Description: strings.TrimSpace(s.model.ProductName + " " + string(s.os) + " " + s.version),
		MAC: s.portMAC(p.number), ChassisID: s.MAC(), GUID: s.guid, SystemGUID: s.guid, Number: p.number, LID: s.lid,
	}
}

func (p *switchPort) lostLink() {
	p.owner.flaps[p.name]++
	p.owner.network.endSessions(func(end sessionEnd) bool { return end.owner == p.owner && end.port == p.name })
}
