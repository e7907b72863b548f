package rollout

import (
	"context"

	"terraform.local/fabric/connectx/internal/diagnose/linkstatus"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/rollout/drain"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// Connection runs scripts on a host, and can be dropped while the host reboots.
type Connection interface {
	ssh.Runner
	Disconnect()
}

// Node is a host, with what the run provides for working on it. A run has one Node for each host.
type Node struct {
	Connection

	Name string
	// Offline marks a host that the operator has written off. It is never dialled.
	Offline  bool
	Local    LocalMarks
	Snapshot Snapshot
	Changes  Changes

	// Stage writes the settings that had to wait for a step.
	Stage func(context.Context, firmware.Card, firmware.Values, func(firmware.Rows) error) (firmware.Outcome, error)
	// BeforeRestart is called just before each reset, reboot and power cycle.
	BeforeRestart func(context.Context, Goal)
	// CheckNotBastion fails if other hosts are reached through this one.
	CheckNotBastion func(context.Context) error
	// Power finds the host's BMC, and changes nothing.
	Power func(context.Context) (Power, error)
	// NewScheduler connects a drain to the host that its tools run on.
	NewScheduler func(spec drain.Spec, group string) drain.Scheduler
	// FarEnd reads a switch by its LLDP name, to explain a link that fails verification.
	FarEnd func(ctx context.Context, systemName string) linkstatus.Switch
}

// Snapshot is the run's first read of a node, which the run's own writes never update.
type Snapshot interface {
	Source
	Progress(ctx context.Context) (Progress, error)
	// PeekProgress never dials. It is empty if the node has not been read.
	PeekProgress() Progress
	AllRows(ctx context.Context, card firmware.Card) (firmware.Rows, error)
	// Staged is what each function would load at the next boot, as "running -> stored" by parameter.
	Staged(ctx context.Context) (map[pci.Address]map[string]string, error)
	// StagedSince reads the cards again, and gives what others have staged after the snapshot.
	StagedSince(ctx context.Context, host *inventory.Host) (map[pci.Address]map[string]string, error)
}

// Changes is what the run does to a node outside its activation.
type Changes interface {
	// Exclude waits for the changes that have begun, and holds back later ones until release.
	Exclude(ctx context.Context) (release func(), err error)
	// Touched reports that the run has changed the port, or a switch that it may lead to.
	Touched(port pci.Address) bool
	TouchedAny() bool
}

// Progress is what earlier activations have left on a node.
type Progress struct {
	// Record is nil unless one is unfinished.
	Record *Record
	// RecordErr fails the node's activation, and nothing else that reads the node.
	RecordErr error
	Note      WaitNote
	// Status is zero if no activation has reported one in this boot.
	Status Status
}

// ProgressScript reports what ProgressIn reads.
var ProgressScript = recordScript + waitNoteScript + statusScript

// ProgressIn reads the result of a script that ran ProgressScript.
func ProgressIn(result ssh.Result) Progress {
	record, err := recordIn(result)
	return Progress{Record: record, RecordErr: err, Note: waitNoteIn(result), Status: statusIn(result)}
}

// Piggyback runs a script that only reads before each one that it is given, which saves a command.
type Piggyback struct {
	Runner ssh.Runner
	Script string
	// Result is that of the last command.
	Result ssh.Result
}

// Run implements ssh.Runner.
func (p *Piggyback) Run(ctx context.Context, script ssh.Script) (_ ssh.Result, err error) {
	script.Body = p.Script + script.Body
	p.Result, err = p.Runner.Run(ctx, script)
	return p.Result, err
}
