package pool

import (
	"encoding/json"
	"fmt"

	"terraform.local/fabric/connectx/internal/base/backupdir"
)

// lastPlanFile has, for each node of a pool that has no state yet, why the last plan skipped it, or "" if it did not.
const lastPlanFile = "last-plan"

func (p *Pool) offHost(name string) backupdir.Dir { return p.Fleet.OffHost("pool-" + name) }

// CompareWithLastPlan warns of the nodes that have dropped out or come back since a new pool was last planned on this machine.
//
// Terraform gives the plan that it repeats during a create neither the first plan's values nor its private state, so that
// plan looks like any other. It can therefore neither repeat the first nor fail, and this explains Terraform's own error.
func (p *Pool) CompareWithLastPlan(name string, f *Forecast) {
	last, now := map[string]string{}, map[string]string{}
	text, _ := p.offHost(name).Read(lastPlanFile)
	_ = json.Unmarshal([]byte(text), &last)
	const consequence = "If this is the apply of that plan, Terraform now reports an \"inconsistent final plan\", and calls it a bug in the provider. " +
		"This is the cause. The pool has written nothing; plan again."
	for _, n := range f.nodes {
		if n.heldBack() {
			continue
		}
		cause := f.Skipped[n.name].Cause
		now[n.name] = cause
		switch before, planned := last[n.name]; {
		case !planned, before == cause:
		case cause == "":
			f.Warnings = append(f.Warnings, Warning{n.name, "has come back since the last plan", fmt.Sprintf("That plan skipped it (%s). %s", before, consequence)})
		default:
			f.Warnings = append(f.Warnings, Warning{n.name, "has dropped out since the last plan", fmt.Sprintf("It is skipped (%s). %s", cause, consequence)})
		}
	}
	// A plan must also work where nothing can be written.
	saved, _ := json.Marshal(now)
	_ = p.offHost(name).Write(lastPlanFile, string(saved)+"\n")
}

// ForgetLastPlan is for an apply that has begun, since no plan is waiting any more.
func (p *Pool) ForgetLastPlan(name string) { _ = p.offHost(name).Remove(lastPlanFile) }
