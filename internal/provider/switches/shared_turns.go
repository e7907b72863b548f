package switches

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// sessionTimeout is how long BGP sessions may take to return. Only connectx_switch_bgp can set another. It is a variable so that tests can shorten it.
var sessionTimeout = 3 * time.Minute

// describeTurn ends the warning of a plan that drops BGP sessions.
func describeTurn(ctx context.Context, device *fleet.Switch, plan fabric.Plan) string {
	if config, err := device.Config(ctx); err != nil || !config.DropsSessions(plan) {
		return ""
	}
	const reach = "\nHosts behind its BGP neighbours lose their paths through it too, and are not named here. "
	if plan.NeedsFarEnd && len(plan.DroppedPeers) > 0 {
		return reach + "The far end may have to change before the link returns, so apply does not wait for it: " +
			"all links with such a change in this plan can be down at once. Change one spine's links in each apply."
	}
	return reach + "Such changes go to one switch at a time, and stop if its sessions do not return."
}

func warnLostSessions(ctx context.Context, device *fleet.Switch, name string, diagnostics *diag.Diagnostics) {
	if lost := device.LostSessions(ctx); lost != "" {
		tfx.Warn(diagnostics, name, "has BGP sessions that have not returned since it was changed",
			"Until these are back, apply refuses a change that drops another switch's sessions, unless that gives them the ASN they wait for:"+lost)
	}
}

func (c change) sessionTimeout(ctx context.Context) (time.Duration, diag.Diagnostics) {
	bgp, routes := c.plan.(*bgpModel)
	switch {
	case !routes:
		return sessionTimeout, nil
	case c.prior == nil:
		return bgp.Timeouts.Create(ctx, sessionTimeout)
	}
	return bgp.Timeouts.Update(ctx, sessionTimeout)
}

// submitInTurn makes a disturbing change. Sessions that do not return are an error of the run, but not of the outcome: the switch has the new settings.
func (c change) submitInTurn(ctx context.Context, device *fleet.Switch, request fabric.Request, diagnostics *diag.Diagnostics) fabric.Outcome {
	timeout, invalid := c.sessionTimeout(ctx)
	if invalid.HasError() {
		return fabric.Outcome{Err: tfx.AsError(invalid)}
	}
	name := c.plan.common().Switch.ValueString()
	outcome := device.SubmitInTurn(ctx, name, request, timeout)
	tfx.Failed(diagnostics, "bring the BGP sessions back", name, outcome.SessionsErr)
	if len(outcome.AwaitFarEnd) > 0 {
		tfx.Warn(diagnostics, name, "has BGP sessions that wait for their far end", fmt.Sprintf(
			"The sessions with %s stay down until both ends agree on the ASNs. Until then, only such a far end gets a change that drops sessions.",
			strings.Join(outcome.AwaitFarEnd, ", ")))
	}
	return outcome.Outcome
}
