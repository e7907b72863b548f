// Package netstack models the network state of one simulated Linux host for one
// boot: interfaces, addresses, routes, RDMA devices and QoS, with the kernel's
// files and the commands that read and change them. It does no I/O, and every
// exported method is safe for concurrent use. A reboot is a new Stack.
package netstack

import (
	"slices"
	"sync"

	"terraform.local/fabric/connectx/internal/lab/nic/phy"
)

// Driver is the mlx5 driver stack that a host runs.
type Driver string

const (
	Inbox Driver = "inbox"
	OFED  Driver = "ofed"
)

// Options describes a host's software. The zero value is the inbox driver with iproute2 6.1.
type Options struct {
	Driver Driver
	// DCBAppTriples makes `dcb -j app show` print [26,3," "], as iproute2 does from 6.5 on.
	DCBAppTriples bool
	// OldMlnxQoS selects the report without "default priority:" and max_buffer_size.
	OldMlnxQoS bool
	// PromoteSecondaries is the value that the sysctl of that name starts with on each interface.
	PromoteSecondaries bool
	// KernelRelease, or else DriverVersion for mlx5, is the version that `ethtool -i` prints.
	KernelRelease, DriverVersion string
	// Appeared, if set, is told of each device that a command or a file makes. It may use the Stack.
	Appeared func([]Device)
	// Cabling, if set, decides the links of the ports that it knows.
	Cabling Cabling
	// Faults, if set, gives the faults of a Function.Port. It is called under the stack's lock.
	Faults func(port string) phy.Fault
}

// Device is a new interface or RDMA device.
type Device struct {
	Subsystem string // net or infiniband
	Name      string
	PCI       string // empty for a virtual device
}

// Stack is one host's network state.
type Stack struct {
	options Options

	mu                   sync.Mutex
	functions            []*function
	links                []*link
	lastIndex            int
	rdma                 []*rdmaDevice
	routes               []*route
	rules                []*rule
	appeared             []Device
	afterUnlock          []func()
	tables               map[tableKey]bool // a table outlives its last route
	ipv4All, ipv4Default ipv4Settings
	rdmaCM               bool
	disturbances         map[string]*Disturbance
}

// New returns a host that has only lo, which is up. Module rdma_cm is not loaded.
func New(options Options) *Stack {
	s := &Stack{options: options, rules: defaultRules(), tables: map[tableKey]bool{}, disturbances: map[string]*Disturbance{}}
	s.ipv4Default.promoteSecondaries = choose(options.PromoteSecondaries, 1, 0)
	lo := s.addLink(&link{name: "lo", kind: loopback, mtu: 65536, hardware: make([]byte, 6)})
	s.setUp(lo, true)
	clear(s.disturbances)
	return s
}

// unlock ends a command or a write, and then tells of the links that it changed and the devices that it made.
func (s *Stack) unlock() {
	appeared, after := s.appeared, s.afterUnlock
	s.appeared, s.afterUnlock = nil, nil
	s.mu.Unlock()
	for _, tell := range after {
		tell()
	}
	if len(appeared) > 0 && s.options.Appeared != nil {
		s.options.Appeared(appeared)
	}
}

func (s *Stack) link(name string) *link {
	return find(s.links, func(l *link) bool { return l.hasName(name) })
}

func (s *Stack) function(address string) *function {
	return find(s.functions, func(f *function) bool { return f.PCI == address })
}

func (s *Stack) rdmaDevice(name string) *rdmaDevice {
	return find(s.rdma, func(d *rdmaDevice) bool { return d.Name == name })
}

// settle brings what follows from carrier and addresses up to date. Every change to either ends with it.
func (s *Stack) settle() {
	s.exchange()
	for _, l := range s.links {
		s.startIPv6(l)
		l.history.note(l.carrier())
	}
	for _, f := range s.functions {
		f.history.note(f.hasLink() && (f.LinkLayer == InfiniBand || f.uplink() != nil && f.uplink().up))
	}
	for _, d := range s.rdma {
		for _, p := range d.ports {
			s.updateGIDs(p)
		}
	}
}

func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

// filter returns a new slice, so the caller may change the original while it walks the result.
func filter[T any](items []T, match func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if match(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func without[T comparable](items []T, unwanted T) []T {
	return filter(items, func(item T) bool { return item != unwanted })
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
