package pool

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/host/owner"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/run/advice"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// Apply does what a Plan of this Pool has listed, and updates p.Memory, also when nodes fail.
// The Outcome says what became of each node that had work. An error means that nothing was begun.
func (p *Pool) Apply(ctx context.Context, reviewed Forecast) (rollout.Outcome, error) {
	if p.Fleet.ReadOnly() && slices.ContainsFunc(reviewed.nodes, func(n *node) bool { return n.hasWork() && (n.restores || !n.leaves) }) {
		return rollout.Outcome{}, ssh.ErrReadOnly
	}
	p.Memory.Token = cmp.Or(p.Memory.Token, owner.NewToken())
	var tasks []rollout.Task
	var leaving []*node
	for _, n := range reviewed.nodes {
		n.warnings = nil
		switch n.releaseFarEnds(); {
		case n.leaves && n.hasWork():
			leaving = append(leaving, n)
		case !n.leaves && (n.skip != nil || n.hasWork()):
			tasks = append(tasks, n.task())
		}
	}
	_ = atOnce(leaving, func(n *node) error {
		n.err = n.restore(ctx)
		return nil
	})
	outcome := rollout.Outcome{Done: map[string]rollout.Result{}, Failed: map[string]error{}, Untouched: map[string]error{}}
	rolled := p.Fleet.Roll.ApplyAll(ctx, reviewed.schedule, tasks)
	maps.Copy(outcome.Done, rolled.Done)
	maps.Copy(outcome.Failed, rolled.Failed)
	maps.Copy(outcome.Untouched, rolled.Untouched)
	for _, n := range leaving {
		if n.err != nil {
			outcome.Failed[n.name] = n.err
		} else {
			outcome.Done[n.name] = rollout.Result{}
		}
	}
	p.Memory = Memory{Token: p.Memory.Token}
	for _, n := range reviewed.nodes {
		p.Memory.keep(n.name, n.memoryAfter(ctx, outcome))
		n.warnOfHold(outcome)
		p.Warnings = append(p.Warnings, n.warnings...)
	}
	return outcome, nil
}

// warnOfHold goes by the plan for a node that was not disturbed, since the scheduler was not asked again.
func (n *node) warnOfHold(outcome rollout.Outcome) {
	if result, done := outcome.Done[n.name]; done && n.forecast.Impact == impact.None {
		advice.Hold(n.warn, cmp.Or(result.Hold, n.forecast.Hold))
	} else {
		advice.Hold(n.warn, result.Hold)
	}
}

func (n *node) task() rollout.Task {
	return rollout.Task{
		Node: n.host.Node, History: n.memory.History, Skipped: n.skip != nil, HeldBack: n.skip != nil && n.skip.Cause == causeHeldBack,
		Job: rollout.Job{
			Spec: n.jobSpec(), Reviewed: n.forecast.Plan, Timeout: n.spec.Rollout.Timeout, Write: n.write,
			Unfinished: n.forecast.Unfinished || n.forecast.Marked,
		},
	}
}

func (n *node) memoryAfter(ctx context.Context, outcome rollout.Outcome) nodeMemory {
	result, done := outcome.Done[n.name]
	failed := outcome.Failed[n.name] != nil
	switch {
	case n.skip != nil, n.leaves && failed, outcome.Untouched[n.name] != nil:
	case n.leaves:
		return nodeMemory{}
	case failed:
		n.memory.History = n.memory.History.AfterFailure()
	default:
		n.remember(ctx)
		n.settle()
		if done {
			n.memory.History, n.memory.BootID = result.History, cmp.Or(result.BootID, n.memory.BootID)
		}
	}
	n.memory.Observed, n.memory.Skipped = "", ""
	return n.memory
}

// remember comes before the first write. It adds what the node is about to get, and forgets nothing that may still be on it.
func (n *node) remember(ctx context.Context) {
	n.memory.MachineID, n.memory.BootID = n.host.Machine.ID(), n.inventory.BootID
	n.memory.Functions = map[pci.Address]functionMemory{}
	n.readNotes(ctx)
	for _, f := range n.functions {
		n.recordOriginals(ctx, f)
		n.memory.Functions[f.address] = f.remembered
	}
	n.memory.LiveOnly = n.liveOnly()
	for _, each := range n.removals {
		if each.have.Persistence == network.NoPersistence {
			n.memory.LiveOnly = append(n.memory.LiveOnly, each.have.Encode())
		}
	}
	for _, end := range n.farEnds {
		n.memory.FarEnds[end.String()] = farEndMemory{end.near.name, end.device.LedgerName(), end.applied.With(end.values)}
	}
}

// settle forgets what a successful apply has taken off.
func (n *node) settle() {
	n.memory.Imported, n.memory.LiveOnly = false, n.liveOnly()
	for _, f := range n.functions {
		if n.memory.Functions[f.address] = f.settled(); len(f.settled().Originals) == 0 {
			delete(n.memory.Functions, f.address)
		}
	}
	for _, end := range n.farEnds {
		n.memory.FarEnds[end.String()] = farEndMemory{end.near.name, end.device.LedgerName(), fabric.Applied{}.With(end.values)}
	}
}

func (n *node) liveOnly() (encoded []string) {
	for _, want := range n.interfaces {
		if want.Persistence == network.NoPersistence {
			encoded = append(encoded, want.Encode())
		}
	}
	return encoded
}
