package fleet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"terraform.local/fabric/connectx/internal/base/ctxsync"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/host/owner"
	"terraform.local/fabric/connectx/internal/host/workload"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// Snapshot is this run's first read of a host, each part made when it is first asked for.
//
// Terraform plans each resource again during apply and demands the same answer, so
// the run's own writes never update the snapshot. A write observes the host afresh.
type Snapshot struct {
	// Digests has, as keys, the digests that this run's refreshes have made of the snapshot.
	Digests sync.Map

	host *Host

	first  ctxsync.Once[firstRead]
	work   ctxsync.Once[workload.Snapshot]
	shared atomic.Pointer[machineState]

	// networkLock guards the next two.
	networkLock ctxsync.Mutex
	network     *network.State
	networkErr  error
}

// firstRead is what the first command on a host reads.
type firstRead struct {
	inventory *inventory.Host
	progress  rollout.Progress
	marks     map[owner.Key]owner.Mark
}

func (s *Snapshot) read(ctx context.Context) (firstRead, error) {
	return s.first.Do(ctx, func() (firstRead, error) {
		defer s.host.fleet.firstReads.begin()()
		host := &rollout.Piggyback{Runner: s.host, Script: owner.ReadScript + rollout.ProgressScript}
		observed, err := inventory.Read(ctx, host)
		read := firstRead{observed, rollout.ProgressIn(host.Result), owner.MarksIn(host.Result)}
		if err != nil {
			return read, firstReadError{err, s.host}
		}
		s.host.Machine.boot.Store(&boot{observed.Machine.ID(), observed.BootID})
		key := machineKey{observed.BootID, observed.Unprivileged}
		s.shared.Store(s.host.fleet.machines.Do(context.Background(), key, func() *machineState { return newMachineState(read.marks) }))
		return read, nil
	})
}

// Inventory is the first read of the host's adapters.
func (s *Snapshot) Inventory(ctx context.Context) (*inventory.Host, error) {
	read, err := s.read(ctx)
	return read.inventory, err
}

// Progress is what earlier activations had left on the host.
func (s *Snapshot) Progress(ctx context.Context) (rollout.Progress, error) {
	read, err := s.read(ctx)
	return read.progress, err
}

// PeekProgress is Progress if the host has been read, and never dials.
func (s *Snapshot) PeekProgress() rollout.Progress {
	read, _ := s.first.Peek()
	return read.progress
}

// thisBoot is the first read, unless this run has rebooted the host: device nodes are numbered anew at each boot.
func (s *Snapshot) thisBoot(ctx context.Context) (*inventory.Host, error) {
	if s.host.Rebooted() {
		return s.host.InventoryNow(ctx)
	}
	return s.Inventory(ctx)
}

// Network is the first read of all the host's ConnectX ports, and of the given devices.
func (s *Snapshot) Network(ctx context.Context, devices ...network.Device) (*network.State, error) {
	s.host.fleet.readNetworksAhead(ctx)
	observed, err := s.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	devices = slices.Clone(devices)
	for _, function := range observed.Functions() {
		if !function.Chip.NVSwitchManagement {
			devices = append(devices, network.ByPCI(function.Address))
		}
	}

	unlock, err := s.networkLock.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if s.network != nil {
		if devices = slices.DeleteFunc(devices, s.network.Has); len(devices) == 0 {
			return s.machine().firstNetwork(s.network), nil
		}
	}
	if s.networkErr != nil {
		return nil, s.networkErr
	}
	more, err := network.Observe(ctx, s.host, devices)
	if err != nil {
		s.networkErr = worthCaching(ctx, err)
		return nil, err
	}
	for _, device := range devices {
		// This run's activation has created the function. Hide it, so that the plan during apply repeats the first.
		if _, err := observed.Function(device.PCI); err != nil && !device.Named() && s.host.Rebooted() {
			more = more.AsAbsent(device)
		}
	}
	s.network = s.network.Merge(more)
	return s.machine().firstNetwork(s.network), nil
}

// Workload is the first read of the host's work, for a plan's warnings. A refusal reads the host afresh.
func (s *Snapshot) Workload(ctx context.Context) workload.Snapshot {
	// A host that has never answered is dead, not busy.
	if _, err := s.Inventory(ctx); errors.Is(err, ssh.ErrUnreachable) {
		return workload.Snapshot{}
	}
	found, _ := s.work.Do(ctx, func() (workload.Snapshot, error) { return workload.Read(ctx, s.host), nil })
	return found
}

// LinkScope is what a live change to an interface disturbs. That is the whole host if it cannot be read.
func (s *Snapshot) LinkScope(ctx context.Context, id network.ID) workload.Scope {
	state, err := s.Network(ctx, id.Device)
	if err != nil {
		return workload.Scope{WholeHost: true}
	}
	// Network has read the inventory.
	observed, _ := s.Inventory(ctx)
	return workload.Ports(observed, state.Status(id).Functions)
}

// Flash is the first read of a chip's firmware.
func (s *Snapshot) Flash(ctx context.Context, host ssh.Runner, card firmware.Card) (firmware.Flash, error) {
	return s.host.chip(card.Chip).flash.Do(ctx, func() (firmware.Flash, error) { return card.Flash(ctx, host) })
}

// worthCaching gives a connection's failure, which each of the host's resources would otherwise wait for again, and nil for any other.
func worthCaching(ctx context.Context, err error) error {
	if ctx.Err() == nil && (errors.Is(err, ssh.ErrUnreachable) || errors.Is(err, ssh.ErrInterrupted)) {
		return err
	}
	return nil
}
