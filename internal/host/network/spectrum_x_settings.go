package network

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/spectrumx"
	"terraform.local/fabric/connectx/internal/host/inventory"
)

// The settings of scripts/registers.sh and scripts/congestion.sh.
const (
	keyProgrammableCC = "programmable_cc"
	keyAcceleration   = "roce_accl"
	keyCCRestore      = "cc_restore"
	keyCCDaemon       = "cc_daemon"
	keyCCSlots        = "cc_slots"
	keyCCParameters   = "cc_parameters"
	keyGap            = "inter_packet_gap"
)

var spectrumXKeys = []string{keyAcceleration, keyCCRestore, keyCCDaemon, keyCCSlots, keyCCParameters, keyGap}

// The states of the daemon, and of an algorithm's slot.
const (
	daemonRunning = "running"
	daemonStopped = "stopped"
	daemonForeign = "foreign"
	slotOff       = "off"
	slotOn        = "on"
	slotCounting  = "on_with_counters"
)

func (c cardValues) accelerationWords() (all value) {
	for _, field := range c.Acceleration {
		all = append(all, fmt.Sprintf("%s=%d", field.Name, field.Value))
	}
	return all
}

func (c cardValues) slotWords() (all value) {
	for _, algorithm := range c.Algorithms {
		state := slotOn
		if !algorithm.Enabled {
			state = slotOff
		} else if algorithm.Counters {
			state = slotCounting
		}
		all = append(all, fmt.Sprintf("slot%d=%s", algorithm.Slot, state))
	}
	return all
}

func (c cardValues) parameters() setting {
	parameters := setting{key: keyCCParameters, labels: map[string]string{}}
	for _, tuning := range c.Tuning {
		id := fmt.Sprintf("param%d.%d", tuning.Slot, tuning.Index)
		parameters.value = append(parameters.value, fmt.Sprintf("%s=%d", id, tuning.Value))
		parameters.labels[id] = fmt.Sprintf("slot%d.%02d_%s", tuning.Slot, tuning.Index, tuning.Name)
	}
	return parameters
}

// runsDaemon is false for a further plane of hardware multiplane, which the first function's daemon serves.
func (i Interface) runsDaemon() bool {
	return i.SpectrumX != nil && (i.SpectrumX.Selection.Multiplane != spectrumx.Hardware || i.Device.PCI.Function == 0)
}

// withSpectrumX adds the profile's settings for each of its cards to a port's. The order is that of NVIDIA's operator.
func (i Interface) withSpectrumX(port []setting) []setting {
	if i.SpectrumX == nil {
		return port
	}
	everyECN := i.QoS != nil && i.QoS.ECN
	if everyECN {
		port = slices.DeleteFunc(port, func(s setting) bool { return s.key == keyECN })
	}
	for _, card := range i.SpectrumX.cards {
		add := func(wanted bool, next setting) {
			if next.card = card.deviceID; wanted && len(next.value) > 0 {
				port = append(port, next)
			}
		}
		daemon, slots, parameters := i.runsDaemon(), card.slotWords(), card.parameters()
		restored := strings.ReplaceAll(slices.Concat(slots, parameters.value).argument(), "=", ":")
		add(true, set(keyAcceleration, card.accelerationWords()...))
		add(daemon, set(keyCCRestore, strings.Fields(restored)...))
		add(daemon, set(keyCCDaemon, daemonRunning))
		add(everyECN && (!card.ECNOnFirstPlaneOnly || i.Device.PCI.Function == 0), ecnOnEveryPriority())
		add(daemon, set(keyCCSlots, slots...))
		add(daemon, parameters)
		add(card.InterPacketGap != 0, set(keyGap, number(card.InterPacketGap)...))
	}
	return port
}

func ecnOnEveryPriority() setting {
	ecn := set(keyECN)
	for priority := range MaxPriority + 1 {
		ecn.value = append(ecn.value, fmt.Sprintf("ecn_np.%d=1", priority), fmt.Sprintf("ecn_rp.%d=1", priority))
	}
	return ecn
}

// fits is false for a profile's setting that is meant for another card.
func (s Status) fits(next setting) bool { return next.card == 0 || next.card == s.device.card }

// onCard makes a boot file's line depend on the card, if the setting does.
func (s setting) onCard(line string) string {
	if s.card == 0 {
		return line
	}
	return fmt.Sprintf("! is_card %#04x || %s", s.card, line)
}

// daemonRemoval stops our daemon. DCQCN comes back first, so that the port is never without congestion control.
func (s Status) daemonRemoval(earlier leftovers) []setting {
	if _, read := s.live[keyCCRestore]; !earlier.daemon || !read || s.siblingRunsDaemon() {
		return nil
	}
	var all []setting
	if dcqcn := fmt.Sprint("slot", dcqcnSlot); slices.Contains(s.live[keyCCRestore], dcqcn+":"+slotOff) {
		all = append(all, set(keyCCSlots, dcqcn+"="+slotOn))
	}
	if s.live[keyCCDaemon].is(daemonRunning) {
		all = append(all, set(keyCCDaemon, daemonStopped))
	}
	return append(all, set(keyCCRestore))
}

func (s Status) siblingRunsDaemon() bool {
	for slot, record := range s.device.records {
		if slot != s.ID.slot() && record.runsDaemon() {
			return true
		}
	}
	return false
}

func (s Status) cardOf(x *SpectrumX) (cardValues, bool) {
	at := slices.IndexFunc(x.cards, func(card cardValues) bool { return card.deviceID == s.device.card })
	if at < 0 {
		return cardValues{}, false
	}
	return x.cards[at], true
}

func familyName(deviceID uint16) string {
	family, _ := inventory.FamilyOf(deviceID)
	return cmp.Or(family.Name, fmt.Sprintf("device with the PCI id %#04x", deviceID))
}

// checkSpectrumX also checks a port that is not ready, so that a node is not rebooted into a profile that it cannot run.
func (s Status) checkSpectrumX(want Interface) error {
	x := want.SpectrumX
	if x == nil {
		return nil
	}
	card, found := s.cardOf(x)
	switch has := func(tool string) bool { return slices.Contains(s.host.tools, tool) }; {
	case !found && s.device.card != 0:
		var names []string
		for _, other := range x.cards {
			names = append(names, familyName(other.deviceID))
		}
		return fmt.Errorf("spectrum_x: the profile of %s is for a %s, not a %s; change or remove spectrum_x, or give it a profile that has this card",
			x.Selection, strings.Join(names, " or "), familyName(s.device.card))
	case !has(daemonPath):
		return missingError(fmt.Sprintf("spectrum_x: the host has no %s, the congestion-control daemon; install %s from NVIDIA DOCA",
			daemonPath, strings.TrimSpace(toolPackages[daemonPath]+" "+card.Daemon.Version)))
	case !has("mlxreg") && !has("mstreg"):
		return missingError("spectrum_x: the host has neither mlxreg nor mstreg to set the card's registers; install MFT or mstflint")
	case !has("systemctl"):
		return missingError("spectrum_x: the host has no systemctl, and the congestion-control daemon runs as a systemd unit")
	case want.runsDaemon() && s.live[keyCCDaemon].is(daemonForeign):
		return fmt.Errorf("spectrum_x: something else runs doca_spcx_cc for %s; stop it, and keep it from starting at boot", s.RDMADevice)
	}
	if cause, failed := s.unreadable[keyProgrammableCC]; failed {
		if s.host.lockedDown {
			cause += "; under kernel lockdown, the tool needs fwctl and version 4.29 or later"
		}
		return fmt.Errorf("spectrum_x: cannot read the card's registers: %s", cause)
	}
	return nil
}

const profileAdvice = "give its connectx_adapter_config and connectx_port_config the same spectrum_x and activate them, or if they run already, update its firmware"

// awaitedByProfile is empty, or says what the running firmware lacks. Loading the profile's stored settings provides it.
func (s Status) awaitedByProfile(want Interface) string {
	if want.SpectrumX == nil {
		return ""
	}
	if s.live[keyProgrammableCC].is("0") {
		return "the card runs without USER_PROGRAMMABLE_CC"
	}
	if want.runsDaemon() && s.SharedRDMADevice != "" {
		return "the port is still a plane without an RDMA device"
	}
	card, _ := s.cardOf(want.SpectrumX)
	if offered, read := s.live[keyAcceleration]; read {
		for _, field := range card.Acceleration {
			if offered.of(field.Name) == "" {
				return "the card's firmware does not offer ROCE_ACCL." + field.Name
			}
		}
	}
	return ""
}

// profileToCome lists a profile's values for a port that cannot be compared with them yet.
func (s Status) profileToCome(want Interface) (changes Changes) {
	if want.SpectrumX == nil || s.waiting(want) == NoWait {
		return nil
	}
	for _, next := range want.withSpectrumX(want.portSettings()) {
		if s.fits(next) && next.key != keyCCRestore {
			changes = append(changes, s.changesOf(next, nil)...)
		}
	}
	for at := range changes {
		changes[at].From = "unknown"
	}
	return changes
}

// spectrumXChanges gives each value a change of its own.
func spectrumXChanges(want setting, have value) (changes Changes) {
	const prefix = "spectrum_x."
	switch want.key {
	case keyGap:
		return Changes{{Key: prefix + keyGap, From: have.String(), To: want.value.String()}}
	case keyCCDaemon:
		change := Change{Key: prefix + "daemon", From: have.String(), To: want.value.String()}
		if want.value.is(daemonStopped) {
			change.To += " (the registers ROCE_ACCL and PIPG keep their values until the next boot)"
		}
		return Changes{change}
	case keyCCRestore:
		change := Change{Key: prefix + "daemon_script", From: "other values", To: "current"}
		if len(have) == 0 {
			change.From = absent
		} else if len(want.value) == 0 {
			change.From, change.To = present, absent
		}
		return Changes{change}
	}
	for _, word := range want.value.minus(have) {
		id, to, _ := strings.Cut(word, "=")
		label := cmp.Or(want.labels[id], id)
		if id == fmt.Sprint("slot", dcqcnSlot) {
			label += "_dcqcn"
		}
		changes = append(changes, Change{Key: prefix + label, From: cmp.Or(have.of(id), "none"), To: to})
	}
	return changes
}

// spectrumXDisturbs tells whether a change would disturb traffic on a busy port.
func spectrumXDisturbs(want setting, have value) bool {
	switch want.key {
	case keyGap:
		return true
	case keyCCDaemon:
		// Running queue pairs lose their congestion control, as they do when a slot is turned off.
		return have.is(daemonRunning)
	case keyCCSlots:
		return slices.ContainsFunc(want.value.minus(have), func(word string) bool { return strings.HasSuffix(word, "="+slotOff) })
	}
	return false
}
