package network

import (
	"fmt"
	"slices"
	"strings"
)

// Twins are PCI functions on one physical port, such as the two buses of a Socket Direct card.
// Each has its own interface and RDMA device, and they share the settings in physicalKeys.

// The states that get_twins in scripts/device.sh gives a twin, beside "up".
const (
	twinDown    = "down"
	twinManaged = "managed"
)

// busyTwins lists the twins that share a setting and may carry traffic.
func (s Status) busyTwins(shared setting) []string {
	if !slices.Contains(physicalKeys, shared.name()) && shared.key != keyGap {
		return nil
	}
	var busy []string
	for _, word := range s.live[keyTwins+shared.memberSuffix()] {
		if address, state, _ := strings.Cut(word, "="); state != twinDown && !slices.Contains(s.raisedTwins, address) {
			busy = append(busy, address)
		}
	}
	return busy
}

// twinsRaisedSince lists the twins that were down in the run's first reading, and that their own resource has brought up.
func (s Status) twinsRaisedSince(first Status) []string {
	var raised []string
	for _, twins := range s.perMember(set(keyTwins)) {
		for _, word := range s.live[twins.key] {
			if address, state, _ := strings.Cut(word, "="); state == twinManaged && first.live[twins.key].of(address) == twinDown {
				raised = append(raised, address)
			}
		}
	}
	return raised
}

// ClashOnPort reports a setting of the physical port on which the Interfaces of two twins
// disagree. Each apply would otherwise undo the other's, and flap the link.
func (i Interface) ClashOnPort(twin Interface) error {
	for _, ours := range i.portSettings() {
		for _, theirs := range twin.portSettings() {
			if ours.key != theirs.key || !slices.Contains(physicalKeys, ours.key) {
				continue
			}
			if a, b := ours.value.only(theirs.value), theirs.value.only(ours.value); !a.equal(b) {
				return fmt.Errorf("%s and %s are one physical port, but disagree on %s (%s against %s); give both the same speed, autoneg, fec and qos",
					i.ID, twin.ID, ours.key, brief(a.minus(b)), brief(b.minus(a)))
			}
		}
	}
	return nil
}
