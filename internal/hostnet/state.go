package hostnet

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"terraform.local/fabric/connectx/internal/pci"
)

// State is one reading of a host. Nothing changes it, so it can be shared.
type State struct {
	ports map[pci.Address]Port
	tools []string
	// digests holds the SHA-256 of each shared file that exists, by path.
	digests map[string]string
}

// Port is one PCI function as the host sees it.
type Port struct {
	Device pci.Address
	// Err says why the port could not be read at all.
	Err     error
	Present bool
	// InfiniBand and Ethernet are both false while the function has no driver.
	InfiniBand bool
	Ethernet   bool
	Boot       BootFile

	// The rest is set only for an Ethernet port.

	Name       string
	RDMADevice string
	// Bond is the bond that the interface is a member of.
	Bond string
	// Up is the administrative state, whatever the cable does.
	Up  bool
	MTU int
	// Addresses are the static, global ones.
	Addresses []netip.Prefix

	index string
	gids  []GID
	// A setting that the driver lacks is in neither map.
	live       map[string]value
	unreadable map[string]string
}

// GID is a RoCE v2 entry in the GID table of one of the RDMA device's ports.
type GID struct {
	Address  netip.Addr
	RDMAPort int
	Index    int
}

// BootFile is what the host will do for a port at its next boot, and did at its last.
type BootFile struct {
	Exists bool
	// Settings is nil when the file is absent or not understood.
	Settings *Interface
	// Running is true while the boot unit waits for the port or sets it up.
	Running bool
	// Failure says why the unit's last run since boot failed, if it did.
	Failure string

	format  int
	digest  string
	enabled bool
	held    bool
}

// Port gives what was read of a device.
func (s *State) Port(device pci.Address) Port {
	if port, ok := s.ports[device]; ok {
		return port
	}
	return Port{Device: device, Err: fmt.Errorf("%s was not among the ports that were read", device)}
}

// GID finds an address's RoCE v2 entry. It may lag behind a new address, and
// an IPv6 address has none until the link has come up.
func (p Port) GID(address netip.Addr) (GID, bool) {
	if i := slices.IndexFunc(p.gids, func(gid GID) bool { return gid.Address == address }); i >= 0 {
		return p.gids[i], true
	}
	return GID{}, false
}

// RDMAMTU is 0 for a port that does not run Ethernet.
func (p Port) RDMAMTU() int { return RDMAMTU(p.MTU) }

func (p Port) String() string {
	if p.Name == "" {
		return p.Device.String()
	}
	return fmt.Sprintf("%s (%s)", p.Device, p.Name)
}

// ErrNotEthernet marks a port that is absent, runs InfiniBand or has no driver.
var ErrNotEthernet = errors.New("has no Ethernet interface")

// Import gives the settings in the port's boot file, or else its live ones.
// Live QoS is included only when a QoS describes it exactly.
func (s *State) Import(device pci.Address) (Interface, error) {
	port := s.Port(device)
	switch {
	case port.Err != nil:
		return Interface{}, port.Err
	case port.Boot.format > bootFormat:
		return Interface{}, port.laterFormat()
	case port.Boot.Settings != nil:
		return decode(port.Boot.Settings.Encode()) // A copy: the State is shared.
	case !port.Ethernet:
		return Interface{}, fmt.Errorf("%s %w and no boot file, so there is nothing to import; create the resource instead", port, ErrNotEthernet)
	}
	if err := port.readable(keyMTU, keyAddresses); err != nil {
		return Interface{}, err
	}
	return Interface{Device: device, Addresses: slices.Clone(port.Addresses), MTU: port.MTU, QoS: port.liveQoS()}, nil
}

func (p Port) liveQoS() *QoS {
	tos, ok := p.live[keyToS].number()
	if !ok || p.readable(keyDSCPMap, keyPFC) != nil {
		return nil
	}
	qos := DefaultQoS(Lossy)
	qos.DSCP = tos >> 2
	if len(p.live[keyPFC]) > 0 {
		qos.Mode = Lossless
	}
	if dscp, ok := p.live[keyCNPDSCP].number(); ok {
		qos.CNPDSCP = dscp
	}
	for priority := range MaxPriority + 1 {
		if slices.Contains(p.live[keyDSCPMap], fmt.Sprintf("%d:%d", qos.DSCP, priority)) {
			qos.Priority = priority
		}
		if slices.Contains(p.live[keyDSCPMap], fmt.Sprintf("%d:%d", qos.CNPDSCP, priority)) {
			qos.CNPPriority = priority
		}
	}
	if len(p.differing(qos.settings())) > 0 {
		return nil
	}
	return &qos
}

func (p Port) readable(keys ...string) error {
	for _, key := range keys {
		if cause, failed := p.unreadable[key]; failed {
			return fmt.Errorf("%s: cannot read %s: %s", p, key, cause)
		}
	}
	return nil
}
