package fleet

import (
	"context"
	"sync/atomic"

	"terraform.local/fabric/connectx/internal/base/backupdir"
	"terraform.local/fabric/connectx/internal/base/ctxsync"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// Host is one machine in this run. It runs scripts; each of its parts has one other job.
type Host struct {
	Name string

	Snapshot *Snapshot
	Devices  *Devices
	Claims   *Claims
	Firmware *FirmwareWriter
	Marks    *Marks
	Machine  *Machine
	Reach    *Reach
	Failure  *Failure
	Changes  *Changes
	// Node is the host as Fleet.Roll takes it.
	Node *rollout.Node

	fleet      *Fleet
	config     HostConfig
	connection *ssh.Host
	written    atomic.Bool
	power      ctxsync.Once[rollout.Power]
}

func newHost(f *Fleet, key hostKey, config HostConfig) *Host {
	h := &Host{Name: key.name, fleet: f, config: config, connection: f.pool.Host(key.name, key.endpoint, config.SSH)}
	h.Snapshot = &Snapshot{host: h}
	h.Snapshot.shared.Store(newMachineState(nil))
	h.Claims = &Claims{host: h, declared: map[network.ID]declaration{}, burns: map[pci.Address]string{}}
	h.Firmware = &FirmwareWriter{host: h, uploaded: map[string][]*firmware.Binary{}, burnEnded: map[pci.Address]bool{}}
	h.Failure = &Failure{host: h, reported: make(chan struct{})}
	h.Changes = &Changes{host: h}
	h.Devices, h.Marks, h.Machine, h.Reach = &Devices{host: h}, &Marks{host: h}, &Machine{host: h}, &Reach{host: h}
	h.Node = h.newNode()
	return h
}

// Run implements ssh.Runner.
func (h *Host) Run(ctx context.Context, script ssh.Script) (ssh.Result, error) {
	if err := h.Reach.knownDown(); err != nil {
		return ssh.Result{}, err
	}
	if script.Writes {
		h.written.Store(true)
	}
	return h.Machine.run(ctx, script)
}

// Disconnect makes the next Run connect afresh.
func (h *Host) Disconnect() { h.connection.Disconnect() }

// InventoryNow includes what this run has changed.
func (h *Host) InventoryNow(ctx context.Context) (*inventory.Host, error) {
	if h.written.Load() || h.Rebooted() {
		return inventory.Read(ctx, h)
	}
	return h.Snapshot.Inventory(ctx)
}

// Rebooted reports whether this run has rebooted the host, under any of its names.
func (h *Host) Rebooted() bool { return h.Snapshot.machine().rebooted.Load() }

// OffHost is the host's directory on the machine that runs Terraform.
func (h *Host) OffHost() backupdir.Dir { return h.fleet.OffHost(h.Name) }

// OffHost is a directory on the machine that runs Terraform.
func (f *Fleet) OffHost(name string) backupdir.Dir {
	return backupdir.Dir{Root: f.config.BackupDir, Host: name}
}
