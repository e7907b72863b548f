package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/owner"
	"terraform.local/fabric/connectx/internal/run/advice"
	"terraform.local/fabric/connectx/internal/run/cards"
	"terraform.local/fabric/connectx/internal/run/fleet"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// PlanDestroy is Plan for a pool that every node leaves.
func (p *Pool) PlanDestroy(ctx context.Context, applied Spec) (Forecast, error) {
	applied.Nodes, applied.Rollout.Only = nil, nil
	f, err := p.Plan(ctx, applied)
	// A destroy drops the whole state, so only its restores are work.
	maps.DeleteFunc(f.Nodes, func(_ string, node NodeForecast) bool { return !node.Restores })
	// Unlike a node that leaves, a destroyed pool has no later plan to take a skipped node up.
	if names := sortedNames(f.Skipped); err == nil && len(names) > 0 {
		err = fmt.Errorf("%s cannot be restored. %s: %w\n\nRepair what is wrong. To go on without a node, set offline = true for it in the provider's hosts",
			hostrange.Compress(names), names[0], f.Skipped[names[0]].Err)
	}
	return f, err
}

// Destroy does what PlanDestroy listed. Fingerprint is that Forecast's, or empty if the destroy could not be planned.
func (p *Pool) Destroy(ctx context.Context, applied Spec, fingerprint string) error {
	f, err := p.PlanDestroy(ctx, applied)
	if err != nil {
		return err
	}
	if now := f.Fingerprint(); fingerprint != "" && now != "" && now != fingerprint {
		return errors.New("the nodes have changed since the destroy was planned. Nothing was written; plan again")
	}
	outcome, err := p.Apply(ctx, f)
	for _, name := range sortedNames(outcome.Failed) {
		err = errors.Join(err, fmt.Errorf("%s: %w", name, outcome.Failed[name]))
	}
	return err
}

// LeftAsItIs is the only change of a node that leaves and is not restored. Listing it also brings about the apply that forgets the node.
func LeftAsItIs() Change { return Change{Setting: "node", From: "in the pool", To: "left as it is"} }

// planLeaving contacts the node only to restore it. One that is marked offline is forgotten as it is.
func (n *node) planLeaving(ctx context.Context) {
	if n.host.Node.MayBeUnfinished(n.memory.History) {
		n.warn("leaves the pool unfinished", "Its last change failed or was stopped. If it is still drained, resume it yourself.")
	}
	switch {
	case !n.memory.joined():
		// A failed update keeps the old nodes in the state, so this may be the old name of a node that stays.
	case !n.spec.RestoreOnLeave, !n.memory.applied():
		n.list(LeftAsItIs())
	case n.host.Reach.Offline():
		n.warn("is not restored", "It is marked offline, so it keeps what it has, and its original values are forgotten.")
		n.list(LeftAsItIs())
	default:
		n.restores = true
		n.run(ctx, n.reach, n.requireRoot, n.readDevices, n.planRemovals, n.planRestores)
	}
}

func (n *node) planRestores(ctx context.Context) error {
	for _, address := range slices.SortedFunc(maps.Keys(n.memory.Functions), pci.Address.Compare) {
		present, err := n.inventory.Function(address)
		if err != nil {
			continue
		}
		f := &function{address: address, name: n.portName(address), remembered: n.memory.Functions[address]}
		if !n.ownsAll(ctx, f.remembered.things(present.Chip)) {
			n.warn("keeps settings that the pool no longer owns", f.name+" does not have the pool's owner mark, so its original values are not restored.")
			continue
		}
		if err := n.planRestore(ctx, f); err != nil {
			return n.refuse(f.name, err)
		}
		n.functions = append(n.functions, f)
	}
	n.list(Change{Setting: ownerSetting, From: thisPool, To: "none"})
	return nil
}

func (n *node) planRestore(ctx context.Context, f *function) (err error) {
	if f.Settings, err = cards.ReadSettings(ctx, n.host, f.address, n.spec.OptIns, f.remembered.Originals); err != nil {
		return err
	}
	restored, err := f.ToRestoreAll(ctx, n.knownOriginals(f))
	if err != nil {
		return err
	}
	f.reverts = f.Rows.Visible(restored)
	f.writes, f.assessment = firmware.Differing(f.reverts, f.Rows.Stored(f.reverts)), cards.AssessRestore(f.reverts, f.Rows)
	if len(f.writes) == 0 {
		return nil
	}
	for _, thing := range f.remembered.things(f.Card.Chip) {
		if err := n.claimToDestroy(ctx, thing.Name); err != nil {
			return err
		}
	}
	n.listAll(f.name, cards.DescribeWrites(f.Rows, f.writes))
	advice.Risks(n.warn, "Each card", nil, f.reverts, f.writes)
	// This is what the node's next boot will do. The restore itself takes no step.
	n.forecast.Impact = max(n.forecast.Impact, f.assessment.Impact)
	return n.pool.Fleet.PermitOn(f.Card.Function, f.assessment.Impact, n.spec.OptIns)
}

// restore removes the pool's boot files and stages the original values. It changes nothing that runs.
func (n *node) restore(ctx context.Context) error {
	if !n.restores {
		return nil
	}
	release, err := n.host.Changes.Share(ctx, n.memory.MachineID)
	if err != nil {
		return err
	}
	defer release()
	if err := n.removeInterfaces(ctx, n.host); err != nil {
		return err
	}
	// A chip's first function comes last, since its layout may take the others away.
	for _, f := range slices.Backward(n.functions) {
		if err := n.restoreFunction(ctx, f); err != nil && !errors.Is(err, owner.ErrTaken) {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	for _, chip := range n.inventory.Chips {
		_ = n.disown(ctx, fleet.ImageThing(chip), writeNothing)
	}
	return nil
}

func (n *node) restoreFunction(ctx context.Context, f *function) error {
	write := func(guarded ssh.Runner) error {
		_, err := n.host.Firmware.StageGuarded(ctx, guarded, f.Card, f.reverts, func(rows firmware.Rows) error {
			return cmp.Or(f.CheckAsFirstRead(rows, f.reverts), n.pool.Fleet.PermitOn(f.Card.Function, cards.AssessRestore(f.reverts, rows).Impact, n.spec.OptIns))
		})
		return err
	}
	if len(f.writes) == 0 {
		write = writeNothing
	}
	for _, thing := range f.remembered.things(f.Card.Chip) {
		if err := n.disown(ctx, thing, write); err != nil {
			return err
		}
		write = writeNothing
	}
	return nil
}

func (n *node) disown(ctx context.Context, thing fleet.Thing, write func(guarded ssh.Runner) error) error {
	return n.host.Marks.Disown(ctx, thing.Key, n.pool.Memory.Token, write)
}

func writeNothing(ssh.Runner) error { return nil }
