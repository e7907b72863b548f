package switches

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

const applyAction = "apply the switch's settings"

// OnCreate saves no state when it fails: the resource would be tainted, and the change is safe to repeat.
func (r *switchResource[M, P]) OnCreate(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan P = new(M)
	if resp.Diagnostics.Append(req.Plan.Get(ctx, plan)...); resp.Diagnostics.HasError() {
		return
	}
	device, config, err := r.readSwitch(ctx, plan)
	if tfx.Failed(&resp.Diagnostics, applyAction, plan.common().Switch.ValueString(), err) {
		return
	}
	shared := r.valuesToApply(device, config, change{plan: plan})
	shared.BeginWrite(ctx, resp.Private, tfx.Texts(plan.common().PendingChanges))
	if outcome := r.apply(ctx, change{plan: plan}, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		shared.RecordCreate(ctx, resp.Private, &resp.Diagnostics, outcome.Made.Pending)
		tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, privateState{Applied: fabric.Applied{}.With(plan.fields().stateSettings())})
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

// OnUpdate saves what it observed when it fails.
func (r *switchResource[M, P]) OnUpdate(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, prior P = new(M), new(M)
	resp.Diagnostics.Append(req.Plan.Get(ctx, plan)...)
	if resp.Diagnostics.Append(req.State.Get(ctx, prior)...); resp.Diagnostics.HasError() {
		return
	}
	c := change{plan: plan, prior: prior, private: tfx.LoadPrivateState[privateState](ctx, req.Private)}
	stored := privateState{Applied: fabric.Applied{}.With(plan.fields().stateSettings())}
	device, config, err := r.readSwitch(ctx, plan)
	if tfx.Failed(&resp.Diagnostics, applyAction, plan.common().Switch.ValueString(), err) {
		return
	}
	c.kept = r.droppedToKeep(ctx, c, req.Private, &resp.Diagnostics)
	shared := r.valuesToApply(device, config, c)
	writes := tfx.Texts(plan.common().PendingChanges)
	delete(writes, tfx.TakeoverKey)
	if delete(writes, unwrittenSpeed); len(writes) > 0 {
		shared.BeginWrite(ctx, resp.Private, writes)
		if outcome := r.apply(ctx, c, &resp.Diagnostics); outcome.Err != nil {
			// The state keeps every key that may be on the switch, so that a later plan can still take it off.
			want, _ := plan.fields().settings()
			// An adopted value waits for an update that succeeds, which records that it was found.
			maps.DeleteFunc(want, func(key fabric.Key, _ string) bool { return slices.Contains(shared.Adopted, string(key)) })
			stored = privateState{
				Applied:  c.private.applied(prior).With(want),
				Imported: c.private.Imported, Unsaved: c.private.Unsaved || errors.Is(outcome.Err, fabric.ErrUnsaved),
			}
			if outcome.After != nil {
				observe(prior, outcome.After)
				adoptApplied(prior, outcome.After, want)
			}
			prior.common().predict(impact.None, nil)
			plan = prior
		}
	}
	if !resp.Diagnostics.HasError() {
		shared.Record(ctx, resp.Private, &resp.Diagnostics, writes)
	}
	tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, stored)
	resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
}

// droppedToKeep names the keys that an update drops, and that stay because another resource holds their values.
// A key that gives way to a new value, as an access VLAN does to a trunk, does not stay.
func (r *switchResource[M, P]) droppedToKeep(ctx context.Context, c change, private tfx.Private, diagnostics *diag.Diagnostics) []string {
	shared, changed := r.valuesOn(r.Fleet.Switch(c.plan.common().Switch.ValueString()), c.prior), c.plan.fields().stateSettings()
	maps.DeleteFunc(changed, func(key fabric.Key, value string) bool { return shared.Values[string(key)] == value })
	want, _ := c.want()
	maps.DeleteFunc(shared.Values, func(name, _ string) bool {
		value, listed := want[fabric.Key(name)]
		return !listed || value != "" || slices.ContainsFunc(changed.Keys(), fabric.Key(name).GoesWith)
	})
	return shared.HeldByOthers(ctx, private, diagnostics)
}

// adoptApplied adds the new keys of a failed update that did reach the switch.
func adoptApplied(state model, config *fabric.Config, want fabric.Settings) {
	for _, key := range want.Keys() {
		if !state.fields().has(key) && config.Lookup(portOf(state)).Settings[key] == want[key] {
			setField(state, key, want[key])
		}
	}
}

func (r *switchResource[M, P]) apply(ctx context.Context, c change, diagnostics *diag.Diagnostics) fabric.Outcome {
	common := c.plan.common()
	level, _ := impact.Parse(common.Impact.ValueString())
	want, err := c.want()
	if tfx.Invalid(diagnostics, err) {
		return fabric.Outcome{Err: err}
	}
	device := r.Fleet.Switch(common.Switch.ValueString())
	outcome := r.submit(ctx, c, level, applyAction, diagnostics, fabric.Request{Want: want, Approve: func(now fabric.Plan) error {
		err := now.Within(fabric.Listed{Impact: level, Pending: tfx.Texts(common.PendingChanges)})
		// If this run reset or made the port after the plan, allow what that left to do. Failing would leave the port without its settings.
		if afterReset := device.AfterOwnReset(portOf(c.plan)); err != nil && afterReset != nil && len(now.Lost) == 0 {
			expected, _ := afterReset.Plan(portOf(c.plan), want)
			err = now.Within(expected.WithConsent(common.consent()).Listed())
		}
		if err != nil {
			return withPort(c.plan, err)
		}
		return r.Fleet.Permit(now.Impact)
	}})
	if outcome.Err == nil {
		if common.AffectedHosts.IsUnknown() {
			ends, _ := interruptedEnds(ctx, device, outcome.Made)
			common.AffectedHosts = tfx.OptionalString(ends.Hosts())
		}
		checkSpeedAfterApply(ctx, device, outcome.After, c.plan, diagnostics)
	}
	return outcome
}

func (r *switchResource[M, P]) submit(ctx context.Context, c change, planned impact.Level, action string, diagnostics *diag.Diagnostics, request fabric.Request) fabric.Outcome {
	m, name := c.plan, c.plan.common().Switch.ValueString()
	request.Port, request.Consent = portOf(m), m.common().consent()
	var outcome fabric.Outcome
	if planned > impact.None {
		outcome = c.submitInTurn(ctx, r.Fleet.Switch(name), request, diagnostics)
	} else {
		outcome = r.Fleet.Switch(name).Submit(ctx, request)
	}
	if outcome.OtherApply != "" {
		tfx.Warn(diagnostics, name, "was changed by someone else during this run",
			"The other apply was made by "+outcome.OtherApply+". This run's changes were checked again after it, and leave its other settings alone.")
	}
	if !errors.Is(outcome.Err, fabric.ErrSkip) {
		tfx.Failed(diagnostics, action, name, explain(m, outcome.Err))
	}
	return outcome
}
