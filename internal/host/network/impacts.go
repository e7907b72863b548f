package network

import (
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// busy tells whether the port, and the interface itself, may carry traffic. It ignores
// the carrier, which can come up between plan and apply.
func (s Status) busy() (port, own bool) {
	own = s.live[keyLink].is(up)
	if s.ID.isChild() || s.ID.Kind == VFs {
		return s.live[keyPortLink].is(up) && !s.justRaised, own
	}
	return own && !s.justRaised, own && !s.justRaised
}

// Since makes impacts count from the run's first reading, so that the run's own writes raise none. A port that the run
// has brought up still counts as down, and other interfaces have the routes that they had then. Either State may be nil.
func (s *State) Since(first *State) *State {
	if s == nil {
		return nil
	}
	later := *s
	later.first = first
	return &later
}

// markRaisedSince marks a port that was down at first, and on which one of our Interfaces has been set up since.
func (s *Status) markRaisedSince(first Status) {
	s.raisedTwins = s.twinsRaisedSince(first)
	wasBusy, _ := first.busy()
	s.justRaised = first.Ready && !wasBusy && slices.ContainsFunc(s.device.recordedSlots(), func(slot string) bool {
		record := slot + ".record"
		return slot != string(VFs) && s.device.runFiles[record] != first.device.runFiles[record]
	})
}

// impactOf rates one setting's change. contributing/impacts.md names the driver's or kernel's function behind each rating.
func (s Status) impactOf(want setting, have value) impact.Level {
	portBusy, interfaceBusy := s.busy()
	portBusy = portBusy || len(s.busyTwins(want)) > 0
	loses, added := len(have.minus(want.value)) > 0, want.value.minus(have)
	if row, found := tuningRow(want.name()); found {
		if row.ofPort() && portBusy || !row.ofPort() && interfaceBusy {
			return row.impact
		}
		return impact.None
	}
	flaps := portBusy && spectrumXDisturbs(want, have)
	switch want.name() {
	case keyNumVFs, keyMACs, keyGUIDs:
		if !s.live[keyNumVFs].is("0") {
			return impact.VFReset
		}
		// With the first VF the driver turns on the card's embedded switch, which drops traffic until it has learnt the port's addresses.
		flaps = want.name() == keyNumVFs && portBusy && s.Ethernet && !s.device.switchdev
	case keyPFC, keyPortMTU:
		// The driver restarts the link or its queues.
		flaps = portBusy
	case keyGlobalPause:
		// The driver does not restart the link for it, but running traffic that relies on pause frames starts to lose packets.
		flaps = portBusy
	case keyECN:
		// Running queue pairs lose their congestion control.
		flaps = portBusy && slices.ContainsFunc(added, func(word string) bool { return strings.HasSuffix(word, "=0") })
	case keyTrafficClass:
		flaps = portBusy && changesDSCP(have, want.value)
	case keyDSCPMap:
		// Running traffic moves to another priority, which may have no PFC. For a change of trust the driver also restarts its queues.
		flaps = portBusy
	case keyMTU:
		// A VLAN has no queues of its own to restart.
		from, _ := have.number()
		to, _ := want.value.number()
		flaps = interfaceBusy && (s.ID.VLAN == 0 || to < from)
	case keySysctl:
		// Peers can depend on ARP replies and return paths that the new values refuse.
		flaps = interfaceBusy && len(s.live[keyAddresses]) > 0
	case keyAddresses, keyRoutes:
		flaps = loses || len(s.divertedFrom(s.addedRoutes(want, have))) > 0
	case keyLink:
		flaps = len(s.divertedFrom(s.addedRoutes(want, have))) > 0
	case keyRules:
		flaps = loses || interfaceBusy && slices.ContainsFunc(added, s.divertsAddress)
	case keyInterface, keySoftRoCE:
		flaps = want.value.is(absent)
	case keyName:
		// Whatever knows the interface by its name loses it, and before Linux 6.2 the link must go down.
		flaps = interfaceBusy
	case keyRDMADevice:
		// A job cannot open the device by its old name. On InfiniBand it needs no interface that is up.
		flaps = portBusy || s.InfiniBand
	case keyManager:
		flaps = interfaceBusy
	case keyProfile:
		removed, edited := len(want.value) == 0, len(have) > 0 && !isOurProfile(have)
		active := s.live[keyManager].is(managerProfile)
		flaps = active && (removed || edited) || interfaceBusy && s.dropsMTU(want)
	}
	if flaps {
		return impact.LinkFlap
	}
	return impact.None
}

// changesDSCP compares traffic classes without their ECN bits, which the driver does not change on a running queue pair.
func changesDSCP(have, want value) bool {
	from, known := have.number()
	to, _ := want.number()
	return !known || from>>2 != to>>2
}

// divertsAddress reports a new rule that sends the traffic of one of the interface's live addresses to another table.
func (s Status) divertsAddress(rule string) bool {
	source, _, _ := strings.Cut(rule, ",")
	return slices.ContainsFunc(s.live[keyAddresses], func(address string) bool { return strings.HasPrefix(address, source+"/") })
}
