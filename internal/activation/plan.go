package activation

import (
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/firmware"
	"terraform.local/fabric/connectx/internal/impact"
	"terraform.local/fabric/connectx/internal/inventory"
	"terraform.local/fabric/connectx/internal/pci"
)

// The steps of an activation.
const (
	StepReboot              = "reboot"
	StepConfigureInterfaces = "configure_interfaces"
)

// Plan is what it takes to make a goal run.
type Plan struct {
	// Steps are each tried at most once, and later ones only if still needed.
	Steps  []string
	Impact impact.Level
	// Pending maps "address setting" to "running -> wanted".
	Pending map[string]string
	// Dormant lists the ports whose interface cannot run, because a target makes them InfiniBand.
	Dormant []pci.Address
}

// Reboots counts the reboots among the steps.
func (p Plan) Reboots() int {
	return len(slices.DeleteFunc(slices.Clone(p.Steps), func(step string) bool { return step != StepReboot }))
}

// WithReboot is the plan with a reboot forced by the user.
func (p Plan) WithReboot() Plan {
	if p.Reboots() == 0 {
		p.Steps = []string{StepReboot}
	}
	p.Impact = max(p.Impact, impact.Reboot)
	return p
}

// Plan compares the goal with what runs. It leaves out what is staged, which the
// targets' own resources change between plan and apply.
func (o Observation) Plan(goal Goal) (Plan, error) {
	plan := Plan{Pending: map[string]string{}}
	reboots := 0
	for address, want := range goal.Firmware {
		assessment := firmware.Assess(want, o.running[address])
		plan.add(address, assessment.Pending, assessment.Impact)
		if assessment.BehindGate {
			reboots = 2
		} else if len(assessment.Pending) > 0 {
			reboots = max(reboots, 1)
		}
	}
	plan.Steps = slices.Repeat([]string{StepReboot}, reboots)

	for _, target := range goal.Interfaces {
		address := target.Interface.Device
		switch linkType, managed := o.linkTypeToBe(goal, address); {
		case linkType == inventory.InfiniBand && managed:
			plan.Dormant = append(plan.Dormant, address)
		case linkType == inventory.InfiniBand:
			return Plan{}, fmt.Errorf("%s runs InfiniBand and no target makes it Ethernet, so its interface cannot run; "+
				"add the target of its connectx_port_config", address)
		case target.Deferred:
			changes, err := o.network.Diff(*target.Interface)
			if err != nil {
				return Plan{}, err
			}
			plan.add(address, changes.Map(), changes.Impact())
			// A reboot runs the boot files, and so needs no such step.
			if len(changes) > 0 && reboots == 0 {
				plan.Steps = []string{StepConfigureInterfaces}
			}
		}
	}
	return plan, nil
}

func (p *Plan) add(address pci.Address, pending map[string]string, level impact.Level) {
	for name, change := range pending {
		p.Pending[address.String()+" "+name] = change
	}
	p.Impact = max(p.Impact, level)
}

// linkTypeToBe is a port's protocol once the goal runs.
func (o Observation) linkTypeToBe(goal Goal, address pci.Address) (linkType inventory.LinkType, managed bool) {
	function, _ := o.Inventory.Function(address)
	value, managed := goal.onChip(function.Chip)[firmware.PortName(firmware.LinkType, inventory.PortOf(address))]
	if !managed {
		return function.LinkType, false
	}
	return inventory.LinkType(firmware.LinkTypeName(value)), true
}

// Within fails if the plan needs more than the one that was reviewed.
func (p Plan) Within(reviewed Plan) error {
	if p.Impact <= reviewed.Impact && p.Reboots() <= reviewed.Reboots() {
		return nil
	}
	return fmt.Errorf("the host has changed since it was last refreshed, and now needs %v with impact %q where %v with impact %q "+
		"was planned. Nothing was disturbed; plan again, with a refresh. It does not run:%s",
		p.Steps, p.Impact, reviewed.Steps, reviewed.Impact, impact.List(p.Pending))
}
