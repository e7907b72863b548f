package pool

import (
	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// Memory is what a caller keeps about a pool between runs. It is zero for a new pool. It is stored as JSON, so its keys never change.
type Memory struct {
	// Imported lasts until the first apply, which hands it on to the nodes that it has not reached.
	Imported bool `json:"imported,omitempty"`
	// Token is in all of the pool's owner marks. The first apply makes it.
	Token string                `json:"token,omitempty"`
	Nodes map[string]nodeMemory `json:"nodes,omitempty"`
}

// Imported makes the next plan adopt what is in place.
func Imported() Memory { return Memory{Imported: true} }

// nodeMemory has only what the devices cannot tell.
type nodeMemory struct {
	// MachineID is empty until the pool has applied to the node.
	MachineID string          `json:"machine,omitempty"`
	BootID    string          `json:"boot,omitempty"`
	History   rollout.History `json:"history,omitzero"`
	Imported  bool            `json:"imported,omitempty"`
	// FirstName is the node's name before it was renamed. The addresses of its virtual functions derive from that.
	FirstName string `json:"first_name,omitempty"`

	Functions map[pci.Address]functionMemory `json:"functions,omitempty"`
	// LiveOnly has the interfaces that have no boot file, encoded.
	LiveOnly []string `json:"live_only,omitempty"`
	// FarEnds goes by "switch/port".
	FarEnds map[string]farEndMemory `json:"far_ends,omitempty"`

	// The last refresh has set one of these: a digest of what it saw, or why it skipped the node. An apply clears them.
	Observed string `json:"observed,omitempty"`
	Skipped  string `json:"skipped,omitempty"`
}

func (m nodeMemory) applied() bool { return m.MachineID != "" }

// joined is false for a node that the pool has only read.
func (m nodeMemory) joined() bool { return m.applied() || m.Imported || m.History.Failed }

// functionMemory is what it takes to put one PCI function's stored settings back.
type functionMemory struct {
	// GUID names the card that the originals came from.
	GUID string `json:"guid,omitempty"`
	// Originals has firmware.Hidden for a parameter that the card did not show yet.
	Originals firmware.Values `json:"originals,omitempty"`
	// Port and Chip say whose settings those are: a port's, unless Port is 0, and the chip's.
	Port int  `json:"port,omitempty"`
	Chip bool `json:"chip,omitempty"`
}

func (m functionMemory) things(chip *inventory.Chip) (things []fleet.Thing) {
	if m.Chip {
		things = append(things, fleet.SettingsThing(chip, firmware.WholeChip))
	}
	if m.Port != 0 {
		things = append(things, fleet.SettingsThing(chip, m.Port))
	}
	return things
}

type farEndMemory struct {
	// Port is the node's port that had this entry in switch_ports.
	Port string `json:"port,omitempty"`
	// Ledger is the switch's LedgerName, so that the port's mark can be given up without the switch.
	Ledger  string         `json:"ledger"`
	Applied fabric.Applied `json:"applied,omitempty"`
}

// keep stores a node's memory, or forgets a node of which nothing is known.
func (m *Memory) keep(name string, node nodeMemory) {
	if m.Nodes == nil {
		m.Nodes = map[string]nodeMemory{}
	}
	if m.Nodes[name] = node; !node.joined() && node.Observed+node.Skipped == "" {
		delete(m.Nodes, name)
	}
}
