package hostnet

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fleet"
	"terraform.local/fabric/connectx/internal/hostnet"
	"terraform.local/fabric/connectx/internal/impact"
	"terraform.local/fabric/connectx/internal/inventory"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

const planAction = "plan the interface"

// ModifyPlan predicts what the change disturbs. Drift that no attribute shows becomes a pending change.
func (r *roceInterface) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var plan, prior roceModel
	exists := !req.State.Raw.IsNull()
	if exists {
		resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	}
	if req.Plan.Raw.IsNull() {
		r.planDestroy(ctx, &prior, resp)
		return
	}
	if resp.Diagnostics.Append(req.Config.Get(ctx, &plan)...); resp.Diagnostics.HasError() {
		return
	}
	host := r.Host(plan.HostModel)
	want, err := plan.wanted()
	if tfx.Invalid(&resp.Diagnostics, err) || tfx.Failed(&resp.Diagnostics, planAction, plan.Host.ValueString(), plan.ExplainAddress(ctx, host)) {
		return
	}

	plan.identify(want)
	plan.Name = types.StringUnknown()
	var earlier func(*hostnet.State) *hostnet.State
	if exists {
		if plan.ReplaceIfMoved(prior.DeviceModel, resp); len(resp.RequiresReplace) > 0 {
			// Terraform plans the new resource next, as a create, but never the old one's destroy.
			r.planDestroy(ctx, &prior, resp)
			plan.WarnIfReplacedBlindly(prior.DeviceModel, &resp.Diagnostics)
			return
		}
		plan.Impact, plan.PendingChanges = prior.Impact, prior.PendingChanges
		plan.Name, plan.RDMADevice, plan.GIDIndex = prior.Name, prior.RDMADevice, prior.GIDIndex
		if have, err := prior.lastWanted(); err == nil {
			if seen := tfx.LoadMemo[memo](ctx, req.Private).Seen; seen != nil {
				earlier = func(network *hostnet.State) *hostnet.State { return network.AsSeen(have, *seen) }
			}
		}
	}
	differs := !tfx.Unchanged(ctx, req, resp, plan)

	if host != nil && plan.settingsKnown() {
		differs, err = r.predict(ctx, host, &plan, want, differs, earlier, resp)
	} else if differs {
		plan.PredictUnknown()
		tfx.Warn(&resp.Diagnostics, cmp.Or(plan.Host.ValueString(), "A host"), "may have a link interrupted",
			"Some of an interface's settings are known only after apply. The provider's max_impact is the ceiling.")
		if host != nil && !plan.ID.IsUnknown() {
			_, err = r.checkPort(ctx, host, &plan, resp)
		}
	}
	if differs {
		plan.Name, plan.RDMADevice, plan.GIDIndex = types.StringUnknown(), types.StringUnknown(), types.Int64Unknown()
	}
	tfx.Failed(&resp.Diagnostics, planAction, plan.Host.ValueString(), err)
	resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)
}

// checkPort applies the guards and the claim, which need only the device to be known.
func (r *roceInterface) checkPort(ctx context.Context, host *fleet.Host, plan *roceModel, resp *resource.ModifyPlanResponse) (*inventory.Function, error) {
	device, _ := plan.Address()
	function, err := host.Function(ctx, device, plan.OptIns())
	if err != nil {
		return nil, err
	}
	return function, host.Claim(ctx, tfx.Claimant(ctx, resp, plan.ID.ValueString()), claim(device))
}

// predict reports whether there is a change to apply. Earlier, if set, puts a reading back to what the refresh saw.
func (r *roceInterface) predict(ctx context.Context, host *fleet.Host, plan *roceModel, want hostnet.Interface, differs bool,
	earlier func(*hostnet.State) *hostnet.State, resp *resource.ModifyPlanResponse,
) (bool, error) {
	function, err := r.checkPort(ctx, host, plan, resp)
	if err != nil {
		return false, err
	}
	network, err := host.Network(ctx)
	if err != nil {
		return false, err
	}
	now, err := network.Diff(want)
	if err != nil {
		return false, err
	}
	// An activation may apply these although this resource has no change.
	if err := function.CheckDisturb(now.Impact(), plan.OptIns()); err != nil {
		return false, err
	}

	// The plan during apply must repeat the first, so what the refresh saw stands unless it understates.
	live := now
	if earlier != nil {
		live, _ = earlier(network).Diff(want)
	}
	boot := network.BootDiff(want)
	if !differs && len(boot) == 0 && (plan.deferred() || len(live) == 0) {
		return false, nil
	}
	if now.Impact() > live.Impact() {
		return false, fmt.Errorf("%s has changed since it was last refreshed: the change (%s) now has impact %q, which was not planned. "+
			"Nothing was written; plan again, with a refresh", function, now, now.Impact())
	}
	if plan.Name.IsUnknown() && !plan.deferred() {
		live = append(live, network.Takeover(want.Device)...)
	}
	if err := r.Permit(function, live.Impact(), plan.OptIns()); err != nil {
		return false, err
	}

	plan.Predict(live.Impact(), append(live, boot...).Map())
	when := "at once"
	if plan.deferred() {
		when = "at its activation"
	}
	tfx.WarnImpact(&resp.Diagnostics, host.Name, live.Impact(), fmt.Sprintf("%s changes %s:%s", network.Port(want.Device), when, impact.List(live.Map())))
	if notes := network.Notes(want); len(notes) > 0 {
		tfx.Warn(&resp.Diagnostics, host.Name, "cannot enforce every interface setting", function.String()+": "+strings.Join(notes, " "))
	}
	return true, nil
}

// planDestroy announces the removal of live addresses, since a destroy has no attributes in which to say it.
func (r *roceInterface) planDestroy(ctx context.Context, prior *roceModel, resp *resource.ModifyPlanResponse) {
	host := r.Host(prior.HostModel)
	if host == nil {
		return
	}
	have, changes, err := r.removal(ctx, host, prior)
	if !tfx.Failed(&resp.Diagnostics, removeAction, host.Name, err) {
		tfx.WarnImpact(&resp.Diagnostics, host.Name, changes.Impact(), fmt.Sprintf("Destroy changes %s at once:%s", have.Device, impact.List(changes.Map())))
	}
}
