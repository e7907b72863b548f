package verify

import (
	"cmp"
	"context"
	"slices"

	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// portsWithoutInterface lists the Ethernet ports that KeepLinks checks, and that no target brings up.
func (s Spec) portsWithoutInterface(adapters *inventory.Host, targets []Port) (devices []network.Device) {
	if !s.KeepLinks {
		return nil
	}
	interfaces := interfacesByDevice(targets)
	checked := s.devices(interfaces)
	for _, function := range adapters.Functions() {
		device := network.ByPCI(function.Address)
		if function.LinkType == inventory.Ethernet && slices.Contains(checked, device) && len(interfaces[device]) == 0 {
			devices = append(devices, device)
		}
	}
	return devices
}

// noteRaisedBy fills in RaisedBy for those of the ports that have a link.
func (b Baseline) noteRaisedBy(ctx context.Context, host ssh.Runner, adapters *inventory.Host, ports []network.Device) error {
	if !slices.ContainsFunc(ports, func(port network.Device) bool { return b[port.PCI].Link != "" }) {
		return nil
	}
	state, err := network.Observe(ctx, host, ports)
	if err != nil {
		return err
	}
	for _, port := range ports {
		before := b[port.PCI]
		if before.Link == "" {
			continue
		}
		function, err := adapters.Function(port.PCI)
		status := state.Status(network.ID{Device: port, Kind: network.RoCE})
		if err := cmp.Or(err, status.Err); err != nil {
			return err
		}
		before.RaisedBy = cmp.Or(status.ForeignFile(), function.Master)
		b[port.PCI] = before
	}
	return nil
}
