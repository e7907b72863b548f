package pool

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/run/fleet"
	"terraform.local/fabric/connectx/internal/run/pool"
)

// ValidateConfig checks the whole once every value is known, and until then each node's own values.
func (*nodePool) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config, err := readModel(ctx, req.Config)
	switch {
	case err != nil:
	case !req.Config.Raw.IsFullyKnown():
		_, err = readNodes(config.nodes)
	case config.Platform.IsNull() == config.Rails.IsNull():
		// The attribute's validator reports this.
	default:
		var spec pool.Spec
		if spec, err = config.spec(ctx); err == nil {
			err = spec.Check()
		}
	}
	tfx.Invalid(&resp.Diagnostics, locate(err))
}

// ModifyPlan compares the configuration with the devices, and not with the state, so whatever is left undone is still to do.
func (r *nodePool) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	defer r.WarnIfReadOnly(req, resp)
	if req.Plan.Raw.IsNull() {
		r.planDestroy(ctx, req, resp)
		return
	}
	config, err := readModel(ctx, req.Config)
	if tfx.Invalid(&resp.Diagnostics, err) {
		return
	}
	name := config.Name.ValueString()
	resp.Plan.Raw = derived(config, req.Config.Raw).onto(resp.Plan.Raw)
	unchanged := false
	if !req.State.Raw.IsNull() {
		resp.Plan.Raw = forecastOf(req.State.Raw).onto(resp.Plan.Raw)
		unchanged = resp.Plan.Raw.Equal(req.State.Raw)
	}
	if !unchanged && !config.Name.IsUnknown() && !req.State.Raw.IsNull() {
		setIdentity(ctx, resp.Identity, name, &resp.Diagnostics)
	}
	if r.Fleet == nil || !req.Config.Raw.IsFullyKnown() {
		if !unchanged {
			resp.Plan.Raw = unknownForecast().onto(resp.Plan.Raw)
			warnOfUnknown(ctx, config, &resp.Diagnostics)
		}
		return
	}

	spec, err := config.spec(ctx)
	if tfx.Invalid(&resp.Diagnostics, locate(err)) {
		return
	}
	run := r.pool(ctx, req.Private)
	if run.Claimant = tfx.Claimant(ctx, resp, name); req.State.Raw.IsNull() {
		// The create of a replacement gets the old private state in this plan, but not in the plan during apply.
		run.Memory = pool.Memory{}
	}
	forecast, err := run.Plan(ctx, spec)
	if forecast.Unprivileged && !unchanged {
		err = fleet.ErrNeedsRoot
	}
	if failed(&resp.Diagnostics, "plan", name, err) {
		return
	}
	if req.State.Raw.IsNull() {
		run.CompareWithLastPlan(name, &forecast)
	}
	warn(&resp.Diagnostics, forecast)
	if !unchanged || len(forecast.Nodes) > 0 {
		resp.Plan.Raw = forecastValues(forecast.Fold(spec), causes(forecast.Skipped, ""), fingerprintAfter(req.State.Raw, forecast)).onto(resp.Plan.Raw)
	}
}

// derived has the computed attributes that depend on the configuration alone.
func derived(config *model, raw tftypes.Value) attributes {
	given := entries(raw)
	values := attributes{"id": given["name"], "rails": given["rails"]}
	switch {
	case !config.Rails.IsNull():
	case config.Platform.IsUnknown():
		values["rails"] = tftypes.NewValue(given["rails"].Type(), tftypes.UnknownValue)
	default:
		// The attribute's validator reports a platform that is not known.
		rails, _ := config.rails()
		addresses := map[string]string{}
		for _, rail := range rails {
			addresses[rail.Name] = rail.Address.String()
		}
		values["rails"] = textMap(addresses)
	}
	return values
}

func warnOfUnknown(ctx context.Context, config *model, diagnostics *diag.Diagnostics) {
	roll, _ := config.rollout(ctx)
	if slices.Contains(roll.Methods, rollout.StepReboot) || slices.Contains(roll.Methods, rollout.StepPowerCycle) {
		tfx.Warn(diagnostics, cmp.Or(config.Name.ValueString(), "A pool"), "may have its nodes rebooted", "Some values are known only after apply, "+
			"so the plan cannot tell what the nodes need. rollout.allowed_methods and the provider's max_impact are the ceiling.")
	}
}

// planDestroy warns of what a restore does, since a destroy has no planned attributes, and of the nodes that are left unfinished.
func (r *nodePool) planDestroy(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	spec, err := appliedSpec(ctx, req.State)
	if failed(&resp.Diagnostics, "plan the destroy of", spec.Name, err) || r.Fleet == nil && !spec.RestoreOnLeave {
		return
	}
	if r.Fleet == nil {
		failed(&resp.Diagnostics, "plan the destroy of", spec.Name, tfx.ErrUnconfigured)
		return
	}
	run := r.pool(ctx, req.Private)
	run.Claimant = tfx.Claimant(ctx, resp, spec.Name)
	forecast, err := run.PlanDestroy(ctx, spec)
	if failed(&resp.Diagnostics, "plan the destroy of", spec.Name, err) {
		return
	}
	warnOfRestore(&resp.Diagnostics, forecast, forecast.Fold(spec))
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, plannedDestroyKey, []byte(`"`+forecast.Fingerprint()+`"`))...)
}

// appliedSpec reads a state. That of an import has only a name.
func appliedSpec(ctx context.Context, state tfsdk.State) (pool.Spec, error) {
	m, err := readModel(ctx, tfsdk.Config(state))
	if err != nil {
		return pool.Spec{}, err
	}
	if m.nodes.IsNull() {
		return pool.Spec{Name: m.Name.ValueString()}, nil
	}
	return m.spec(ctx)
}
