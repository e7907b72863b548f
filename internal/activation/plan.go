package activation

import (
	"errors"
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/firmware"
	"terraform.local/fabric/connectx/internal/hostnet"
	"terraform.local/fabric/connectx/internal/impact"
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
	// Dormant lists the links that cannot run, because a target gives their port the other protocol.
	Dormant []hostnet.Link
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
		switch runs, err := o.canRun(goal, target.Interface); {
		case err != nil:
			return Plan{}, err
		case !runs:
			plan.Dormant = append(plan.Dormant, target.Interface.Link)
		case target.Deferred:
			changes, err := o.network.Diff(*target.Interface, nil)
			// A reboot ends the users of virtual functions in any case.
			if err != nil && (reboots == 0 || !errors.Is(err, hostnet.ErrVFInUse)) {
				return Plan{}, err
			}
			plan.add(target.Interface.Link, changes.Map(), changes.Impact())
			// A reboot runs the boot files, and so needs no such step.
			if len(changes) > 0 && reboots == 0 {
				plan.Steps = []string{StepConfigureInterfaces}
			}
		}
	}
	return plan, nil
}

func (p *Plan) add(device fmt.Stringer, pending map[string]string, level impact.Level) {
	for name, change := range pending {
		p.Pending[device.String()+" "+name] = change
	}
	p.Impact = max(p.Impact, level)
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
