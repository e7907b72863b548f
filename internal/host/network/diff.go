package network

import (
	"cmp"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// Diff lists what Apply would change. previous is the Interface that was applied before, if any.
// While want is Waiting, the list is empty, but Diff still fails if the host could
// never set it up. With ErrVFInUse it still gives the changes.
func (s *State) Diff(want Interface, previous *Interface) (Changes, error) {
	status := s.Status(want.ID)
	wanted, err := status.plan(want, previous)
	if err != nil {
		return nil, err
	}
	pending := status.differing(wanted)
	changes := status.describe(pending)
	at := slices.IndexFunc(changes, func(c Change) bool { return c.Key == keyProfile })
	takesOver := includes(pending, keyManager) && len(status.Addresses) > 0
	if at >= 0 && want.Persistence == NetworkManager && (takesOver || status.removesFromProfile(pending) && status.reapplyMovesAddresses(want)) {
		changes[at].To += " (NetworkManager adds unchanged addresses again, which can move their GIDs)"
	}
	return changes, status.checkVFUse(want, pending)
}

// Removal lists what Remove would change on the live port.
func (s *State) Removal(have Interface) (Changes, error) {
	status := s.Status(have.ID)
	wanted, err := status.planRemoval(have)
	if err != nil {
		return nil, err
	}
	pending := status.differing(wanted)
	changes := status.describe(pending)
	if have.SoftRoCE && status.hasOurSoftRoCE() && status.siblingWantsSoftRoCE() {
		// The other resource that wants the device may be destroyed first.
		changes = append(changes, Change{Key: keySoftRoCE, From: present, To: "absent, unless another resource still has it", Impact: impact.LinkFlap})
	}
	return changes, status.checkVFUse(have, pending)
}

// Takeover gives the worst case of creating a resource for an interface that already has settings of ours.
// The create may replace a tainted resource, whose destroy removes those settings in the same apply. Terraform plans such
// a create with no prior state, so it looks like a takeover, which removes nothing. Only the create's plan can show the impact.
func (s *State) Takeover(id ID) Changes {
	status := s.Status(id)
	settings := cmp.Or(status.Boot.Settings, status.record)
	if settings == nil {
		return nil
	}
	removal, _ := s.Removal(*settings)
	if len(removal) == 0 {
		return nil
	}
	shown := removal[max(0, slices.IndexFunc(removal, func(c Change) bool { return c.Key == keyAddresses }))]
	return Changes{{Key: "replacement", From: shown.From, To: "taken off first, if an old resource is destroyed", Impact: removal.Impact()}}
}

// plan checks that the host supports want, and gives all its settings. It gives none while want has to wait.
func (s Status) plan(want Interface, previous *Interface) ([]setting, error) {
	if err := s.check(want); err != nil || s.waiting(want) != NoWait {
		return nil, err
	}
	wanted := s.wanted(want, previous)
	return wanted, s.checkLive(want, wanted)
}

// wanted adapts want's settings to this host, and adds the removal of what earlier settings left.
func (s Status) wanted(want Interface, previous *Interface) []setting {
	earlier := s.leftovers(previous)
	settings := want.settings()
	all := make([]setting, 0, len(settings))
	for _, next := range settings {
		if !s.fits(next) {
			continue
		}
		switch next.key {
		case keyPortMTU:
			if mtu, _ := s.live[keyPortMTU].number(); mtu > want.MTU {
				next.value = number(mtu)
			}
		case keyProfile:
			if want.Persistence == NetworkManager {
				next.value = want.profile(cmp.Or(want.Name, s.plannedName()), s.device.name)
			}
		case keyRoutes, keyRules:
			if next.stale = earlier.owned; len(next.claimed()) == 0 {
				continue
			}
		case keyMACs, keyGUIDs:
			// So that a rollback restores the functions beyond the new count.
			next.stale = s.live[next.key]
		}
		all = append(all, s.perMember(next)...)
	}
	if want.RouteTable == 0 {
		all = append(all, s.sysctlRemoval(earlier)...)
	}
	if !want.runsDaemon() {
		all = append(all, s.daemonRemoval(earlier)...)
	}
	if !want.SoftRoCE {
		all = append(all, s.softRoCERemoval(earlier)...)
	}
	return append(all, s.softRoCENameRemoval(want)...)
}

// perMember turns a port's setting on a bond into one setting for each member.
func (s Status) perMember(whole setting) []setting {
	if !s.device.isBond || !slices.Contains(memberKeys, whole.key) {
		return []setting{whole}
	}
	var all []setting
	for _, member := range s.device.members {
		all = append(all, set(whole.key+"@"+member, whole.value...))
	}
	return all
}

// leftovers are what earlier settings may have left on the host.
type leftovers struct {
	owned, addresses         value
	sysctl, softRoCE, daemon bool
}

func (s Status) leftovers(previous *Interface) leftovers {
	var left leftovers
	for _, settings := range []*Interface{previous, s.record} {
		if settings != nil && settings.ID == s.ID {
			left.owned = append(left.owned, settings.owned()...)
			left.addresses = append(left.addresses, words(settings.Addresses)...)
			left.sysctl = left.sysctl || settings.RouteTable != 0
			left.daemon = left.daemon || settings.runsDaemon()
			left.softRoCE = left.softRoCE || settings.SoftRoCE
		}
	}
	return left
}

// sysctlRemoval restores the values that the host gives a new interface.
func (s Status) sysctlRemoval(earlier leftovers) []setting {
	if defaults := s.host.values["host"][keySysctl]; earlier.sysctl && len(defaults) > 0 {
		return []setting{set(keySysctl, defaults...)}
	}
	return nil
}

func (s Status) softRoCERemoval(earlier leftovers) []setting {
	if earlier.softRoCE && s.hasOurSoftRoCE() && !s.siblingWantsSoftRoCE() {
		return []setting{set(keySoftRoCE, absent)}
	}
	return nil
}

func (s Status) hasOurSoftRoCE() bool {
	return s.Ready && (s.RDMADevice == s.ID.softRoCEName() || s.live[keySoftRoCE].is(present) && s.namedByUs())
}

func (s Status) siblingWantsSoftRoCE() bool {
	return slices.ContainsFunc(s.device.recordedSlots(), func(slot string) bool {
		record := s.device.records[slot]
		return slot != s.ID.slot() && record != nil && record.SoftRoCE
	})
}

// planRemoval removes only what we added. A port stays up, and keeps its MTU, its port settings and others' addresses.
func (s Status) planRemoval(have Interface) ([]setting, error) {
	if s.Err != nil || !s.Ready {
		return nil, s.Err
	}
	if have.Kind == VFs {
		return []setting{set(keyNumVFs, "0")}, s.readable(keyNumVFs, keyVFUsers)
	}
	earlier := s.leftovers(&have)
	var all []setting
	if len(earlier.owned) > 0 {
		all = append(all, setting{key: keyRules, stale: earlier.owned}, setting{key: keyRoutes, stale: earlier.owned})
	}
	all = append(all, set(keyAddresses, s.live[keyAddresses].minus(earlier.addresses)...), set(keyProfile))
	if have.isChild() {
		all = append(all, set(keyInterface, absent))
	} else {
		all = append(all, s.sysctlRemoval(earlier)...)
	}
	all = slices.Concat(all, s.daemonRemoval(earlier), s.softRoCERemoval(earlier))
	for _, next := range all {
		if err := s.readable(next.key); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// have is the live value of the part of a setting that is ours.
func (s Status) have(want setting) value { return s.live[want.key].only(want.claimed()) }

func (s Status) differs(want setting) bool {
	live, supported := s.live[want.key]
	// The first comparison spares most settings the second, which is slower.
	return supported && !slices.Equal(live, want.value) && !s.have(want).equal(want.value)
}

func (s Status) differing(wanted []setting) (pending []setting) {
	for _, want := range wanted {
		if s.differs(want) {
			pending = append(pending, want)
		}
	}
	return pending
}

func includes(settings []setting, keys ...string) bool {
	return slices.ContainsFunc(settings, func(s setting) bool { return slices.Contains(keys, s.key) })
}

// clampedVLANs lists the slots of the VLANs that the kernel lowers along with the port's MTU.
func (s Status) clampedVLANs(want setting) []string {
	if want.key != keyMTU || s.ID.isChild() {
		return nil
	}
	limit, _ := want.value.number()
	var slots []string
	for _, child := range s.device.netdevs {
		if mtu, _ := s.device.values[child.slot][keyMTU].number(); strings.HasPrefix(child.slot, "vlan") && mtu > limit {
			slots = append(slots, child.slot)
		}
	}
	slices.Sort(slots)
	return slots
}
