package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// protocolFor is the link type that a port must run for these settings, and empty if either will do.
func protocolFor(want *network.Interface) inventory.LinkType {
	switch {
	case want.Device.Named():
		return ""
	case want.Kind == network.RoCE, want.MACs != nil && want.GUIDs == nil:
		return inventory.Ethernet
	case want.Kind == network.IPoIB, want.GUIDs != nil && want.MACs == nil:
		return inventory.InfiniBand
	}
	return ""
}

// linkTypeNames gives the LINK_TYPE parameter of the interface's port. If the port number is unknown,
// it gives the one that the function's own target sets, or else both candidates.
func (o Observation) linkTypeNames(goal Goal, want *network.Interface) []string {
	port := inventory.UsualPort(want.Device.PCI)
	if function, err := o.Inventory.Function(want.Device.PCI); err == nil {
		port = function.Port
	}
	if port != 0 {
		return []string{firmware.PortName(firmware.LinkType, port)}
	}
	names := []string{firmware.PortName(firmware.LinkType, 2), firmware.PortName(firmware.LinkType, 1)}
	for _, name := range names {
		if _, named := goal.Firmware[want.Device.PCI][name]; named {
			return []string{name}
		}
	}
	return names
}

// linkTypeToBe is a port's protocol once the goal runs.
func (o Observation) linkTypeToBe(goal Goal, want *network.Interface) (linkType inventory.LinkType, managed bool) {
	names := o.linkTypeNames(goal, want)
	if value, managed := goal.onChip(o.chipOf(want.Device.PCI))[names[0]]; managed && len(names) == 1 {
		return inventory.LinkType(firmware.LinkTypeName(value)), true
	}
	if function, err := o.Inventory.Function(want.Device.PCI); err == nil {
		return function.LinkType, false
	}
	return "", false
}

// canRun is false for an interface whose port a target gives the other link type.
// It fails if the interface needs a link type or virtual functions that no target provides.
func (o Observation) canRun(goal Goal, want *network.Interface) (bool, error) {
	if needed := protocolFor(want); needed != "" {
		switch linkType, managed := o.linkTypeToBe(goal, want); {
		case linkType == needed, linkType == "":
		case managed:
			return false, nil
		default:
			return false, fmt.Errorf("%s runs %s and nothing in this activation makes it %s, so its interface cannot run; include the port's link_type in the activation",
				want.Device, linkType, needed)
		}
	}
	if want.Kind != network.VFs {
		return true, nil
	}
	if err := o.withheldVFs[want.Device.PCI]; err != nil {
		return false, err
	}
	if allowed := o.vfsToBe(goal, want); allowed < int64(want.NumVFs) {
		return false, fmt.Errorf("%s will allow %d virtual functions, not %d; raise the adapter's num_vfs, and include that setting in the activation",
			want.Device, allowed, want.NumVFs)
	}
	return true, nil
}

// vfsToBe is how many virtual functions the firmware allows a port once the goal runs.
func (o Observation) vfsToBe(goal Goal, want *network.Interface) int64 {
	if own, managed := goal.Firmware[want.Device.PCI]["PF_NUM_OF_VF"]; managed {
		return own
	}
	if shared, managed := goal.onChip(o.chipOf(want.Device.PCI))[firmware.NumVFs]; managed {
		return shared
	}
	if o.future[want.Device.PCI] != nil {
		// The limit is not known until the port is split, so assume that it is enough.
		return int64(want.NumVFs)
	}
	return int64(o.network.Status(want.ID).TotalVFs)
}

// readWithheldVFs asks the firmware about each port that offers too few virtual functions.
func (o Observation) readWithheldVFs(ctx context.Context, source Source, goal Goal) error {
	for _, target := range goal.Interfaces {
		want := target.Interface
		if o.network.Waiting(*want) != network.WaitFirmware {
			continue
		}
		function, err := o.Inventory.Function(want.Device.PCI)
		if err != nil {
			continue
		}
		o.withheldVFs[function.Address], err = firmware.WithheldVFs(ctx, source, o.Inventory, function, o.network.Status(want.ID).TotalVFs)
		if err != nil {
			return err
		}
	}
	return nil
}

// whyVFsAreWithheld reads the host afresh. It is nil if the firmware is the cause, or cannot be asked.
func whyVFsAreWithheld(ctx context.Context, host Connection, target Target) error {
	observed, _ := Observe(ctx, fresh{host}, Goal{Interfaces: []Target{target}})
	return observed.withheldVFs[target.Interface.Device.PCI]
}

// restart is how much of a host the activation has restarted.
type restart int

const (
	nothingRestarted restart = iota
	cardsRestarted
	hostRestarted
)

// configureInterfaces applies the settings that no boot file has: those that a restart has
// cleared, and, if the host was not rebooted, those that were left to activation.
func (a *activation) configureInterfaces(ctx context.Context, targets []Target, options network.Options) error {
	if a.restarted == nothingRestarted {
		options.Planned = options.First
	}
	var wants []network.Interface
	for _, target := range targets {
		lost := a.restarted != nothingRestarted && target.Interface.Persistence == network.NoPersistence || hasInterface(a.restaged, target.Interface.ID)
		if lost || a.restarted != hostRestarted && target.Deferred {
			wants = append(wants, *target.Interface)
		}
	}
	// A pool's ports are independent. An activation's targets can rest on each other, as a bond does on its members, and so go in order.
	port := func(want network.Interface) (device network.Device) {
		if a.WritesInSlot {
			device = want.Device
		}
		return device
	}
	return network.EachPort(ctx, a.node, wants, port, func(host ssh.Runner, want network.Interface) error {
		tflog.Info(ctx, "Configuring an interface", map[string]any{"link": want.String()})
		return poll(ctx, func() (final bool, err error) {
			_, err = network.Apply(ctx, host, want, options)
			return a.restarted == nothingRestarted || !errors.Is(err, network.ErrNotReady), err
		})
	})
}

// awaitInterfaces proves that the interfaces run. After a reboot or reset it gives their boot units time.
func awaitInterfaces(ctx context.Context, host Connection, targets []Target, rebooted bool) error {
	if len(targets) == 0 {
		return nil
	}
	return poll(ctx, func() (final bool, err error) {
		state, err := network.Observe(ctx, host, Goal{Interfaces: targets}.Devices())
		if err != nil {
			return !rebooted, err
		}
		var problems []error
		booting := false
		for _, target := range targets {
			problem := state.Verify(*target.Interface)
			if problem == nil {
				continue
			}
			boot, wait := state.Status(target.Interface.ID).Boot, state.Waiting(*target.Interface)
			if wait == network.WaitFirmware {
				problem = cmp.Or(whyVFsAreWithheld(ctx, host, target), problem)
			}
			hopeless := boot.Failure != "" || wait == network.WaitProtocol || wait == network.WaitFirmware || wait == network.WaitProfile
			booting = booting || boot.Running || rebooted && !hopeless
			problems = append(problems, problem)
		}
		return !booting, errors.Join(problems...)
	})
}
