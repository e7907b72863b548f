package netstack

import (
	"fmt"
	"slices"
)

// Bond joins Ethernet interfaces.
type Bond struct {
	Name    string
	Members []string
	// RDMAName, such as mlx5_bond_0, replaces the members' RDMA devices with one
	// on the first member's function. When empty, each keeps its own.
	RDMAName string
}

// AddBond makes a bond that is down, and brings its members up.
func (s *Stack) AddBond(spec Bond) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkNewName(spec.Name); err != nil {
		return err
	}
	var members []*link
	for _, name := range spec.Members {
		l := s.link(name)
		if l == nil || l.kind != ethernet || l.master != nil || slices.Contains(members, l) {
			return fmt.Errorf("bond %s: %s is not a free Ethernet interface", spec.Name, name)
		}
		members = append(members, l)
	}
	if len(members) == 0 {
		return fmt.Errorf("bond %s has no members", spec.Name)
	}
	first := members[0]
	if spec.RDMAName != "" && (len(first.function.RDMA) == 0 || s.rdmaDevice(spec.RDMAName) != nil) {
		return fmt.Errorf("bond %s: %s has no RDMA device, or the name %s is taken", spec.Name, first.name, spec.RDMAName)
	}

	b := s.addLink(&link{name: spec.Name, kind: bond, mtu: first.mtu, hardware: first.hardware, lower: members})
	for _, l := range members {
		l.master, l.hardware = b, b.hardware
		s.stopIPv6(l)
		s.setUp(l, true)
	}
	if spec.RDMAName != "" {
		for _, l := range members {
			s.unregisterRDMA(l.function)
		}
		joined := first.function.RDMA[0]
		joined.Name = spec.RDMAName
		s.rdma = append(s.rdma, newRDMADevice(joined, first.function, b))
	}
	s.settle()
	return nil
}

// release takes a member out of its bond, which gives every member its own RDMA device back.
func (s *Stack) release(member *link) {
	b := member.master
	if joined := find(s.rdma, func(d *rdmaDevice) bool { return d.link == b }); joined != nil {
		s.unregisterRDMA(joined.function)
		for _, l := range b.lower {
			s.registerRDMA(l.function)
		}
	}
	member.master = nil
	member.hardware = member.function.hardwareAddress(slices.Index(member.function.links, member))
	b.lower = without(b.lower, member)
	s.setUp(member, false)
}

// AddVLAN makes a VLAN interface that is down.
func (s *Stack) AddVLAN(name, parent string, id int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkNewName(name); err != nil {
		return err
	}
	lower := s.link(parent)
	switch {
	case lower == nil || lower.kind == loopback || lower.kind == ipoib:
		return fmt.Errorf("VLAN %s: %s is not an Ethernet interface", name, parent)
	case id < 0 || id > 4094 || slices.ContainsFunc(s.vlans(lower), func(v *link) bool { return v.vlanID == id }):
		return fmt.Errorf("VLAN %s: id %d is taken or outside 0 to 4094", name, id)
	}
	s.addLink(&link{name: name, kind: vlan, mtu: lower.mtu, hardware: lower.hardware, lower: []*link{lower}, vlanID: id})
	return nil
}

// RemoveInterface deletes a bond or a VLAN.
func (s *Stack) RemoveInterface(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.link(name)
	if l == nil || (l.kind != bond && l.kind != vlan) {
		return fmt.Errorf("%s is not a bond or a VLAN", name)
	}
	s.removeLink(l)
	s.settle()
	return nil
}
