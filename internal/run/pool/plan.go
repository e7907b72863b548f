package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/run/advice"
)

// Plan works out what an apply would do, also to the nodes that have left the Spec. It changes nothing,
// and gives the same answer throughout a run. A fault of the configuration or a guard's refusal is a *SpecError.
func (p *Pool) Plan(ctx context.Context, spec Spec) (Forecast, error) {
	used := firstUses{}
	if err := spec.check(used); err != nil {
		return Forecast{}, err
	}
	var f Forecast
	parts := advice.LoadParts(func(summary, detail string) {
		f.Warnings = append(f.Warnings, Warning{Summary: summary, Detail: detail})
	})
	f.nodes = p.listNodes(ctx, &spec)
	_ = atOnce(f.nodes, func(n *node) error {
		if n.parts = parts; n.leaves {
			n.planLeaving(ctx)
		} else {
			p.Fleet.Reading(func() { n.plan(ctx) })
		}
		return nil
	})
	if err := cmp.Or(context.Cause(ctx), firstRefusal(f.nodes), checkSomeAnswer(f.nodes)); err != nil {
		return Forecast{}, err
	}
	if err := p.claimUses(spec.Name, used); err != nil {
		return Forecast{}, err
	}
	if err := p.order(ctx, spec, &f); err != nil {
		return Forecast{}, err
	}
	f.collect()
	return f, nil
}

func (n *node) plan(ctx context.Context) {
	switch n.run(ctx, n.reachAsRefreshed); {
	case n.skip != nil, n.err != nil:
	case n.inventory.Unprivileged:
		n.planAsUser(ctx)
	default:
		n.run(ctx,
			n.guardRails, n.readDevices, n.checkAsRefreshed, n.claimHost,
			n.planSettings, n.planImages, n.planInterfaces, n.planRemovals, n.planFarEnds, n.planSteps, n.advise,
		)
	}
}

// listNodes gives the Spec's nodes, and then those that have left it. A node under a new name takes over the old one's memory.
func (p *Pool) listNodes(ctx context.Context, spec *Spec) []*node {
	var staying, leaving []*node
	for _, name := range sortedNames(spec.Nodes) {
		staying = append(staying, p.newNode(spec, name))
	}
	for _, name := range sortedNames(p.Memory.Nodes) {
		if n := p.newNode(spec, name); n.leaves {
			leaving = append(leaving, n)
		}
	}
	if !slices.ContainsFunc(leaving, func(n *node) bool { return n.memory.applied() }) {
		return append(staying, leaving...)
	}
	added := slices.DeleteFunc(slices.Clone(staying), func(n *node) bool { return n.memory.applied() })
	_ = atOnce(added, func(n *node) error {
		_, err := n.host.Snapshot.Inventory(ctx)
		return err
	})
	for _, n := range added {
		i := slices.IndexFunc(leaving, func(old *node) bool {
			return old.memory.applied() && n.host.Machine.ID() == old.memory.MachineID && n.host.Machine.Same(ctx, old.host, old.memory.MachineID)
		})
		if i >= 0 {
			n.memory = leaving[i].memory
			n.memory.FirstName, n.memory.Observed, n.memory.Skipped = cmp.Or(n.memory.FirstName, leaving[i].name), "", ""
			leaving = slices.Delete(leaving, i, i+1)
		}
	}
	return append(staying, leaving...)
}

// firstRefusal gives one node's error, and names the others that have one: most have the same.
func firstRefusal(nodes []*node) error {
	var first error
	var others []string
	for _, n := range nodes {
		if n.err != nil && first != nil {
			others = append(others, n.name)
		}
		first = cmp.Or(first, n.err)
	}
	if fault, is := errors.AsType[*SpecError](first); is && len(others) > 0 {
		fault.Err = fmt.Errorf("%w\n\nThe plan also fails for %s", fault.Err, hostrange.Compress(others))
	}
	return first
}

// checkSomeAnswer tells a fault of the connection or the configuration, which hits every node, from broken nodes.
func checkSomeAnswer(nodes []*node) error {
	tried := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.leaves || n.heldBack() })
	if len(tried) == 0 || slices.ContainsFunc(tried, func(n *node) bool { return n.skip == nil || n.checkedAsUser() }) {
		return nil
	}
	var names []string
	for _, n := range tried {
		names = append(names, n.name)
	}
	return fmt.Errorf("no node answers or can be worked on (%s). %s: %w", hostrange.Compress(names), tried[0].name, tried[0].skip.Err)
}

func (s Spec) schedule() rollout.Schedule {
	return rollout.Schedule{MaxUnavailable: s.Rollout.MaxUnavailable, Canary: s.Rollout.Canary, MaxFailures: s.Rollout.MaxFailures}
}

// order asks the engine for the waves. Skipped nodes take part, since an unfinished one holds a slot.
func (p *Pool) order(ctx context.Context, spec Spec, f *Forecast) error {
	var entries []rollout.Entry
	for _, n := range f.nodes {
		if !n.leaves {
			entries = append(entries, rollout.Entry{Node: n.host.Node, Spec: n.jobSpec(), Forecast: n.forecast, History: n.memory.History, Skipped: n.skip != nil})
		}
	}
	ordering, err := p.Fleet.Roll.Order(ctx, spec.schedule(), entries)
	f.Waves, f.schedule = ordering.Waves, ordering.Schedule
	for _, name := range sortedNames(ordering.HeldUp) {
		f.Warnings = append(f.Warnings, Warning{name, "will not get a turn", ordering.HeldUp[name].Error()})
	}
	for _, name := range ordering.DrainedOutside {
		f.Warnings = append(f.Warnings, Warning{name, "is not in the pool, but takes a slot of max_unavailable",
			"The scheduler has it drained with this provider's mark. If that leaves its group no slot, apply waits, and then fails. " +
				"Let the apply that drained it finish, resume it yourself, or write it off with offline = true in the provider's hosts."})
	}
	return err
}
