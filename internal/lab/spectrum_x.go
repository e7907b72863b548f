package lab

import (
	"context"
	"path"
	"slices"
	"sync"

	"terraform.local/fabric/connectx/internal/lab/nic/nvconfig"
	"terraform.local/fabric/connectx/internal/lab/os/shell"
	"terraform.local/fabric/connectx/internal/lab/os/vfs"
)

const spectrumXDaemon = "/opt/mellanox/doca/tools/doca_spcx_cc"

// runtimeState is what a boot's functions hold until a reset, which replaces them, or a reload of the driver.
type runtimeState struct {
	mu        sync.Mutex
	registers map[*function]*nvconfig.Registers
	writes    int
	// killDaemons ends the daemons that have started.
	killDaemons []context.CancelFunc
}

func (k *kernel) registersOf(f *function) *nvconfig.Registers {
	state := &k.runtime
	state.mu.Lock()
	defer state.mu.Unlock()
	if state.registers == nil {
		state.registers = map[*function]*nvconfig.Registers{}
	}
	if state.registers[f] == nil {
		r := nvconfig.NewRegisters()
		r.LinkDown = func() { k.net.Retrain(f.at.address()) }
		r.Wrote = func() {
			state.mu.Lock()
			defer state.mu.Unlock()
			state.writes++
		}
		state.registers[f] = r
	}
	return state.registers[f]
}

// forgetRegisters leaves the daemons running without their devices, which is the worst that a real one could do.
func (k *kernel) forgetRegisters() {
	k.runtime.mu.Lock()
	defer k.runtime.mu.Unlock()
	clear(k.runtime.registers)
}

// RegisterWrites counts the writes of mlxreg and mstreg in this boot.
func (h *Host) RegisterWrites() int {
	state := &h.kernel.Load().runtime
	state.mu.Lock()
	defer state.mu.Unlock()
	return state.writes
}

// InterPacketGap is the gap that a function's link has loaded. It is 0 if there is no such function, or its port is held down.
func (h *Host) InterPacketGap(address string) int {
	k := h.kernel.Load()
	f, err := k.findDevice(address)
	if err != nil {
		return 0
	}
	return k.registersOf(f).LoadedGap()
}

// CrashSpectrumXDaemons makes every doca_spcx_cc fail.
func (h *Host) CrashSpectrumXDaemons() {
	state := &h.kernel.Load().runtime
	state.mu.Lock()
	defer state.mu.Unlock()
	for _, kill := range state.killDaemons {
		kill()
	}
	state.killDaemons = nil
}

func (h *Host) installSpectrumXDaemon() error {
	if !h.spec.SpectrumXDaemon {
		return nil
	}
	if err := h.system.FS.AsRoot().MkdirAll(path.Dir(spectrumXDaemon), 0o755); err != nil {
		return err
	}
	return h.system.Install(spectrumXDaemon, h.runSpectrumXDaemon)
}

// runSpectrumXDaemon stands in for doca_spcx_cc, whose source is closed. It holds slot 0 of a function until it is killed. Its messages are the lab's.
func (h *Host) runSpectrumXDaemon(ctx context.Context, p *shell.Process) int {
	if len(p.Args) != 3 || !slices.Contains([]string{"-d", "--device"}, p.Args[1]) {
		return p.Fail(1, "the lab models only --device NAME")
	}
	k := h.kernel.Load()
	at := slices.IndexFunc(k.functions(), func(f *function) bool {
		_, err := p.Files().Stat("/sys/bus/pci/devices/" + f.at.address() + "/infiniband/" + p.Args[2])
		return err == nil
	})
	if at < 0 || p.User != vfs.Root {
		return p.Fail(1, "cannot open the RDMA device %s", p.Args[2])
	}
	f := k.functions()[at]
	if programmable, _ := f.card.chip.Value(f.number, "USER_PROGRAMMABLE_CC"); programmable.Current == 0 {
		return p.Fail(1, "%s runs without USER_PROGRAMMABLE_CC", p.Args[2])
	}
	unload, loaded := k.registersOf(f).LoadProgram()
	if !loaded {
		return p.Fail(1, "another process controls the congestion of %s", p.Args[2])
	}
	defer unload()
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	k.runtime.mu.Lock()
	k.runtime.killDaemons = append(k.runtime.killDaemons, kill)
	k.runtime.mu.Unlock()
	<-ctx.Done()
	return shell.ExitKilled
}
