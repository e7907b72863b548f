package activation

import (
	"context"
	"time"

	"terraform.local/fabric/connectx/internal/activation"
	"terraform.local/fabric/connectx/internal/drain"
	"terraform.local/fabric/connectx/internal/fleet"
	"terraform.local/fabric/connectx/internal/impact"
)

// askScheduler finds out whether the scheduler still has our mark on the host. On an imaged host,
// whose record goes with each boot, that is all that is left of an activation that was stopped during its reboot.
// A host with no drain counts as in service.
func (m *model) askScheduler(ctx context.Context, host *fleet.Host) (drain.State, error) {
	c, _ := m.checks(ctx) // A bad drain is reported by the plan.
	if c.drain == nil {
		return drain.InService, nil
	}
	// This bounds only the retries. A plan of many hosts must not wait out a scheduler that is down for each.
	c.drain.Timeout = time.Second
	return host.Scheduler(c.drain, m.Group.ValueString()).State(ctx)
}

// findUnfinished looks for an earlier activation that did not end.
func (p *planner) findUnfinished(ctx context.Context, plan activation.Plan) {
	if p.unfinished = p.record != nil; p.unfinished || p.unchanged && !p.kept.MayBeDrained && len(plan.Steps) == 0 {
		return
	}
	state, err := p.plan.askScheduler(ctx, p.host)
	p.unfinished = state == drain.HeldByUs
	// A run that was stopped during a reboot leaves this: the cards run targets that no state has yet.
	likeARerun := !p.unchanged && (p.prior.ID.IsNull() || p.kept.MayBeDrained) && len(p.goal.Cards()) > 0 && plan.Impact == impact.None
	switch {
	case err != nil:
		p.drainDoubt = "If an earlier activation left it drained, this apply may not resume it: " + err.Error()
	case state == drain.Unknown && likeARerun:
		p.drainDoubt = "A drain command leaves no mark, and a host that boots from an image loses the record of its drain. " +
			"If such a host was rebooting when an earlier apply was stopped, run the resume command yourself after this apply."
	}
}
