package fleet

import (
	"context"
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
)

// Port is an interface in the snapshot that has passed the guards against touching it.
type Port struct {
	Network *network.State
	Status  network.Status

	host     *Host
	observed *inventory.Host
	// own is nil for an interface that is given by name.
	own       *inventory.Function
	functions []*inventory.Function
	allowed   inventory.OptIns
}

// Port finds an interface's device.
func (d *Devices) Port(ctx context.Context, id network.ID, allowed inventory.OptIns) (Port, error) {
	observed, err := d.host.Snapshot.Inventory(ctx)
	if err != nil {
		return Port{}, err
	}
	port, future := Port{host: d.host, observed: observed, allowed: allowed}, false
	if !id.Device.Named() {
		if port.own, future, err = d.Locate(ctx, id.Device.PCI, allowed); err != nil {
			return Port{}, err
		}
		port.functions = []*inventory.Function{port.own}
	}
	if port.Network, err = d.host.Snapshot.Network(ctx, id.Device); err != nil {
		return Port{}, err
	}
	if port.Status = port.Network.Status(id); port.Status.Err != nil {
		return Port{}, port.Status.Err
	}
	if id.Device.Named() && !port.Status.Present {
		return Port{}, fmt.Errorf("there is no interface %q. Give a ConnectX port by pci_address; a bond must exist already", id.Device.Name)
	}
	if future && (port.Status.Ethernet || port.Status.InfiniBand) {
		return Port{}, fmt.Errorf("%s will be a port after the split, but until then a virtual function has that address and would get "+
			"its settings; remove the card's virtual functions first", port.own)
	}
	for _, function := range observed.Functions() {
		if id.Device.Named() && slices.Contains(port.Status.Functions, function.Address) {
			if err := function.CheckTouch(allowed); err != nil {
				return Port{}, err
			}
			port.functions = append(port.functions, function)
		}
	}
	return port, nil
}

// CheckDisturb applies the management guard.
func (p Port) CheckDisturb(level impact.Level) error {
	for _, function := range p.functions {
		if err := function.CheckDisturb(level, p.allowed); err != nil {
			return err
		}
	}
	if !p.Status.ID.Device.Named() {
		return nil
	}
	return p.observed.CheckDisturbInterface(p.Status.PortName(), level, p.allowed)
}

// CheckSession applies the management guard to addresses and routes.
func (p Port) CheckSession(want network.Interface) error {
	if err := p.Network.CheckSession(want, p.observed.Session); err != nil && !p.allowed.ManagementDisruption {
		return fmt.Errorf("%w, which could cut the host off. Use another subnet or a route_table, or set allow_management_disruption = true", err)
	}
	return nil
}

// Permit applies the management guard and max_impact.
func (p Port) Permit(level impact.Level) error {
	if err := p.CheckDisturb(level); err != nil {
		return err
	}
	if err := p.host.fleet.Permit(level); err != nil {
		return fmt.Errorf("%s: %w", p.Status, err)
	}
	return nil
}

// CheckVFsOffered fails when want waits for virtual functions that the firmware runs with, but the host withholds.
func (p Port) CheckVFsOffered(ctx context.Context, want network.Interface) error {
	if p.own == nil || p.Network.Waiting(want) != network.WaitFirmware {
		return nil
	}
	// The cause only refines a warning, so a failed read is no error.
	cause, _ := firmware.WithheldVFs(ctx, p.host.Snapshot, p.observed, p.own, p.Status.TotalVFs)
	return cause
}
