package pool

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/run/advice"
	"terraform.local/fabric/connectx/internal/run/cards"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// function is the stored settings that are written through one PCI function. A chip's go through its first.
type function struct {
	cards.Settings

	address pci.Address
	// name is that of its port in the pool.
	name string
	// recipe is zero if the pool wants nothing of the function.
	recipe recipe
	// remembered starts as the pool's memory, and ends as what the apply must keep.
	remembered functionMemory
	// noted has the original values that earlier applies have noted, and note what this one must note, if anything.
	noted firmware.Values
	note  *originalsNote

	// want is what the Spec asks for, and reverts what goes back to its original.
	want, reverts firmware.Values
	// writes is the part of those that the card does not store yet.
	writes     firmware.Values
	assessment firmware.Assessment
}

// toRun leaves out the reverts that the card will hide, since nothing could show that it runs them.
func (f *function) toRun() firmware.Values {
	all := f.reverts.With(f.want)
	maps.DeleteFunc(all, func(name string, _ int64) bool {
		_, wanted := f.want[name]
		return !wanted && f.Rows.PrerequisiteUnmet(name, f.reverts.With(f.want))
	})
	return all
}

// planSettings locates the ports, and plans what their cards are to store.
func (n *node) planSettings(ctx context.Context) error {
	for _, p := range n.ports {
		if err := n.wantOfPort(ctx, p); err != nil {
			return n.refuse(p.name, err)
		}
	}
	n.addDroppedFunctions(ctx)
	slices.SortFunc(n.functions, func(a, b *function) int { return a.address.Compare(b.address) })
	for _, f := range n.functions {
		if err := n.planFunction(ctx, f); err != nil {
			return n.refuse(f.name, err)
		}
	}
	return nil
}

func (n *node) functionAt(address pci.Address, name string) *function {
	if i := slices.IndexFunc(n.functions, func(f *function) bool { return f.address == address }); i >= 0 {
		return n.functions[i]
	}
	f := &function{address: address, name: name, remembered: n.memory.Functions[address]}
	n.functions = append(n.functions, f)
	return f
}

// wantOfPort declares the chip's values along with its first port, since the later ports of a layout are located by those.
func (n *node) wantOfPort(ctx context.Context, p *port) (err error) {
	r, err := n.recipeOf(p)
	if err != nil {
		return err
	}
	if p.function, p.future, err = n.host.Devices.Locate(ctx, p.address, n.spec.OptIns); err != nil {
		return err
	}
	p.linkType = cmp.Or(p.linkType, p.function.LinkType)
	id := n.claimant().ID
	if len(r.chip) > 0 && p.position == 1 {
		f, layoutPorts := n.functionAt(p.function.Chip.Address(), p.name), 0
		if f.recipe, f.want, f.remembered.Chip = r, f.want.With(r.chip), true; r.Layout != nil {
			layoutPorts = r.Layout.Ports
		}
		if _, err := cards.DeclareChip(ctx, n.host, p.function, id, layoutPorts, r.chip); err != nil {
			return err
		}
	}
	if !r.setsPorts() {
		return nil
	}
	number, err := n.portNumber(ctx, p, r)
	if err != nil {
		return err
	}
	values, err := r.port(number)
	// A further plane has no parameters but those of its PCI function.
	if err != nil || len(values) == 0 {
		return err
	}
	f := n.functionAt(p.address, p.name)
	f.name, f.recipe, f.want, f.remembered.Port = p.name, r, f.want.With(values), number
	_, err = cards.DeclarePort(ctx, n.host, p.function, id, number, values)
	return err
}

func (n *node) portNumber(ctx context.Context, p *port, r recipe) (int, error) {
	if r.Layout != nil {
		return p.position, nil
	}
	number, err := cards.ServedPort(ctx, n.host, p.function, n.spec.OptIns)
	// The host may no longer tell once the port has gone back to InfiniBand.
	if number = cmp.Or(number, n.memory.Functions[p.address].Port); err == nil && number == 0 {
		err = fmt.Errorf("%w. Manage this card with a connectx_port_config that has port set", p.function.UnknownPortError())
	}
	return number, err
}

// addDroppedFunctions adds those of which the pool wants nothing any more, and that are still its own.
// A card that has left the rails keeps its settings, as a node that leaves does, unless the pool restores.
func (n *node) addDroppedFunctions(ctx context.Context) {
	for address, remembered := range n.memory.Functions {
		present, err := n.inventory.Function(address)
		wanted := slices.ContainsFunc(n.functions, func(f *function) bool { return f.address == address })
		if err != nil || wanted || !n.ownsAll(ctx, remembered.things(present.Chip)) || n.host.Devices.Outside(ctx, address, n.spec.OptIns) {
			continue
		}
		if n.spec.RestoreOnLeave || n.isOnRail(present, remembered) {
			n.functionAt(address, n.portName(address))
		}
	}
}

func (n *node) isOnRail(present *inventory.Function, remembered functionMemory) bool {
	return slices.ContainsFunc(n.ports, func(p *port) bool {
		return p.address == present.Address || remembered.Chip && p.function.Chip == present.Chip
	})
}

func (n *node) ownsAll(ctx context.Context, things []fleet.Thing) bool {
	return !slices.ContainsFunc(things, func(thing fleet.Thing) bool { return !n.owns(ctx, thing) })
}

func (n *node) planFunction(ctx context.Context, f *function) (err error) {
	if f.Settings, err = cards.ReadSettings(ctx, n.host, f.address, n.spec.OptIns, f.remembered.Originals.With(f.want)); err != nil {
		return skipFor(causeUnreadCards, err)
	}
	f.addPrerequisites()
	if err := n.findReverts(ctx, f); err != nil {
		return err
	}
	if err := n.ownFunction(ctx, f); err != nil {
		return err
	}
	chipValues, err := n.host.Claims.Want(ctx, f.Card.Chip, nil)
	refusal := f.recipe.profile.Explain(f.Check(ctx, f.want, chipValues.With(f.reverts)), f.Rows, firmware.WholeChip, f.remembered.Port)
	if err := cmp.Or(err, n.checkFit(f), refusal); err != nil {
		return err
	}
	goal := f.reverts.With(f.Rows.Resolve(f.want))
	if f.Future {
		goal = goal.WithValidBitsOn()
	}
	running := f.Rows.Running(goal, chipValues)
	f.writes, f.assessment = firmware.Differing(goal, f.Rows.Stored(goal)), f.Assess(goal, running)
	if len(f.writes)+len(f.assessment.Pending) == 0 {
		return nil
	}
	n.listAll(f.name, f.assessment.Pending)
	// A write over a staged value is listed on its own, since the pending change shows only what runs.
	overwrites := maps.Clone(f.writes)
	maps.DeleteFunc(overwrites, func(name string, _ int64) bool {
		return running[name] == firmware.Hidden || f.Rows[name].Next == running[name]
	})
	n.listAll(f.name, cards.DescribeWrites(f.Rows, overwrites))
	return n.checkWrites(ctx, f)
}

// addPrerequisites adds what it takes for the card to show the profile's parameters.
func (f *function) addPrerequisites() {
	if f.address == f.Card.Chip.Address() {
		f.want = f.recipe.profile.Prerequisites(firmware.WholeChip, f.Rows).With(f.want)
	}
	if port := f.remembered.Port; port != 0 {
		f.want = f.recipe.profile.Prerequisites(port, f.Rows).With(f.want)
	}
}

// checkFit refuses a preset or a layout that is not for this card.
func (n *node) checkFit(f *function) error {
	if f.Future || len(f.want) == 0 {
		return nil
	}
	for _, preset := range f.recipe.presets {
		if err := f.Card.CheckPreset(preset); err != nil {
			return err
		}
	}
	if layout := f.recipe.Layout; layout != nil && f.address == f.Card.Chip.Address() {
		advice.Layout(n.warn, f.Card, f.Rows, *layout)
		return cmp.Or(f.Card.CheckProfileLayout(f.recipe.profile, f.Rows), f.Card.CheckLayout(*layout, f.Rows))
	}
	return nil
}

func (n *node) ownFunction(ctx context.Context, f *function) error {
	if len(f.want)+len(f.reverts) == 0 {
		return nil
	}
	for _, thing := range f.remembered.things(f.Card.Chip) {
		if err := n.own(ctx, f.name, thing); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(f.reverts.With(f.want).Names(), firmware.PerFunction) {
		return n.claim(ctx, fleet.FunctionClaim(f.address))
	}
	return nil
}

func (n *node) checkWrites(ctx context.Context, f *function) error {
	if err := cmp.Or(
		f.Card.CheckValidBits(f.Rows, f.want, f.reverts, f.remembered.Originals),
		n.pool.Fleet.PermitOn(f.Card.Function, f.assessment.Impact, n.spec.OptIns),
	); err != nil {
		return err
	}
	advice.Risks(n.warn, "Each card", f.want, f.reverts, f.writes)
	if f.Future || len(f.writes) == 0 {
		return nil
	}
	return f.Card.CheckPrivilege(ctx, n.host)
}
