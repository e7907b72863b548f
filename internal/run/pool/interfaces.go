package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// removal is an interface of the pool's that is no longer wanted.
type removal struct {
	have network.Interface
	// live is empty if only its boot file goes.
	live network.Changes
	// token is that of the mark by which the plan knew it for the pool's.
	token string
}

// ownInterfaces lists the interfaces that the pool has set up, from their boot files and marks.
func (n *node) ownInterfaces(ctx context.Context) []network.Interface {
	all := n.network.Staged()
	for _, text := range n.memory.LiveOnly {
		if have, err := network.Decode(text); err == nil && !hasID(all, have.ID) {
			all = append(all, have)
		}
	}
	return slices.DeleteFunc(all, func(have network.Interface) bool { return !n.owns(ctx, fleet.InterfaceThing(have.ID)) })
}

func hasID(interfaces []network.Interface, id network.ID) bool {
	return slices.ContainsFunc(interfaces, func(each network.Interface) bool { return each.ID == id })
}

// interfacesOf gives what the Spec wants on a port. The virtual functions come first, as they do at boot.
func (n *node) interfacesOf(p *port) []*network.Interface {
	all := []*network.Interface{n.spec.virtualFunctions(p, cmp.Or(n.memory.FirstName, n.name)), n.spec.ipInterface(p, p.linkType)}
	return slices.DeleteFunc(all, func(want *network.Interface) bool { return want == nil })
}

func (n *node) planInterfaces(ctx context.Context) error {
	own := n.ownInterfaces(ctx)
	for _, p := range n.ports {
		for _, want := range n.interfacesOf(p) {
			if want.Addresses == nil && slices.ContainsFunc(own, func(have network.Interface) bool { return have.ID == want.ID && have.Addresses != nil }) {
				// Its address has left the configuration. A port that never had one keeps whatever it has.
				want.Addresses = []netip.Prefix{}
			}
			if err := n.planInterface(ctx, p, *want); err != nil {
				return n.refuse(p.name, err)
			}
			n.interfaces = append(n.interfaces, *want)
		}
	}
	return nil
}

func (n *node) planInterface(ctx context.Context, p *port, want network.Interface) error {
	if err := n.network.Status(want.ID).Err; err != nil {
		return skipFor(causeUnreadInterfaces, fmt.Errorf("%s: %w", p.name, err))
	}
	device, err := n.host.Devices.Port(ctx, want.ID, n.spec.OptIns)
	if err != nil {
		return err
	}
	if err := n.own(ctx, p.name, fleet.InterfaceThing(want.ID)); err != nil {
		return err
	}
	if n.pool.claims() {
		if err := n.host.Claims.Declare(ctx, n.claimant(), device, want); err != nil {
			return err
		}
	}
	live, err := device.Network.Diff(want, nil)
	// The engine refuses virtual functions that are in use, unless a reboot ends their users anyway.
	if err != nil && !errors.Is(err, network.ErrVFInUse) {
		return err
	}
	if err := cmp.Or(device.Permit(live.Impact()), device.CheckSession(want)); err != nil {
		return err
	}
	if err := device.CheckVFsOffered(ctx, want); err != nil {
		return skipFor("virtual functions withheld", fmt.Errorf("%s: %w", p.name, err))
	}
	if err := device.Status.IgnoredFEC(want); err != nil {
		n.warn("has a link that ignores its FEC", err.Error())
	}
	boot := device.Network.BootDiff(want)
	if len(live)+len(boot) == 0 {
		return nil
	}
	wait := device.Network.Waiting(want)
	if len(want.Addresses) > 0 && wait != network.NoWait && !slices.Contains(device.Status.Addresses, want.Addresses[0]) {
		live = append(live, network.Change{Key: "addresses", From: "none", To: want.Addresses[0].String()})
	}
	if wait != network.NoWait {
		live = append(live, namesToCome(want)...)
	}
	n.listInterface(p.name, want, slices.Concat(live, boot))
	// What waits for the firmware needs no note: the engine has this plan load the settings, or refuses.
	if notes := device.Network.Notes(want); len(notes) > 0 && wait != network.WaitFirmware && wait != network.WaitProfile {
		n.warn("has network settings that will not take full effect", strings.Join(notes, " "))
	}
	if want.Speed != 0 && !p.future {
		n.hardware().Speed(p.function, want.Speed)
	}
	return nil
}

// listInterface marks the values that differ by node, so that the changes of many fold into one line.
func (n *node) listInterface(port string, want network.Interface, changes network.Changes) {
	for _, each := range changes {
		change := Change{Port: port, Setting: string(want.Kind) + " " + each.Key, From: each.From, To: each.To}
		switch each.Key {
		case "addresses", "profile":
			change.OfNode = len(want.Addresses) > 0
		case "routes", "rules":
			change.OfNode = want.RouteTable != 0
		case "macs", "guids":
			if want.NumVFs > 0 {
				change.To = "derived from the host's name"
			}
		}
		n.list(change)
	}
}

// planRemovals takes off the pool's interfaces of the other link type, and of a rail or an address that has left.
func (n *node) planRemovals(ctx context.Context) error {
	for _, have := range n.ownInterfaces(ctx) {
		if hasID(n.interfaces, have.ID) {
			continue
		}
		name := n.portName(have.Device.PCI)
		thing := fleet.InterfaceThing(have.ID)
		live, err := n.liveRemoval(ctx, have)
		if err := cmp.Or(err, n.claimToDestroy(ctx, thing.Name)); err != nil {
			return n.refuse(name, err)
		}
		n.removals = append(n.removals, removal{have, live, n.host.Marks.LastKnown(ctx, thing.Key).Token})
		n.atLeast = max(n.atLeast, live.Impact())
		listed := slices.Clone(live)
		if have.Persistence != network.NoPersistence {
			listed = append(listed, network.Change{Key: "boot_file", From: "present", To: "absent" + n.keptNames(have)})
		} else if n.converts(have) {
			listed = append(listed, network.Change{Key: "interface", From: "present", To: "absent"})
		}
		n.listInterface(name, network.Interface{ID: have.ID}, listed)
	}
	return nil
}

// converts reports an interface that goes with its port's protocol.
func (n *node) converts(have network.Interface) bool {
	return have.Kind != network.VFs && slices.ContainsFunc(n.ports, func(p *port) bool {
		return p.address == have.Device.PCI && p.linkType != p.function.LinkType
	})
}

// liveRemoval is empty where the interface does not run, or goes with its port's protocol. A node that leaves gets no live change.
func (n *node) liveRemoval(ctx context.Context, have network.Interface) (network.Changes, error) {
	if n.leaves || n.converts(have) || !n.network.Has(have.Device) || !n.network.Status(have.ID).Ready {
		return nil, nil
	}
	live, err := n.network.Removal(have)
	if err != nil {
		return nil, err
	}
	device, err := n.host.Devices.Port(ctx, have.ID, n.spec.OptIns)
	if err != nil {
		return nil, err
	}
	return live, device.Permit(live.Impact())
}
