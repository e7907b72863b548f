package switches

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform.local/fabric/connectx/internal/base/retry"
	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// linkWait is how an apply waits for a link to negotiate.
var linkWait = retry.Schedule{Pause: 2 * time.Second, Timeout: 20 * time.Second}

// speedCheck compares a port's link with its speed. It only warns: no write would fix a difference, so a diff would never converge.
type speedCheck struct {
	config            *fabric.Config
	name, port, speed string
}

// speedCheckOf is false where the switch's configuration does not hold the link to the resource's speed.
func speedCheckOf(m model, config *fabric.Config) (speedCheck, bool) {
	want, _ := m.fields().settings()
	check := speedCheck{config, m.common().Switch.ValueString(), portOf(m), want[fabric.Speed]}
	return check, config != nil && config.PromisesSpeed(check.port, check.speed)
}

func (c speedCheck) report(status *fabric.Status, err error, diagnostics *diag.Diagnostics) {
	if err != nil {
		tfx.Warn(diagnostics, c.name, "may run a link at another speed", fmt.Sprintf("%s could not be checked for %s: %v", c.port, c.speed, err))
	} else if wrong := c.config.WrongSpeed(c.port, c.speed, status.Ports[c.port]); wrong != nil {
		tfx.Warn(diagnostics, c.name, wrong.Summary, wrong.Detail)
	}
}

// OnPlan adds the checks of the addresses and of the link's speed, also to a plan that changes nothing.
func (r *portResource) OnPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	r.switchResource.OnPlan(ctx, req, resp)
	var plan portModel
	if resp.Diagnostics.HasError() || req.Plan.Raw.IsNull() || r.Fleet == nil {
		return
	}
	if resp.Diagnostics.Append(req.Config.Get(ctx, &plan)...); plan.Switch.IsUnknown() || plan.Port.IsUnknown() {
		return
	}
	if tfx.Failed(&resp.Diagnostics, planAction, plan.Switch.ValueString(), plan.useAddresses(r.Fleet)) {
		return
	}
	// A switch that cannot be read has failed the plan already.
	device, config, _ := r.readSwitch(ctx, &plan)
	if check, applies := speedCheckOf(&plan, config); applies {
		status, err := device.FirstStatus(ctx)
		check.report(status, err, &resp.Diagnostics)
	}
}

// checkSpeedAfterApply waits for a link that the apply has made negotiate, if it may settle on a lower speed.
func checkSpeedAfterApply(ctx context.Context, device *fleet.Switch, config *fabric.Config, m model, diagnostics *diag.Diagnostics) {
	check, applies := speedCheckOf(m, config)
	if !applies {
		return
	}
	level, _ := impact.Parse(m.common().Impact.ValueString())
	retrains := level >= impact.LinkFlap || tfx.Texts(m.common().PendingChanges)[string(fabric.State)] != "" || device.AfterOwnReset(check.port) != nil
	waits := retrains && config.LeavesToNegotiation(check.port, check.speed)
	negotiating := func(link fabric.PortStatus) bool { return waits && link.Enabled && !link.LinkUp && !link.Unplugged() }

	var status *fabric.Status
	err := linkWait.Do(ctx, func() (err error) {
		if status, err = device.SharedStatus(ctx); err == nil && negotiating(status.Ports[check.port]) {
			return fmt.Errorf("it has no link after %s. Each plan checks it again", linkWait.Timeout)
		}
		return retry.Final(err)
	})
	check.report(status, err, diagnostics)
}
