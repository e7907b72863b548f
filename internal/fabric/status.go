package fabric

import "strings"

// Status is what a switch's links are doing now. What the switch does not tell is empty or zero.
type Status struct {
	Identity

	// Ports has the data ports, named as in Config. A split port appears as its sub-ports.
	Ports map[string]PortStatus
	// OmitsTransceivers is set where Ports has no modules, and a TransceiverReader must be asked for them.
	OmitsTransceivers bool

	// Sessions has the default VRF's BGP sessions, by neighbour. SessionsErr says why they are not known, which leaves the rest valid.
	Sessions    map[string]Session
	SessionsErr error
}

// PortStatus is one live port.
type PortStatus struct {
	Enabled bool
	// LinkUp is the physical link, which on InfiniBand needs no subnet manager.
	LinkUp bool
	// LogicalState is InfiniBand's: "down", "initialize", "armed" or "active".
	LogicalState string
	// Speed is that of a link that is up: "400G" on Ethernet, "ndr" on InfiniBand. Gbps counts all of its Lanes.
	Speed       string
	Gbps        float64
	Lanes       int
	MTU         int
	FEC         string
	Description string
	// Diagnosis is the switch's own word on why the link is down.
	Diagnosis string

	Transceiver *Transceiver
	Neighbor    *Neighbor
}

// Unplugged reports an empty cage from the switch's diagnosis, without reading a module. It may miss one on a port that is shut.
func (p PortStatus) Unplugged() bool { return strings.HasPrefix(p.Diagnosis, "Cable is unplugged") }

// Transceiver is a plugged module or cable.
type Transceiver struct {
	Identifier, CableType, Length    string
	Vendor, PartNumber, SerialNumber string
}

// Neighbor is the far end, from LLDP on Ethernet and from UFM on InfiniBand.
type Neighbor struct {
	SystemName, ChassisID string
	Port, PortDescription string
	// PortGUID is InfiniBand's.
	PortGUID string
}
