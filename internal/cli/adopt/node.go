package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
)

// node is one host as it was read.
type node struct {
	name, group, bootID string
	// known marks a host that the directory has already. It is read only to compare the others with.
	known   bool
	rails   []rail
	profile profile
	// leftOut says which of its cards and settings stay out of its pool, and why.
	leftOut []string

	// part and family are those of most of its rails' cards.
	part, family    string
	nvswitchAdapter bool
	facts           map[factKey]fact

	observed *network.State
	session  []inventory.Connection
}

func readNode(ctx context.Context, host Host) (*node, error) {
	found, err := inventory.Read(ctx, host.Connection)
	if err != nil {
		return nil, err
	}
	cards, surveys := make([]firmware.Card, len(found.Chips)), make([]firmware.Survey, len(found.Chips))
	var group errgroup.Group
	for i, chip := range found.Chips {
		group.Go(func() (err error) {
			if chip.Functions[0].CheckTouch(inventory.OptIns{}) == nil {
				if cards[i], err = firmware.Open(found, chip.Functions[0]); err == nil {
					surveys[i], err = cards[i].Survey(ctx, host.Connection)
				}
			}
			if chip.Management == "" {
				return cmp.Or(err, surveys[i].Err)
			}
			return err
		})
	}
	// One unreadable card fails the whole node: with a rail left out, it would be converted only in part.
	if err := group.Wait(); err != nil {
		return nil, err
	}

	n := &node{name: host.Name, group: host.Group, bootID: found.BootID, session: found.Session, facts: map[factKey]fact{}}
	for _, card := range found.Unmanaged {
		n.leaveOut("%s", card)
	}
	for i, chip := range found.Chips {
		n.recordFacts(chip, surveys[i])
		switch first := chip.Functions[0]; {
		case chip.NVSwitchManagement:
			n.nvswitchAdapter = true
			n.leaveOut("%s is the NVSwitch management adapter", first)
		case chip.VPDProblem != "" && found.Unprivileged:
			return nil, fmt.Errorf("%s can be read only by root; log in as root, or allow sudo", first)
		case chip.VPDProblem != "":
			n.leaveOut("%s could be the NVSwitch management adapter, because %s", first, chip.VPDProblem)
		case chip.Management != "":
			n.leaveOut("%s is a management card: it %s", first, chip.Management)
		case len(found.Rails()) > 0 && !slices.ContainsFunc(chip.Functions, func(f *inventory.Function) bool { return f.Rail }):
			n.leaveOut("%s is no GPU's rail, so it is taken for a storage or front-end card", first)
		default:
			n.addChip(cards[i], surveys[i])
		}
	}
	n.settleRails()
	if err := n.readInterfaces(ctx, host.Connection); err != nil {
		return nil, err
	}
	n.findProfile()
	return n, nil
}

func (n *node) leaveOut(format string, args ...any) {
	n.leftOut = append(n.leftOut, fmt.Sprintf(format, args...))
}

// settleRails drops the ports that would make a conversion fail, if others can convert.
func (n *node) settleRails() {
	if slices.ContainsFunc(n.rails, func(r rail) bool { return r.mode.converts() }) {
		n.rails = slices.DeleteFunc(n.rails, func(r rail) bool {
			if !r.mode.converts() {
				n.leaveOut("%s cannot change its link type, as the host's other ports can", r.ports[0].function)
			}
			return !r.mode.converts()
		})
	}
	slices.SortFunc(n.rails, func(a, b rail) int { return a.address().Compare(b.address()) })
	if parts := groupBy(n.rails, func(r rail) string { return partOf(r.chip()) }); len(parts) > 0 {
		n.part, n.family = partOf(parts[0][0].chip()), parts[0][0].chip().Family.Name
	}
}

func (n *node) railAddresses() []pci.Address {
	var addresses []pci.Address
	for _, r := range n.rails {
		addresses = append(addresses, r.address())
	}
	return addresses
}

// uniform reports whether all its rails run the same mode.
func (n *node) uniform() bool {
	return !slices.ContainsFunc(n.rails, func(r rail) bool { return r.mode != n.rails[0].mode })
}

// modeFields say what its first rail runs.
func (n *node) modeFields() fields {
	if n.hasProfile() {
		return n.profile.fields(n.rails[0].mode)
	}
	return n.rails[0].mode.fields()
}

// staged lists the link types and layouts that its cards store and do not run. A pool would reboot it for them.
func (n *node) staged() []string {
	var all []string
	for _, r := range n.rails {
		all = append(all, r.staged...)
	}
	return all
}

func partOf(chip *inventory.Chip) string { return cmp.Or(chip.PartNumber, chip.Family.Name) }
