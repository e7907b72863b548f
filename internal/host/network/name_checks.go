package network

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// namesInUse is what a host has, whichever devices were read.
type namesInUse struct {
	// interfaces includes the alternative names, which the kernel keeps in the same table.
	interfaces, rdmaDevices []string
	// inRules are the interfaces that a routing rule names.
	inRules []string
}

func parseNamesInUse(f facts) namesInUse {
	all := func(name string) []string { return strings.Fields(strings.Join(f[name], " ")) }
	return namesInUse{slices.Concat(all("interfaces"), all("altname")), all("rdma_devices"), slices.Concat(all("iif"), all("oif"))}
}

func (s Status) checkNames(want Interface) error {
	if want.Names == (Names{}) {
		return nil
	}
	return cmp.Or(s.checkNamesAreFree(want), s.checkUsesOfOldNames(want), s.checkForeignUnderEachName(want))
}

func (s Status) checkNamesAreFree(want Interface) error {
	const advice = "leave the argument out, use another name, or rename that one first, in an apply of its own"
	for _, path := range slices.Sorted(maps.Keys(s.host.headers)) {
		switch other := s.host.headers[path].settings; {
		case other == nil || other.Device == want.Device:
		case want.Name != "" && other.Name == want.Name:
			return fmt.Errorf("name: %s gives the name %s to %s; %s", path, want.Name, other.ID, advice)
		case want.RDMADevice != "" && other.RDMADevice == want.RDMADevice:
			return fmt.Errorf("rdma_device: %s gives the name %s to the RDMA device of %s; %s", path, want.RDMADevice, other.ID, advice)
		}
	}
	if s.device.name == "" && s.device.rdma == "" {
		// The host's names may have been read after the device appeared, and so include its own.
		return nil
	}
	ours := slices.ContainsFunc(s.device.netdevs, func(each netdev) bool {
		// An interface of the other protocol will be gone, and another child of ours may be the resource that this one replaces.
		replaced := !s.Ready || want.isChild() && each.name != s.device.name && s.device.isOurs(s.host, want.Device, each.slot)
		return (replaced || each.slot == want.slot()) && (each.name == want.Name || slices.Contains(each.altNames, want.Name))
	})
	switch {
	case !ours && slices.Contains(s.host.names.interfaces, want.Name):
		return fmt.Errorf("name: another interface has the name %s (see `ip link show %[1]s`); %s", want.Name, advice)
	case want.RDMADevice != s.device.rdma && slices.Contains(s.host.names.rdmaDevices, want.RDMADevice):
		return fmt.Errorf("rdma_device: another RDMA device has the name %s (see `rdma link`); %s", want.RDMADevice, advice)
	}
	return nil
}

// checkUsesOfOldNames refuses a rename of an interface that something else finds by its name.
func (s Status) checkUsesOfOldNames(want Interface) error {
	if want.Name == "" || !s.Exists || s.Name == want.Name {
		return nil
	}
	for _, renamed := range append(s.followingChildren(), netdev{slot: s.ID.slot(), name: s.Name}) {
		if slices.Contains(s.host.names.inRules, renamed.name) {
			return fmt.Errorf("name: a routing rule names %s (see `ip rule`), and would no longer match; remove that rule first", renamed.name)
		}
		if len(s.device.values[renamed.slot][keyMaster]) > 0 {
			return fmt.Errorf("name: %s is a member of a bridge or team, whose configuration knows it by that name; take it out first", renamed.name)
		}
		// The port's own VLANs are checked below, against the files that make them.
		for _, upper := range s.device.values[renamed.slot]["uppers"] {
			if !slices.ContainsFunc(s.device.netdevs, func(each netdev) bool { return each.name == upper }) {
				return fmt.Errorf("name: %s is built on %s, and whatever sets it up would not find that under a new name; remove it first", upper, renamed.name)
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.host.headers)) {
		if other := s.host.headers[path].settings; other != nil && other.Device != want.Device && other.Device.Name == s.Name {
			return fmt.Errorf("name: %s finds the port by its name %s; give that resource the port's pci_address in place of interface first", path, s.Name)
		}
	}
	if want.isChild() {
		return nil
	}
	for _, child := range s.foreignChildren() {
		if found := s.host.foreign.Conflicts(child); len(found) > 0 {
			return fmt.Errorf("name: %s (%s) sets up %s on %s, and would not find the port under a new name; take it out of that file first",
				found[0].File, found[0].Manager, child.Name, s.Name)
		}
	}
	return nil
}

// checkForeignUnderEachName refuses another manager's file for any name that the interface has, from boot on.
func (s Status) checkForeignUnderEachName(want Interface) error {
	if !want.choosesName() {
		return nil
	}
	port := s.foreignPort()
	if want.isChild() {
		return s.conflict(want.foreignChild(want.Name, port), want.managed(), true)
	}
	// At each boot the port has udev's name first, which the empty name stands for.
	for _, name := range []string{port.Name, want.Name, want.Device.Name} {
		named := port
		named.Name = name
		if err := s.conflict(named, want.managed(), true); err != nil {
			return err
		}
	}
	return nil
}
