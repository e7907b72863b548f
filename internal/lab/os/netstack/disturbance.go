package netstack

import (
	"fmt"
	"slices"
)

// Disturbance is what has been done to one interface, with its port and its RDMA device.
type Disturbance struct {
	// Flaps counts, while the interface was up: taking it down or away, a new MTU, PFC
	// mask, speed or ring size, any FEC command, a new DSCP forced on its queue pairs, a new priority for a DSCP,
	// a change of trust or global pause, ECN turned off, a new name for it or its RDMA device, its first virtual functions, and the removal of its Soft-RoCE device.
	Flaps int
	// RemovedAddresses includes side effects, such as secondaries and IPv6 addresses lost on link down.
	RemovedAddresses []string
	// Changes describes each change, such as "mtu 9000", in order.
	Changes []string
	// Writes counts the accepted writes, including those that changed nothing.
	Writes int
}

// Disturbances returns a copy of the record by each interface's first name, without the untouched ones.
// Settings of a function that has no interface are under its PCI address, and routing rules under "rules".
func (s *Stack) Disturbances() map[string]Disturbance {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make(map[string]Disturbance, len(s.disturbances))
	for name, d := range s.disturbances {
		all[name] = Disturbance{d.Flaps, slices.Clone(d.RemovedAddresses), slices.Clone(d.Changes), d.Writes}
	}
	return all
}

// ResetDisturbances empties the record, for instance once a host has booted.
func (s *Stack) ResetDisturbances() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.disturbances)
}

func (s *Stack) disturbance(name string) *Disturbance {
	if l := s.link(name); l != nil && l.firstName != "" {
		name = l.firstName
	}
	if s.disturbances[name] == nil {
		s.disturbances[name] = &Disturbance{}
	}
	return s.disturbances[name]
}

func (s *Stack) wrote(name string, changed bool, format string, args ...any) {
	d := s.disturbance(name)
	d.Writes++
	if changed {
		d.Changes = append(d.Changes, fmt.Sprintf(format, args...))
	}
}

// flap also counts for the VLANs above, which lose their traffic too.
func (s *Stack) flap(l *link) {
	if !l.up {
		return
	}
	s.disturbance(l.name).Flaps++
	for _, v := range s.vlans(l) {
		s.flap(v)
	}
}
