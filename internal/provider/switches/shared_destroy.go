package switches

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

const resetAction = "reset the switch's settings"

// plannedReset goes from a destroy's plan to its Delete, which writes nothing else.
type plannedReset struct {
	fabric.Listed

	// Leaves marks a port that is to be kept, or that someone else has taken over.
	Leaves bool `json:"leaves,omitempty"`
}

// removal takes off what a state sets, except the kept keys and those that go with them.
func removal(state model, kept []string) (want fabric.Settings, stay []fabric.Key) {
	want = fabric.Settings{}
	for key := range state.fields().stateSettings() {
		want[key] = ""
	}
	want, stay = want.Keeping(kept)
	return want.Releasing(state.fields().stateSettings()), stay
}

// planDestroy announces a reset, since a destroy has no attributes in which to say it.
func (r *switchResource[M, P]) planDestroy(ctx context.Context, prior model, resp *resource.ModifyPlanResponse) {
	common, port, diagnostics := prior.common(), portOf(prior), &resp.Diagnostics
	name, stored := common.Switch.ValueString(), tfx.LoadPrivateState[privateState](ctx, resp.Private)
	stored.Reset, stored.Kept, stored.Successor = nil, nil, ""
	if common.OnDestroy.ValueString() == keepOnDestroy {
		stored.Reset = &plannedReset{Leaves: true}
	}
	if tfx.SavePrivateState(ctx, resp.Private, diagnostics, stored); stored.Reset != nil {
		return
	}
	if r.Fleet == nil {
		tfx.Warn(diagnostics, name, "will not be reset by this plan", "The provider's configuration is not known yet, so the destroy of "+
			common.ID.ValueString()+" cannot be checked, and will fail. Plan again once the rest has been applied.")
		return
	}
	device, config, err := r.readSwitch(ctx, prior)
	if err != nil {
		tfx.Failed(diagnostics, resetAction, name, fmt.Errorf("%w\n\n%s", err, tfx.ForgetAdvice))
		return
	}
	warnRolledBack(device, prior, diagnostics)
	theirs, shared := config.Overwritten(port, stored.applied(prior)), r.valuesOn(device, prior)
	if theirs != "" {
		warnLeft(prior, theirs, diagnostics)
	} else {
		stored.Kept = shared.ValuesToKeep(ctx, resp.Private, diagnostics)
	}
	want, stay := removal(prior, stored.Kept)
	if len(stay) > 0 {
		tfx.Warn(diagnostics, name, "keeps settings of "+cmp.Or(port, "RoCE"), "These stay after the destroy: "+strings.Join(fabric.KeyNames(stay), ", ")+".")
	}
	plan, err := config.PlanRemoval(port, want)
	plan = plan.WithConsent(common.consent())
	stored.Reset = &plannedReset{Listed: plan.Listed(), Leaves: theirs != ""}
	if tfx.SavePrivateState(ctx, resp.Private, diagnostics, stored); stored.Reset.Leaves {
		return
	}
	if err == nil && len(plan.Edits) > 0 {
		shared.WarnOfOtherStates(diagnostics)
		err = device.ClaimToDestroy(tfx.Claimant(ctx, resp, common.ID.ValueString()), prior.resets(config)...)
	}
	if tfx.Failed(diagnostics, resetAction, name, cmp.Or(err, plan.CheckConsent(common.consent()), r.Fleet.Permit(plan.Impact))) {
		return
	}
	announce(ctx, device, prior, plan, "is reset", diagnostics)
	warnSubPortsLost(prior, plan, diagnostics)
	if strings.HasPrefix(plan.Pending[string(fabric.State)], fabric.Down) {
		tfx.Warn(diagnostics, name, "will have a port brought up", port+
			` is shut, and its reset ends that. To leave it shut, first apply on_destroy = "keep".`)
	}
}

// OnDelete makes the reset that its plan listed.
func (r *switchResource[M, P]) OnDelete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state P = new(M)
	if resp.Diagnostics.Append(req.State.Get(ctx, state)...); resp.Diagnostics.HasError() {
		return
	}
	common, stored := state.common(), tfx.LoadPrivateState[privateState](ctx, req.Private)
	shared := r.offlineValues(state)
	switch {
	// With -replace, no plan has announced a reset, and the create that follows wants the same settings.
	case stored.Successor == common.ID.ValueString() || common.OnDestroy.ValueString() == keepOnDestroy:
		// A state of the first release does not record its switch's ledger. A switch that cannot be read stops nothing.
		if device, _, err := r.readSwitch(ctx, state); err == nil {
			shared.Device = device.LedgerName()
		}
		shared.Disown(ctx, req.Private)
	case stored.Reset != nil && stored.Reset.Leaves:
		// A later create may adopt only the values that this resource applied, and not those that a refresh copied from the switch.
		applied := stored.applied(state)
		maps.DeleteFunc(shared.Values, func(key, value string) bool { return !slices.Contains(applied[fabric.Key(key)], value) })
		shared.Disown(ctx, req.Private)
	default:
		if r.reset(ctx, state, stored, req.Private, &resp.Diagnostics); !resp.Diagnostics.HasError() {
			shared.Release(ctx, req.Private)
		}
	}
}

func (r *switchResource[M, P]) reset(ctx context.Context, state model, stored privateState, private tfx.Private, diagnostics *diag.Diagnostics) {
	common, name := state.common(), state.common().Switch.ValueString()
	device, config, err := r.readSwitch(ctx, state)
	if tfx.Failed(diagnostics, resetAction, name, err) {
		return
	}
	// Another state can have taken the same values since the plan. A successor in this run is dealt with below.
	if !slices.ContainsFunc(state.resets(config), device.Claimed) {
		stored.Kept = append(stored.Kept, r.valuesOn(device, state).ValuesToKeep(ctx, private, diagnostics)...)
	}
	want, stay := removal(state, stored.Kept)
	if len(want) == 0 && len(stay) > 0 {
		return
	}
	planned := cmp.Or(stored.Reset, &plannedReset{}).Impact
	outcome := r.submit(ctx, change{plan: state, prior: state}, planned, resetAction, diagnostics, fabric.Request{Want: want, Removal: true, Approve: func(now fabric.Plan) error {
		// Skip the reset if another resource of this run manages the port. The plan cannot see one whose switch or port was unknown, or that create_before_destroy made.
		if slices.ContainsFunc(state.resets(config), device.Claimed) {
			return fabric.ErrSkip
		}
		err := stored.Reset.allows(now, config.Overwritten(portOf(state), stored.applied(state)))
		if err == nil && isBreakout(state) {
			err = r.checkSubPortsFree(ctx, device, config, now)
		}
		if err != nil {
			return withPort(state, err)
		}
		return r.Fleet.Permit(now.Impact)
	}})
	if errors.Is(outcome.Err, fabric.ErrSkip) {
		tfx.Warn(diagnostics, name, "was not reset for a destroyed resource", fmt.Sprintf(
			"Another resource in this run has taken over from %s. A moved block keeps track of its settings when a resource is renamed.", common.ID.ValueString()))
	}
}

// allows refuses a reset that its plan did not list. With no plan it refuses any write, since another resource may manage the same settings.
func (p *plannedReset) allows(now fabric.Plan, overwritten string) error {
	switch {
	case len(now.Edits) == 0:
		return nil
	case p == nil:
		return errors.New("the plan could not list this reset, because the provider's configuration was not known yet, or the resource is tainted. " +
			"Nothing was written; untaint it if so, and plan again")
	case overwritten != "":
		return fmt.Errorf("the switch has changed since it was last refreshed: someone else has set %s. Nothing was written; plan again, with a refresh", overwritten)
	}
	return now.Within(p.Listed)
}

// warnLeft is for a destroy that leaves all of its settings, since whoever has changed one may count on the others too.
func warnLeft(state model, theirs string, diagnostics *diag.Diagnostics) {
	tfx.Warn(diagnostics, state.common().Switch.ValueString(), "keeps "+cmp.Or(portOf(state), "its RoCE settings")+", which someone else has taken over",
		"It has "+theirs+", which this resource did not apply, so the destroy leaves it as it is. "+
			"To reset it all the same, import the resource afresh, and destroy that.")
}

// warnSubPortsLost has a summary of its own, so that the CLI does not fold it into another port's warning.
// With -target, or from another state, this plan does not see the sub-ports' resources.
func warnSubPortsLost(state model, plan fabric.Plan, diagnostics *diag.Diagnostics) {
	if !isBreakout(state) || len(plan.Lost) == 0 {
		return
	}
	var lost []string
	for _, loss := range plan.Lost {
		lost = append(lost, loss.Change+" "+loss.Setting)
	}
	tfx.Warn(diagnostics, state.common().Switch.ValueString(), "will lose the settings of the sub-ports of "+portOf(state),
		"Undoing the split removes "+strings.Join(lost, ", ")+". The apply is refused if a connectx_switch_port outside this plan, "+
			`as with -target or in another state, may hold them. To leave the split on the switch, first apply on_destroy = "keep" on the breakout.`)
}
