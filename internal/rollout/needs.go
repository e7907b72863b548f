package rollout

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
)

// Needs is how far a host is from running a goal.
type Needs struct {
	// Rounds has what it takes each time that the cards must load: impact.Reboot or impact.PowerCycle.
	// A second round is for the settings that can be written only after the first.
	Rounds []impact.Level
	// NewBoot marks a reboot that the user has asked for, which no firmware reset can stand in for.
	NewBoot bool
	// RebootFailed marks settings that an earlier reboot has not loaded.
	RebootFailed bool
	// Chips has the first function of each chip that must load.
	Chips []pci.Address

	// Configure marks interfaces whose live changes were left to activation. Live is what those disturb.
	Configure bool
	Live      impact.Level
	// Dormant lists the interfaces that cannot run, because a target gives their port the other protocol.
	Dormant []network.ID

	// Pending maps "address setting" to "running -> wanted".
	Pending map[string]string
}

func (n Needs) impact() impact.Level { return slices.Max(append([]impact.Level{n.Live}, n.Rounds...)) }

// withNewBoot adds a reboot that the user has asked for.
func (n Needs) withNewBoot() Needs {
	n = n.withLoad(nil)
	n.NewBoot = true
	return n
}

// withLoad makes the chips load, even if they seem to run their targets.
func (n Needs) withLoad(chips []pci.Address) Needs {
	if len(n.Rounds) == 0 {
		n.Rounds = []impact.Level{impact.Reboot}
	}
	n.Chips = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(n.Chips, chips)), pci.Address.Compare))
	return n
}

// needs compares the goal with what runs. It leaves out what is staged, which the
// targets' own resources change between plan and apply.
func (o Observation) needs(goal Goal) (Needs, error) {
	needs, err := o.cardNeeds(goal)
	if err != nil {
		return Needs{}, err
	}
	for _, target := range goal.Interfaces {
		switch runs, err := o.canRun(goal, target.Interface); {
		case err != nil:
			return Needs{}, err
		case !runs:
			needs.Dormant = append(needs.Dormant, target.Interface.ID)
		case len(needs.Rounds) == 0 && o.network.Waiting(*target.Interface) == network.WaitProfile:
			// Nothing will be loaded, so the wait would never end.
			return Needs{}, o.network.Verify(*target.Interface)
		case target.Deferred:
			changes, err := o.network.Diff(*target.Interface, nil)
			// A reboot ends the users of virtual functions in any case.
			if err != nil && (len(needs.Rounds) == 0 || !errors.Is(err, network.ErrVFInUse)) {
				return Needs{}, err
			}
			needs.add(target.Interface.ID, changes.Map())
			needs.Configure, needs.Live = needs.Configure || len(changes) > 0, max(needs.Live, changes.Impact())
		}
	}
	return needs, nil
}

func (o Observation) cardNeeds(goal Goal) (Needs, error) {
	needs := Needs{Pending: map[string]string{}}
	var first, second impact.Level
	load := func(address pci.Address, pending map[string]string, level impact.Level) {
		if needs.add(address, pending); len(pending) > 0 {
			first, needs = max(first, level), needs.withLoad([]pci.Address{o.chipOf(address).Address()})
		}
	}
	for address, want := range goal.Firmware {
		want = o.rows[address].WithValidBits(want)
		assessment := firmware.Assess(want, o.running[address])
		load(address, assessment.Pending, assessment.Impact)
		hidden := maps.Clone(want)
		maps.DeleteFunc(hidden, func(name string, _ int64) bool { return o.running[address][name] != firmware.Hidden })
		if assessment.AwaitsPrerequisite {
			second = max(second, firmware.Assess(hidden, o.running[address]).Impact)
		}
	}
	for address, images := range goal.Images {
		chip := o.chipOf(address)
		wanted := versionFor(chip, images)
		if wanted == "" || o.versions[address] == "" {
			return Needs{}, fmt.Errorf("%s has PSID %q and runs firmware %q, so it cannot be checked against the wanted image", address, chip.PSID, o.versions[address])
		}
		assessment := firmware.AssessImage(o.versions[address], wanted, o.rows[chip.Address()])
		load(address, assessment.Pending, assessment.Impact)
	}
	needs.Rounds = slices.DeleteFunc([]impact.Level{first, second}, func(level impact.Level) bool { return level == impact.None })
	return needs, nil
}

func (n *Needs) add(device fmt.Stringer, pending map[string]string) {
	for name, change := range pending {
		n.Pending[device.String()+" "+name] = change
	}
}

// pendingExcept is what the cards do not run, less the settings that wait to be written.
func (o Observation) pendingExcept(goal Goal, waiting []Target) map[string]string {
	needs, _ := o.cardNeeds(goal)
	for _, target := range waiting {
		for name := range target.Firmware.WithValidBitsOn() {
			delete(needs.Pending, target.Device.String()+" "+name)
		}
	}
	return needs.Pending
}

// waiting holds the parameters that could not be staged, because the firmware hides them until their prerequisite or their port runs.
func (o Observation) waiting(goal Goal) []Target {
	var waiting []Target
	for _, address := range goal.Cards() {
		values := o.rows[address].Waiting(goal.Firmware[address])
		if o.future[address] != nil {
			values = goal.Firmware[address]
		}
		if len(values) > 0 {
			waiting = append(waiting, Target{Device: address, Firmware: values})
		}
	}
	return waiting
}

// loads reports whether a plan's steps may make a chip load what it stores.
func (n Needs) loads(plan Plan, chip *inventory.Chip) bool {
	return plan.EndsBoot() || slices.Contains(n.Chips, chip.Address())
}

// untargetedImages lists the chips that the plan loads, and for whose image the goal has no target.
func (o Observation) untargetedImages(goal Goal, needs Needs, plan Plan) []pci.Address {
	var chips []pci.Address
	for _, chip := range o.Inventory.Chips {
		targeted := slices.ContainsFunc(chip.Functions, func(function *inventory.Function) bool { return goal.Images[function.Address] != nil })
		if needs.loads(plan, chip) && !targeted {
			chips = append(chips, chip.Address())
		}
	}
	return chips
}

// untargeted picks, from all that a host's chips have staged, what is in no target and would be loaded too.
func (o Observation) untargeted(goal Goal, needs Needs, plan Plan, staged map[pci.Address]map[string]string) map[string]string {
	others := map[string]string{}
	for address, changes := range staged {
		chip := o.chipOf(address)
		if chip == nil || !needs.loads(plan, chip) {
			continue
		}
		ours := goal.onChip(chip)
		for _, function := range chip.Functions {
			rows, want := o.rows[function.Address], goal.Firmware[function.Address]
			ours = ours.With(rows.Unmanaged(want)).With(rows.WithValidBits(want))
			if goal.Images[function.Address] != nil {
				ours[firmware.ImageKey] = 0
			}
		}
		for name, change := range changes {
			if _, managed := ours[name]; !managed {
				others[address.String()+" "+name] = change
			}
		}
	}
	return others
}
