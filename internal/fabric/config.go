// Package fabric models a switch's ports, whatever its OS, plans changes to them, and queues the writes.
package fabric

import (
	"cmp"

	"terraform.local/fabric/connectx/internal/hardware/catalog"
)

// Identity says what a switch is. What it does not report is empty.
type Identity struct {
	// OS is for display, as in "cumulus-linux". Code that depends on the system asks Protocol or System instead.
	OS       string
	Protocol catalog.Protocol
	// Version is the OS's release, such as "5.14.0". Model is as the switch prints it, such as "MSN4700" or "Q3400_RA".
	Version, Model   string
	Hostname, Serial string
}

// Ethernet is false for an InfiniBand switch.
func (i Identity) Ethernet() bool { return i.Protocol == catalog.Ethernet }

// System is what planning must know about one release of a switch's OS. Its driver supplies it.
type System struct {
	// CagePrefix comes before a cage's number in the name of an Ethernet port, as "swp" does.
	CagePrefix string
	// A sub-port's name is its parent's, then SubPortSeparator, then a number that counts from FirstSubPort.
	SubPortSeparator string
	FirstSubPort     int
	// SplitsByGeneration is set where a breakout mode names an InfiniBand generation, as in "2x-ndr".
	SplitsByGeneration bool
	// SplitProfileAdvice says how to allow splits on a switch with Config.NeedsSplitProfile.
	SplitProfileAdvice string
	// AdaptiveRoutingRestarts is set where turning adaptive routing on or off restarts switchd.
	AdaptiveRoutingRestarts bool
	// PortsEnableAdaptiveRouting is set where the first port with adaptive routing turns it on for the whole switch.
	PortsEnableAdaptiveRouting bool
	// BFDHasService is set where BFD is a daemon of FRR, with named profiles.
	BFDHasService bool
	// CheckValue refuses a value that this system never takes. It may be nil.
	CheckValue func(key Key, value string) error
	// Doubts lists this system's own reasons why it may refuse an edit. It may be nil.
	Doubts func(model string, port Port, edit Settings) []string
}

// Config is one read of what a switch is set to run. It has no live state, and must not be modified.
type Config struct {
	Identity
	System

	// Ports has every interface by the switch's name for it: also those that are not configured,
	// a split port beside its sub-ports, and a port that a split has disabled. MLNX-OS names have no prefix: "1/5".
	Ports map[string]Port
	// Global holds RoCE and AdaptiveRouting. Its Foreign has the QoS settings that alter RoCE's standard DSCP and priorities.
	Global Port
	// Routing holds the settings that go by the name BGP.
	Routing Routing
	// Bridges has each bridge's VLANs. VRFs includes "default".
	Bridges map[string][]int
	VRFs    []string
	// NeedsSplitProfile marks an InfiniBand switch that says that its system profile allows no split.
	NeedsSplitProfile bool
	RunsBGP           bool
	// NonAtomicACLs marks a switch that interrupts traffic while a reload of switchd reinstalls its ACLs.
	NonAtomicACLs bool

	// Revision changes with each apply, and is empty where the switch has no such mark. AppliedBy is that apply's user.
	Revision, AppliedBy string

	// beforeRun is the switch without the run's own writes. It is set only while a change is being made.
	beforeRun *Config
}

// Role is what an interface is for.
type Role int

// Only Data ports are ever changed.
const (
	// Other is a loopback, a bond, a VLAN interface or an internal port.
	Other Role = iota
	Data
	Management
)

// Port is one interface.
type Port struct {
	Role Role
	// Settings has the keys that are set. An OS that cannot tell has those that differ from Defaults.
	Settings Settings
	// Defaults is what an absent key means, where that is known.
	Defaults Settings
	// Dormant marks a port that is down because the configuration does not mention it. Any setting ends that.
	Dormant bool
	// SpeedForces marks a port that stops negotiating when it has a speed, whatever AutoNegotiate says.
	SpeedForces bool
	// Parent is the port whose split made this one, and Bond the bond that it is in.
	Parent, Bond string
	// Foreign names the settings that the provider does not manage, as paths such as "qos.pfc".
	Foreign []string

	// Speeds, Widths and MaxMTU are what the switch says the port can do, whatever is plugged in. Each may be empty.
	Speeds, Widths []string
	MaxMTU         int
}

// Value is what the port runs for a key.
func (p Port) Value(key Key) string {
	switch {
	case key == State && p.Dormant:
		return Down
	case key == AutoNegotiate && p.SpeedForces && p.hasSpeed():
		return Off
	}
	return cmp.Or(p.Settings[key], p.Defaults[key])
}
