package activation

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/activation"
	"terraform.local/fabric/connectx/internal/fleet"
	"terraform.local/fabric/connectx/internal/impact"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// ModifyPlan shows the steps that it takes to make the targets run.
func (r *activationResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var plan, prior model
	exists := !req.State.Raw.IsNull()
	resp.Diagnostics.Append(req.Config.Get(ctx, &plan)...)
	if exists {
		resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
		plan.ReplaceIfMoved(prior.HostModel, resp)
	}
	if resp.Diagnostics.HasError() || len(resp.RequiresReplace) > 0 {
		return
	}
	plan.ID, plan.BootID = plan.Host, types.StringUnknown()
	var kept memo
	if exists {
		plan.Impact, plan.PendingChanges, plan.RequiresReboot = prior.Impact, prior.PendingChanges, prior.RequiresReboot
		plan.Steps, plan.BootID = prior.Steps, prior.BootID
		kept = tfx.LoadMemo[memo](ctx, req.Private)
	}
	unchanged := tfx.Unchanged(ctx, req, resp, plan)

	host := r.Host(plan.HostModel)
	if host == nil || !tfx.Known(plan.Targets) || exists && !tfx.Known(plan.Triggers) {
		if !unchanged {
			planUnknown(&plan, &resp.Diagnostics)
			resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)
		}
		return
	}

	needed, err := r.needed(ctx, host, &plan, &prior, kept)
	if err == nil {
		err = host.Claim(ctx, tfx.Claimant(ctx, resp, host.Name), "the host's reboots")
	}
	if tfx.Failed(&resp.Diagnostics, "plan the activation", host.Name, err) || unchanged && len(needed.Steps) == 0 {
		return
	}
	if plan.predict(needed); len(needed.Steps) > 0 {
		plan.BootID = types.StringUnknown()
	}
	announce(host.Name, needed, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)
}

func planUnknown(plan *model, diagnostics *diag.Diagnostics) {
	plan.PredictUnknown()
	plan.RequiresReboot, plan.Steps, plan.BootID = types.BoolUnknown(), types.ListUnknown(types.StringType), types.StringUnknown()
	if plan.mayReboot() {
		host := plan.Host.ValueString()
		if plan.Host.IsUnknown() {
			host = "A host"
		}
		tfx.Warn(diagnostics, host, "may be rebooted", "Some values are known only after apply, so the plan cannot tell "+
			"whether a reboot is needed. allowed_methods and the provider's max_impact are the ceiling.")
	}
}

func (r *activationResource) needed(ctx context.Context, host *fleet.Host, plan, prior *model, kept memo) (activation.Plan, error) {
	goal, err := plan.goal()
	if err != nil {
		return activation.Plan{}, tfx.At(path.Root("targets"), err)
	}
	observed, err := activation.Observe(ctx, host, goal)
	if err != nil {
		return activation.Plan{}, err
	}
	now, err := observed.Plan(goal)
	if err != nil {
		return activation.Plan{}, err
	}
	// The plan during apply must repeat the first, so what the refresh saw stands unless it understates.
	earlier, _ := prior.goal()
	needed, err := observed.AsSeen(earlier, kept).Plan(goal)
	if err != nil {
		return activation.Plan{}, err
	}
	if plan.triggeredSince(prior) {
		needed = needed.WithReboot()
	}
	if err := now.Within(needed); err != nil {
		return activation.Plan{}, err
	}

	switch {
	case needed.Impact == impact.PowerCycle:
		err = fmt.Errorf("a reboot would not load these settings; they need a power cycle, which this version cannot do:%s\n"+
			"Apply without their targets here, power the host off and on, and then add the targets", impact.List(needed.Pending))
	case needed.Reboots() > 0 && !plan.mayReboot():
		err = tfx.At(path.Root("allowed_methods"), fmt.Errorf(`a reboot is needed, and allowed_methods does not have "reboot".%s`, impact.List(needed.Pending)))
	case needed.Reboots() > 0:
		err = activation.CheckNotSelf(observed.Inventory)
	}
	return needed, errors.Join(err, r.Fleet.Permit(needed.Impact))
}

func announce(host string, plan activation.Plan, diagnostics *diag.Diagnostics) {
	switch reboots := plan.Reboots(); {
	case reboots == 0:
		tfx.WarnImpact(diagnostics, host, plan.Impact, "Activation changes these live settings:"+impact.List(plan.Pending))
	case len(plan.Pending) == 0:
		tfx.Warn(diagnostics, host, "will be rebooted", "Its activation's triggers have changed.")
	case reboots == 1:
		tfx.Warn(diagnostics, host, "will be rebooted", "The reboot loads:"+impact.List(plan.Pending))
	default:
		tfx.Warn(diagnostics, host, "will be rebooted", "The reboot loads:"+impact.List(plan.Pending)+
			"\n\nA second reboot follows only if the firmware keeps a parameter hidden until the first.")
	}
	if len(plan.Dormant) > 0 {
		tfx.Warn(diagnostics, host, "has interfaces for the other link type", fmt.Sprintf(
			"The targets give their ports the other link type, so %v stay staged and do not run.", plan.Dormant))
	}
}
