package switches

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/advice"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

const (
	planAction  = "plan the switch's settings"
	startupName = "startup configuration"
	// unwrittenSpeed is a key of pending_changes that only explains. It is no reason to plan a change or to write.
	unwrittenSpeed = "speed (not written)"
)

// ValidateConfig checks the values offline.
func (r *switchResource[M, P]) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config P = new(M)
	if resp.Diagnostics.Append(req.Config.Get(ctx, config)...); !resp.Diagnostics.HasError() {
		_, err := config.fields().settings()
		tfx.Invalid(&resp.Diagnostics, err)
	}
}

// change is a create or an update being planned. Prior is nil for a create.
type change struct {
	plan, prior model
	private     privateState
	claimant    fleet.Claimant
	differs     bool
	// recreates marks the create of a -replace, whose values are its predecessor's.
	recreates bool
	// kept names the dropped keys that the apply leaves to another resource.
	kept []string
}

// want is what the plan sets, and what it takes off. A setting that only an import brought into the state stays on the switch.
func (c change) want() (fabric.Settings, error) {
	want, err := c.plan.fields().settings()
	if c.prior != nil && !c.private.Imported {
		want, _ = want.With(c.plan.fields().dropped(c.prior.fields())).Keeping(c.kept)
		want = want.Releasing(c.prior.fields().stateSettings())
	}
	return want, err
}

// OnPlan predicts what the change disturbs, and refuses what the switch is known to refuse.
func (r *switchResource[M, P]) OnPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var plan, prior P = new(M), new(M)
	c := change{plan: plan}
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, prior)...)
		c.prior, c.private = prior, tfx.LoadPrivateState[privateState](ctx, req.Private)
	}
	if req.Plan.Raw.IsNull() {
		r.planDestroy(ctx, prior, resp)
		return
	}
	if resp.Diagnostics.Append(req.Config.Get(ctx, plan)...); resp.Diagnostics.HasError() {
		return
	}
	common := plan.common()
	if c.prior != nil {
		same, err := r.sameSwitch(ctx, plan, prior)
		if tfx.Failed(&resp.Diagnostics, planAction, common.Switch.ValueString(), err) {
			return
		}
		if fromPriorState(plan, prior, same, resp); len(resp.RequiresReplace) > 0 {
			// Terraform plans the new resource next, as a create, but never the old one's destroy.
			r.planDestroy(ctx, prior, resp)
			return
		}
	}
	idKnown := setID(plan)
	c.claimant = tfx.Claimant(ctx, resp, common.ID.ValueString())
	if c.prior == nil {
		// In a replacement this is the old resource's private state, and goes to its Delete.
		replaced := tfx.LoadPrivateState[privateState](ctx, req.Private)
		// A replacement for another switch or port has planned a reset.
		c.recreates = replaced.Applied != nil && replaced.Reset == nil
		replaced.Successor = common.ID.ValueString()
		tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, replaced)
	}

	var device *fleet.Switch
	var config *fabric.Config
	var err error
	if r.Fleet != nil && !common.Switch.IsUnknown() {
		device, config, err = r.readSwitch(ctx, plan)
	}
	if config != nil {
		warnRolledBack(device, plan, &resp.Diagnostics)
	}
	plan.setOutputs(config)
	keepAffectedPorts(plan, c.prior)
	c.differs = !tfx.Unchanged(ctx, req, resp, plan)
	if config != nil && idKnown {
		err = c.checkCage(device, config, req.Config.Raw.IsFullyKnown())
	}
	switch {
	case err != nil:
	case config != nil && idKnown && req.Config.Raw.IsFullyKnown():
		if err = r.predict(ctx, c, device, config, &resp.Diagnostics); c.prior != nil {
			r.droppedToKeep(ctx, c, req.Private, &resp.Diagnostics) // The plan only warns.
		}
	case c.prior != nil && req.Config.Raw.IsFullyKnown() && sameConfiguration(plan, prior):
		// With the provider's configuration unknown, there is nothing to compare with.
		resp.Plan.Raw = req.State.Raw
		return
	default:
		err = predictUnknown(ctx, c, device, config, idKnown, &resp.Diagnostics)
	}
	tfx.Failed(&resp.Diagnostics, planAction, common.Switch.ValueString(), explain(plan, err))
	resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)
}

// sameSwitch is true also of a new name that leads to the switch of the old one.
// It fails if the new name cannot be read, which is no sign of another switch.
func (r *switchResource[M, P]) sameSwitch(ctx context.Context, plan, prior model) (bool, error) {
	if name := plan.common().Switch; r.Fleet == nil || name.IsUnknown() || name.Equal(prior.common().Switch) {
		return name.Equal(prior.common().Switch), nil
	}
	renamed, _, err := r.readSwitch(ctx, plan)
	if err != nil {
		return false, err
	}
	old, _, err := r.readSwitch(ctx, prior)
	return err == nil && renamed.Is(old), nil
}

// fromPriorState starts the plan from the prior state, or plans a replacement for another switch or port.
func fromPriorState(plan, prior model, sameSwitch bool, resp *resource.ModifyPlanResponse) {
	if !sameSwitch {
		resp.RequiresReplace.Append(path.Root("switch"))
	}
	if port := plan.port(); port != nil {
		if *port = tfx.KeepSpelling(*port, *prior.port(), fabric.ParsePort); !port.Equal(*prior.port()) {
			resp.RequiresReplace.Append(path.Root("port"))
		}
	}
	plan.fields().keepSpelling(prior.fields())
	plan.common().Impact, plan.common().PendingChanges = prior.common().Impact, prior.common().PendingChanges
	plan.common().AffectedHosts, plan.common().FarEnds = prior.common().AffectedHosts, prior.common().FarEnds
}

func sameConfiguration(plan, prior model) bool {
	sameText := func(a, b attr.Value) bool { return a.String() == b.String() }
	a, b := plan.common(), prior.common()
	if bgp, routes := plan.(*bgpModel); routes {
		if was, _ := prior.(*bgpModel); !slices.EqualFunc(bgp.arguments(), was.arguments(), sameText) {
			return false
		}
	}
	return maps.EqualFunc(plan.fields(), prior.fields(), sameText) &&
		a.AllowSwitchdRestart.Equal(b.AllowSwitchdRestart) && a.AllowFileOverwrite.Equal(b.AllowFileOverwrite) && a.OnDestroy.Equal(b.OnDestroy)
}

// predictUnknown still refuses a wrong port, and those of the values that are known.
func predictUnknown(ctx context.Context, c change, device *fleet.Switch, config *fabric.Config, idKnown bool, diagnostics *diag.Diagnostics) error {
	common := c.plan.common()
	common.Impact, common.PendingChanges, common.AffectedHosts = types.StringUnknown(), types.MapUnknown(types.StringType), types.StringUnknown()
	var reach string
	if config != nil && idKnown {
		reach = describeInterrupted(ctx, device, fabric.Plan{Impact: impact.LinkFlap, Ports: ownPorts(config, c.plan), EveryPort: c.plan.port() == nil})
	}
	if breakout, splits := c.plan.(*breakoutModel); splits {
		breakout.AffectedPorts = types.ListUnknown(types.StringType)
	}
	tfx.Warn(diagnostics, cmp.Or(common.Switch.ValueString(), "A switch"), "may have a link interrupted",
		"Some of its settings are known only after apply. The provider's max_impact is the ceiling."+reach)
	if config == nil || !idKnown {
		return nil
	}
	want, err := c.plan.fields().settings()
	if err != nil || isBreakout(c.plan) && want[fabric.Breakout] == "" {
		return err
	}
	if slices.ContainsFunc(fabric.LinkKeys, c.plan.fields().unknown) {
		maps.DeleteFunc(want, func(key fabric.Key, _ string) bool { return slices.Contains(fabric.LinkKeys, key) })
	}
	if _, err := planOn(device, config, c.plan, want); err != nil {
		return err
	}
	device.Announce(portOf(c.plan), want)
	return device.Claim(c.claimant, c.plan.claims(config)...)
}

// planOn plans a port on the switch as the run's splits will leave it, and a split on the switch as it is.
func planOn(device *fleet.Switch, config *fabric.Config, m model, want fabric.Settings) (fabric.Plan, error) {
	if _, splits := want[fabric.Breakout]; !splits {
		config = device.AfterSplits(config)
	}
	if portOf(m) == fabric.BGP {
		config = device.AfterPortChanges(config)
	}
	plan, err := config.Plan(portOf(m), want)
	return plan.WithConsent(m.common().consent()), cmp.Or(err, plan.CheckConsent(m.common().consent()))
}

func (r *switchResource[M, P]) predict(ctx context.Context, c change, device *fleet.Switch, config *fabric.Config, diagnostics *diag.Diagnostics) error {
	common, port := c.plan.common(), portOf(c.plan)
	want, err := c.want()
	if err != nil {
		return err
	}
	now, err := planOn(device, config, c.plan, want)
	if err != nil {
		return err
	}
	if err := device.Claim(c.claimant, c.plan.claims(config)...); err != nil {
		return err
	}
	if bgp, routes := c.plan.(*bgpModel); routes {
		if err := bgp.claimAddresses(r.Fleet, c.claimant); err != nil {
			return err
		}
	}
	if err := r.checkUnshared(ctx, device, config, c); err != nil {
		return err
	}
	// The plan during apply must repeat the first, so plan from what the refresh saw. Within fails below if more is needed now.
	planned, observed := now, config
	if c.private.Observed != nil {
		observed = config.WithPort(port, *c.private.Observed, c.private.Dormant)
		if planned, err = planOn(device, observed, c.plan, want); err != nil {
			return err
		}
	}
	// An apply always saves, so unsaved keys need listing only if nothing else changes.
	if c.private.Unsaved || len(planned.Pending) == 0 && slices.ContainsFunc(c.private.UnsavedKeys, func(key fabric.Key) bool { return want[key] != "" }) {
		planned.Pending[startupName] = "not saved -> saved"
	}
	// A takeover is an update even if it writes nothing, since only an apply can record whose the values are.
	takenOver := observed.TakenOver(port, want, c.private.applied(c.prior))
	if !c.differs && len(planned.Pending) == 0 && takenOver == "" {
		return nil
	}
	if err = now.Within(planned.Listed()); err == nil && c.private.Cage != nil {
		err = c.private.Cage.Covers(now)
	}
	if err := cmp.Or(err, r.Fleet.Permit(planned.Impact)); err != nil {
		return withPort(c.plan, err)
	}

	shown := maps.Clone(planned.Pending)
	if planned.UnwrittenSpeed != "" {
		shown[unwrittenSpeed] = planned.UnwrittenSpeed + " -> negotiated, since a written speed would end auto-negotiation"
	}
	if takenOver != "" {
		tfx.AnnounceTakeover(diagnostics, shown, common.Switch.ValueString(), common.ID.ValueString(), takenOver)
	}
	common.predict(planned.Impact, shown)
	common.AffectedHosts = c.affectedHosts(planned)
	widenAffectedPorts(c.plan, config, planned)
	if c.prior == nil || len(planned.Pending) > 0 {
		device.Announce(port, want)
	}
	announce(ctx, device, c.plan, planned, "changes", diagnostics)
	if c.private.Imported {
		warnUnmanaged(c, diagnostics)
	}
	return nil
}

func announce(ctx context.Context, device *fleet.Switch, m model, plan fabric.Plan, verb string, diagnostics *diag.Diagnostics) {
	name, what := m.common().Switch.ValueString(), cmp.Or(portOf(m), "The whole switch")
	reach := describeInterrupted(ctx, device, plan) + describeTurn(ctx, device, plan)
	tfx.WarnImpact(diagnostics, name, plan.Impact, fmt.Sprintf("%s %s at once:%s%s", what, verb, impact.List(plan.Pending), reach))
	advice.SwitchPlan(tfx.Warner(diagnostics, name), what, plan)
	if len(plan.Edits) > 0 && m.common().consent() != (fabric.Consent{}) {
		tfx.Warn(diagnostics, name, "may have all of its links interrupted",
			m.common().ID.ValueString()+" allows the switch to restart switchd, or to overwrite files that were edited by hand, if it asks to.")
	}
}

func warnUnmanaged(c change, diagnostics *diag.Diagnostics) {
	if names := fabric.KeyNames(c.plan.fields().dropped(c.prior.fields()).Keys()); len(names) > 0 {
		tfx.Warn(diagnostics, c.plan.common().Switch.ValueString(), "keeps imported settings", fmt.Sprintf(
			"%s came with %s, which the configuration does not set. They leave the state, and stay on the switch.",
			c.plan.common().ID.ValueString(), strings.Join(names, ", ")))
	}
}
