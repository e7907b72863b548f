package network

import (
	"cmp"
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/hardware/pci"
)

type notes []string

func (n *notes) add(applies bool, format string, arguments ...any) {
	if applies {
		*n = append(*n, fmt.Sprintf(format, arguments...))
	}
}

// Notes warns of the settings in want that will not take full effect.
func (s *State) Notes(want Interface) []string {
	all := want.notes()
	status := s.Status(want.ID)
	if status.Err != nil {
		return all
	}
	for _, problem := range s.host.foreign.Problems {
		all.add(true, "%s could not be checked for settings of this interface: %s.", cmp.Or(problem.File, "The host's network configuration"), problem.Reason)
	}
	status.lagNotes(&all, want)
	status.portNotes(&all, want)
	wait := status.waiting(want)
	all.add(wait == WaitDevice && status.Present, "The port has no network interface, so its settings wait for one. Check that mlx5_core drives it.")
	all.add(wait == WaitFirmware, "The port offers %d virtual functions, so these wait for a reboot with the adapter's num_vfs raised and SR-IOV on in the BIOS. "+
		"A reboot without that leaves the port with none.", status.TotalVFs)
	all.add(wait == WaitProfile, "These settings wait, because %s. Unless this plan does so, %s.", status.awaitedByProfile(want), profileAdvice)
	if wait != NoWait {
		return all
	}
	all.add(want.NumVFs > 0 && status.InfiniBand, "Virtual functions on InfiniBand stay down unless the subnet manager has virtualization enabled.")
	if want.Kind == RoCE {
		status.roceNotes(&all, want)
	}
	return all
}

// notes are those that follow from the settings alone.
func (i Interface) notes() notes {
	const (
		usualMaxMTU    = 9978 // As ip reports for mlx5; not checked for every card.
		maxDatagramMTU = 4092
	)
	var all notes
	i.addNotes(&all)
	if i.Kind == RoCE {
		all.add(i.MTU > usualMaxMTU && !i.Device.Named(), "ConnectX ports usually refuse an MTU above %d.", usualMaxMTU)
		payload := RDMAMTU(i.MTU)
		all.add(payload != 0 && payload < RDMAMTU(i.MTU+roceHeaders),
			"An MTU of %d leaves no room for RoCE's headers, which halves the RDMA MTU to %d. Use at least %d.", i.MTU, payload, 2*payload+roceHeaders)
	}
	all.add(i.Kind == IPoIB && i.MTU > maxDatagramMTU, "IPoIB refuses an MTU above %d, except in connected mode, which current drivers lack.", maxDatagramMTU)
	all.add((i.Gateway.IsValid() || i.Gateway6.IsValid()) && len(i.routes()) == 0,
		"A gateway makes no route by itself, so that the host's default route stays. List routes, or set route_table.")
	all.add(i.QoS != nil && i.QoS.Trust == TrustPCP,
		"With trust pcp, a packet's priority comes from its VLAN's egress map, which is not set here.")
	return all
}

// portNotes are those that also apply while the port still runs InfiniBand.
func (s Status) portNotes(all *notes, want Interface) {
	speedKnown := want.Speed != 0 || slices.ContainsFunc(s.perMember(set(keyLinkMode)), func(mode setting) bool { return s.live[mode.key].of("running") != "" })
	all.add(!speedKnown && !slices.Contains([]FEC{"", "auto", "rs"}, want.FEC),
		"The port has no link yet, and ignores fec %q at a speed that lacks it. Set speed to have that checked.", want.FEC)
	if want.QoS == nil {
		return
	}
	all.add(want.QoS.CableLength != 0, "cable_length has no effect while the firmware sizes the port's buffers, as it does after every boot. "+
		"Remove it, unless something else changes the buffers with `dcb buffer set`.")
	all.add(len(want.QoS.paused()) == 0 && !want.SoftRoCE && !slices.Contains(s.host.tools, "ethtool"),
		"Global pause cannot be turned off without ethtool, so pause frames may still stop the whole port. Install ethtool.")
}

func (s Status) roceNotes(all *notes, want Interface) {
	if shared := s.SharedRDMADevice; shared != "" {
		all.add(want.RDMADevice != "", "The function has no RDMA device to name, as with hardware multiplane. Set rdma_device on the card's first function.")
		all.add(len(want.Addresses) > 0, "The function has no RDMA device of its own, as with hardware multiplane, "+
			"so RoCE cannot use its addresses. Put the rail's address on the card's first function, which has %s.", shared)
		return
	}
	if s.device.switchdev && len(s.device.gids) == 0 && !want.SoftRoCE {
		all.add(true, "The port is in switchdev mode and has no GIDs, so it carries no RoCE itself. "+
			"Put the address for RoCE on one of its virtual functions or sub-functions.")
	} else if s.RDMADevice == "" && !want.SoftRoCE {
		all.add(!want.Device.Named(), "The port has no RDMA device, so it carries no RoCE. Load mlx5_ib, and check that the firmware's ROCE_CONTROL enables RoCE.")
		all.add(want.Device.Named(), "The interface has no RDMA device, so it carries no RoCE. On a card without RDMA, set soft_roce.")
		return
	}
	all.add(want.SetsPort() && s.device.isBond && len(s.device.members) == 0, "The bond has no members, so the port's settings wait for some.")
	if want.QoS == nil {
		return
	}
	all.add(slices.ContainsFunc(s.Functions, func(member pci.Address) bool { return member.Slot() != s.Functions[0].Slot() }),
		"The bond's members are on several PCIe links. If they have an RDMA device each, the RDMA-CM settings and traffic_class reach only %s.", s.RDMADevice)
	lacks := func(key string) bool {
		return slices.ContainsFunc(s.perMember(set(key)), func(part setting) bool { return s.lacks(part.key) })
	}
	all.add(lacks(keyDSCPMap), "The device has no DCB, so trust and the priority of each DSCP cannot be set.")
	all.add(lacks(keyTrafficClass), "This driver cannot force a traffic class, so applications that do not use RDMA-CM must set it: NCCL_IB_TC=%s.",
		want.QoS.tos(want.QoS.TrafficClass))
	if want.SoftRoCE {
		all.add(true, "Soft-RoCE has no congestion control, so ecn, cnp_dscp and cnp_priority have no effect.")
		return
	}
	all.add(lacks(keyECN), "This driver cannot switch ECN, which follows the firmware's ROCE_CC_PRIO_MASK (by default on for every priority).")
	all.add(lacks(keyCNPDSCP) || lacks(keyCNPPriority),
		"cnp_dscp and cnp_priority cannot be set, because debugfs is not mounted or is locked down. The firmware's CNP_DSCP and CNP_802P_PRIO apply.")
}
