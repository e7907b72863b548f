// Package pool brings many like nodes, and the switch ports that they plug into, to one [Spec].
// It works out each node's goal and checks the whole; package rollout does the rest.
package pool

import (
	"net/netip"
	"time"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/hardware/spectrumx"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/rollout/drain"
	"terraform.local/fabric/connectx/internal/rollout/verify"
)

// MaxNodes keeps a plan fast: Terraform's own time grows faster than the number of nodes in one resource.
const MaxNodes = 512

// Spec is what is wanted of a pool.
type Spec struct {
	Name  string
	Rails []Rail
	// Ports is what a node's ports run, unless the node says otherwise.
	Ports

	// Parameters and Presets are as the user wrote them, since their meaning depends on the port.
	Parameters map[string]string
	Presets    []string
	// NumVFs is nil if the firmware's limit is not managed.
	NumVFs   *int64
	Firmware Firmware

	// These are patterns for each port's interfaces, without a device or addresses. Each may be nil.
	RoCE, IPoIB, VirtualFunctions *network.Interface
	// StableNames names each Ethernet port and its RDMA device after its rail.
	StableNames bool
	// SwitchPort is for the far end of each port that names one.
	SwitchPort fabric.Settings

	Nodes map[string]Node

	Rollout         Rollout
	Drain           *drain.Spec
	Verify          *verify.Spec
	ProceedWhenBusy bool
	OptIns          inventory.OptIns
	// RestoreOnLeave takes back what the pool stored on a node that leaves it.
	RestoreOnLeave bool
}

// Rail is the card in one slot of every node.
type Rail struct {
	Name    string
	Address pci.Address
	// Index numbers the rail's routing table.
	Index int
}

// Ports has a link type, a layout or a Spectrum-X profile. With none of them, the ports keep what they have.
type Ports struct {
	LinkType  inventory.LinkType
	Layout    *firmware.Layout
	SpectrumX spectrumx.Selection
}

// Firmware has images to burn, by PSID, or else a version to check.
type Firmware struct {
	Images         map[string]firmware.Image
	Version        string
	AllowDowngrade bool
}

func (f Firmware) managed() bool { return f.Images != nil || f.Version != "" }

// Node is what differs between a pool's nodes. Its maps go by port name: "rail0", or "rail0_p2" on a split card.
type Node struct {
	Ports

	Group          string
	RoCEAddresses  map[string]netip.Prefix
	RoCEGateways   map[string]netip.Addr
	IPoIBAddresses map[string]netip.Prefix
	SwitchPorts    map[string]SwitchPort
}

// SwitchPort is the far end of a node's port.
type SwitchPort struct{ Switch, Port string }

// Rollout says how a change goes through the nodes.
type Rollout struct {
	// MaxUnavailable counts for each group. Zero means the provider's.
	MaxUnavailable      int
	Canary, MaxFailures int
	// Only holds back every node that it does not list, unless it is nil.
	Only    []string
	Methods []string
	// Timeout is for one node, from when it has its slot. Zero means the default for its steps.
	Timeout time.Duration
}
