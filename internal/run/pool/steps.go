package pool

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/rollout/verify"
	"terraform.local/fabric/connectx/internal/run/advice"
)

// rollSpec is the engine's Spec without a goal.
func (n *node) rollSpec() rollout.Spec {
	methods := n.spec.Rollout.Methods
	if methods == nil {
		methods = []string{rollout.StepReboot}
	}
	return rollout.Spec{
		Methods: methods, Group: n.spec.Nodes[n.name].Group, Drain: n.spec.Drain, ProceedWhenBusy: n.spec.ProceedWhenBusy,
		WritesInSlot: true, AtLeast: n.atLeast,
	}
}

// jobSpec is what planSteps has settled on. A skipped node has only its group and its drain.
func (n *node) jobSpec() rollout.Spec {
	if n.skip != nil {
		return n.rollSpec()
	}
	return n.roll
}

func (n *node) goal() rollout.Goal {
	goal := rollout.Goal{Firmware: map[pci.Address]firmware.Values{}, Images: map[pci.Address]map[string]string{}}
	for _, f := range n.functions {
		if values := f.toRun(); len(values) > 0 {
			goal.Firmware[f.address] = values
		}
	}
	for _, each := range n.images {
		goal.Images[each.Function.Chip.Address()] = map[string]string{rollout.AnyPSID: each.version}
	}
	for _, want := range n.interfaces {
		goal.Interfaces = append(goal.Interfaces, rollout.Target{Host: n.name, Interface: &want, Deferred: true})
	}
	return goal
}

// verifySpec checks the rails. Without a verify of the user's, a rail that had a link must keep it.
func (n *node) verifySpec(withPeers bool) *verify.Spec {
	spec := *cmp.Or(n.spec.Verify, &verify.Spec{KeepLinks: true})
	spec.Parts = n.parts
	if !spec.KeepLinks && !spec.LinkUp && spec.MinSpeedGbps == 0 && !spec.PingGateway && len(spec.Peers) == 0 {
		return nil // The user has turned every check off.
	}
	if spec.Ports == nil {
		spec.Ports = []pci.Address{}
		for _, p := range n.ports {
			spec.Ports = append(spec.Ports, p.address)
		}
	}
	if spec.PingGateway && !slices.ContainsFunc(n.ports, func(p *port) bool { return p.linkType == inventory.Ethernet }) {
		// Only RoCE rails have gateways, so a node that is not converted has none to ping.
		spec.PingGateway, spec.LinkUp = false, true
	}
	if withPeers {
		given := spec.Peers
		spec.Peers = n.expectedPeers()
		maps.Copy(spec.Peers, given)
	}
	return &spec
}

// planSteps asks the engine what it takes to run the goal.
func (n *node) planSteps(ctx context.Context) error {
	if !n.memory.applied() && len(n.changes) == 0 {
		// Only an apply can leave the pool's marks, and record the machine.
		n.list(Change{Setting: ownerSetting, From: "none", To: thisPool})
	}
	n.roll = n.rollSpec()
	n.roll.Goal = n.goal()
	prior := rollout.Prior{History: n.memory.History, New: !n.memory.applied(), Unchanged: len(n.changes) == 0}
	planWith := func(peers bool) (err error) {
		n.roll.Verify = n.verifySpec(peers)
		n.forecast, err = n.pool.Fleet.Roll.Plan(ctx, n.host.Node, n.roll, prior)
		return err
	}
	err := planWith(true)
	if refused, is := errors.AsType[rollout.SpecError](err); is && refused.Setting == "verify" && len(n.expectedPeers()) > 0 {
		// The user has not asked for LLDP, so a host without it can still be changed.
		if err = planWith(false); err == nil {
			n.warn("will not have its cabling checked", "Without LLDP, apply cannot tell whether its rails lead to their switch_ports: "+refused.Error())
		}
	}
	if err != nil {
		return err
	}
	if n.forecast.Unfinished {
		n.list(Change{Setting: "activation", From: "unfinished", To: "finished"})
	} else if len(n.forecast.Steps) == 0 && !n.forecast.Marked {
		// Nothing that is written without a slot can affect a link, so an old fault must not fail it.
		n.roll.Verify = nil
	}
	if len(n.forecast.Needs.Rounds) == 0 {
		return nil
	}
	return n.host.Claims.PlanLoad(n.forecast.UntargetedImages)
}

// advise gives the warnings that cost a command, for a node that changes.
func (n *node) advise(ctx context.Context) error {
	advice.DrainDoubt(n.warn, n.forecast.DrainDoubt)
	advice.Hold(n.warn, n.forecast.Hold)
	n.warnOfCabling(ctx)
	if !n.pool.claims() || !n.hasWork() {
		return nil
	}
	// The pool shows these in also_activates.
	quiet := n.forecast
	quiet.Untargeted = nil
	advice.SideEffects(n.warn, quiet)
	if n.forecast.Impact > impact.None {
		advice.BusyNode(ctx, n.warn, n.host, n.roll, n.forecast.Scope)
	}
	if n.forecast.EndsBoot() {
		advice.SlurmNode(ctx, n.warn, n.host, n.roll)
	}
	n.hardware().Ports(ctx, n.portChanges()...)
	return nil
}

func (n *node) hardware() advice.Hardware {
	return advice.Hardware{Host: n.host, Parts: n.parts, Warn: n.warn}
}

// portChanges lists the ports that get another protocol, and the cards that get another layout.
func (n *node) portChanges() (changes []advice.PortChange) {
	for _, p := range n.ports {
		if p.position > 1 {
			continue
		}
		r, _ := n.recipeOf(p) // The plan has got past this.
		layout := r.Layout
		converts := p.function.LinkType != p.linkType
		splits := layout != nil && slices.ContainsFunc(n.functions, func(f *function) bool {
			return f.address == p.address && slices.ContainsFunc(slices.Collect(maps.Keys(f.assessment.Pending)), firmware.OfLayout)
		})
		if converts || splits {
			changes = append(changes, advice.PortChange{
				Function: p.function, Port: p.function.Port, Layout: layout, Protocol: catalog.Protocol(p.linkType), Converts: converts,
			})
		}
	}
	return changes
}
