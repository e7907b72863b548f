package lab

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"terraform.local/fabric/connectx/internal/lab/nic/nvconfig"
	"terraform.local/fabric/connectx/internal/lab/os/shell"
	"terraform.local/fabric/connectx/internal/lab/os/vfs"
)

const (
	// fwctlSince is the first 4.x release of the tools that takes a fwctl device.
	fwctlSince = 29
	// fwctlPathSince is the first mstflint that takes its whole path, besides a name such as fwctl0.
	fwctlPathSince = 34
)

func namesFwctl(device string) bool { return strings.Contains(device, "fwctl") }

// firmwareTool is mlxconfig, mlxprivhost, flint, mlxfwreset, mlxreg and their mstflint twins.
func (h *Host) firmwareTool(ctx context.Context, p *shell.Process) int {
	k := h.kernel.Load()
	tool := nvconfig.Tool{Program: p.Name(), Version: h.spec.ToolVersion}
	var opened *card
	var registers *nvconfig.Registers
	return tool.Run(p.Args[1:], p.Input(ctx), p.Stdout, p.Stderr, nvconfig.Env{
		Open: func(device string) (*nvconfig.Chip, int, error) {
			f, err := k.findDevice(device)
			switch {
			case err != nil:
				return nil, 0, err
			case p.User != vfs.Root:
				return nil, 0, nvconfig.ErrNotRoot
			case h.spec.Lockdown && !namesFwctl(device):
				return nil, 0, nvconfig.ErrLockdown
			}
			opened, registers = f.card, k.registersOf(f)
			return f.card.chip, f.number, nil
		},
		Registers: func() *nvconfig.Registers { return registers },
		Devices: func() []string {
			var devices []string
			for _, f := range k.functions() {
				if f.at == f.card.buses[0] {
					devices = append(devices, f.at.address())
				}
			}
			return devices
		},
		Delay: func(operation nvconfig.Operation) error { return h.spend(ctx, p, operation, opened) },
		ReadFile: func(name string) (string, error) {
			content, err := p.Files().ReadFile(name)
			if err != nil {
				return "", errors.New(vfs.Reason(err))
			}
			return content, nil
		},
		BurnInterrupted: func() { h.count(func(stats *Stats) { stats.InterruptedBurns++ }) },
		Machine:         &resetter{kernel: k, process: ctx},
		Unprivileged:    p.User != vfs.Root,
		VirtualMachine:  h.spec.VirtualMachine,
	})
}

// spend counts an operation of a tool, and takes its time.
func (h *Host) spend(ctx context.Context, p *shell.Process, operation nvconfig.Operation, c *card) error {
	if outOfBand(ctx) {
		return nil
	}
	switch operation {
	case nvconfig.NamedQuery:
		h.count(func(stats *Stats) { stats.NamedQueries++ })
		shell.Sleep(ctx, h.delays.Load().NamedQuery)
	case nvconfig.FullQuery:
		h.count(func(stats *Stats) { stats.FullQueries++ })
		shell.Sleep(ctx, h.delays.Load().FullQuery)
	case nvconfig.Set:
		h.count(func(stats *Stats) { stats.FirmwareWrites++ })
		h.log("firmware write: %s", strings.Join(p.Args, " "))
		shell.Sleep(ctx, h.delays.Load().Set)
	case nvconfig.Burn:
		h.count(func(stats *Stats) { stats.Burns++ })
		h.log("firmware burn: %s", strings.Join(p.Args, " "))
		h.happen(EventBurn, c.buses[0].address())
		shell.Sleep(ctx, h.delays.Load().Burn)
	case nvconfig.Reset:
		shell.Sleep(ctx, h.delays.Load().Reset)
	}
	return ctx.Err()
}

// findDevice resolves the argument of -d.
func (k *kernel) findDevice(device string) (*function, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	var minor int
	_, _ = fmt.Sscanf(k.host.spec.ToolVersion, "4.%d", &minor)
	address := canonical(strings.TrimPrefix(device, "pciconf-"))
	byRDMA, byFwctl := strings.HasPrefix(device, "mlx5_"), namesFwctl(device) && minor >= fwctlSince
	if address == "" && !byRDMA && !byFwctl {
		return nil, nvconfig.ErrDeviceName
	}
	if byFwctl && (!path.IsAbs(device) || k.host.spec.Tool == "mstconfig" && minor < fwctlPathSince) {
		device = "/dev/fwctl/" + device
	}
	for _, f := range k.functions() {
		if !f.resetting && f.at.address() == address ||
			f.bound && byRDMA && device == f.driver.RDMA[0].Name ||
			f.bound && k.host.spec.Fwctl && device == fmt.Sprintf("/dev/fwctl/fwctl%d", f.index) {
			return f, nil
		}
	}
	return nil, nvconfig.ErrNoDevice
}
