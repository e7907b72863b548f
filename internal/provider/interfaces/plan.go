package interfaces

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/host/workload"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/run/advice"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

const planAction = "plan the network settings"

// change is a create or an update being planned.
type change struct {
	plan model
	// want is nil while settings are unknown, and previous for a create.
	want, previous *network.Interface
	snapshot       *network.Snapshot
	bootDrift      map[string]string
	replaced       *tfx.CardReplacement
	differs        bool
	// needsMark is set for an import that has not been applied yet.
	needsMark bool
}

// OnPlan predicts what the change disturbs. Drift that no attribute shows becomes a pending change.
func (r *interfaceResource[M, P]) OnPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var plan, prior P = new(M), new(M)
	exists := !req.State.Raw.IsNull()
	if exists {
		resp.Diagnostics.Append(req.State.Get(ctx, prior)...)
	}
	if req.Plan.Raw.IsNull() {
		r.planDestroy(ctx, prior, resp)
		return
	}
	if resp.Diagnostics.Append(req.Config.Get(ctx, plan)...); resp.Diagnostics.HasError() {
		return
	}
	common := plan.common()
	host := r.HostToPlan(ctx, common.HostModel)
	if tfx.Failed(&resp.Diagnostics, planAction, common.Host.ValueString(), common.ExplainAddress(ctx, host)) {
		return
	}
	name := common.Host
	if exists && r.SameHost(ctx, common.HostModel, prior.common().HostModel) {
		// Addresses derived from a new name would reset the virtual functions.
		name = types.StringValue(cmp.Or(tfx.LoadPrivateState[privateState](ctx, req.Private).FirstHost, prior.common().Host.ValueString()))
	}
	plan.setDefaults(name)
	c := change{plan: plan}
	if req.Config.Raw.IsFullyKnown() {
		want, err := wanted(ctx, plan)
		if c.want = &want; tfx.Invalid(&resp.Diagnostics, err) {
			return
		}
	}
	identify(plan, c.want)

	if exists {
		plan.fromPriorState(prior, resp)
		keepTuningSpelling(plan, prior)
		if r.ReplaceIfMoved(ctx, &common.DeviceModel, prior.common().DeviceModel, resp); len(resp.RequiresReplace) > 0 {
			// Terraform plans the new resource next, as a create, but never the old one's destroy.
			r.planDestroy(ctx, prior, resp)
			tfx.Failed(&resp.Diagnostics, planAction, common.Host.ValueString(), r.checkLeftLive(ctx, prior, c))
			common.WarnIfReplacedBlindly(prior.common().DeviceModel, &resp.Diagnostics)
			return
		}
		// Keep an equivalent target as it is spelled. A new spelling would update everything that refers to it, and could be in an activation's triggers.
		if rollout.SameTarget(common.Target.ValueString(), prior.common().Target.ValueString()) && !common.Target.IsUnknown() {
			common.Target = prior.common().Target
		}
		common.Impact, common.PendingChanges = prior.common().Impact, prior.common().PendingChanges
		have, err := lastWanted(ctx, prior)
		if tfx.Failed(&resp.Diagnostics, planAction, common.Host.ValueString(), err) {
			return
		}
		private := tfx.LoadPrivateState[privateState](ctx, req.Private)
		c.previous, c.snapshot, c.bootDrift, c.replaced = &have, private.Snapshot, private.BootDrift, private.Replaced
		c.needsMark = private.Imported && !tfx.HasOwnerMark(ctx, req.Private)
	}
	c.differs = !tfx.Unchanged(ctx, req, resp, plan)
	if r.Fleet != nil && c.want != nil {
		holder := fleet.HolderOf(common.Host.ValueString(), c.want.Device.PCI)
		if tfx.Failed(&resp.Diagnostics, planAction, common.Host.ValueString(), r.Fleet.UseAddresses(common.ID.ValueString(), holder, c.want.Addresses)) {
			return
		}
	}

	var err error
	switch named := r.Host(common.HostModel); {
	case host != nil && c.want != nil:
		c.differs, err = predict(ctx, host, c, resp)
	case host == nil && named != nil && c.want != nil:
		if named.Reach.Unprivileged(ctx) && exists {
			err = checkAsUser(ctx, named, c)
		}
		if c.differs {
			common.PredictUnknown()
		}
	case c.differs:
		err = predictUnknown(ctx, host, c, resp)
	}
	if tfx.Failed(&resp.Diagnostics, planAction, common.Host.ValueString(), err) || !c.differs {
		return
	}
	plan.fromHost(nil, network.Interface{})
	resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)
}

// checkLeftLive refuses a replacement that clashes with the old interface. With on_activation, a destroy leaves that one live.
func (r *interfaceResource[M, P]) checkLeftLive(ctx context.Context, prior model, c change) error {
	if c.want == nil || !prior.common().deferred() || !r.SameHost(ctx, c.plan.common().HostModel, prior.common().HostModel) {
		return nil
	}
	have, err := lastWanted(ctx, prior)
	if err != nil {
		return err
	}
	if err := c.want.Clash(have); err != nil {
		return fmt.Errorf("%w\n\nWith on_activation, %s stays live until a reboot. To have it taken off first, "+
			"apply apply_mode = \"immediate\" before this change", err, have.ID)
	}
	return nil
}

// claimPort applies the guards and claims the interface. Both need only the device to be known.
func claimPort(ctx context.Context, host *fleet.Host, c change, resp *resource.ModifyPlanResponse) (fleet.Port, tfx.Takeover, error) {
	id, _ := c.plan.interfaceID()
	port, err := host.Devices.Port(ctx, id, c.plan.common().OptIns())
	if err != nil {
		return port, "", err
	}
	thing := owned(host, c.plan, port.Status)
	if err := host.Claims.Claim(ctx, tfx.Claimant(ctx, resp, thing.ID), thing.Name); err != nil {
		return port, "", err
	}
	return port, thing.PlanTakeover(ctx, c.previous != nil, resp), nil
}

func predictUnknown(ctx context.Context, host *fleet.Host, c change, resp *resource.ModifyPlanResponse) error {
	common := c.plan.common()
	common.PredictUnknown()
	tfx.Warn(&resp.Diagnostics, cmp.Or(common.Host.ValueString(), "A host"), "may have a link interrupted",
		"Some network settings are known only after apply. The provider's max_impact is the ceiling.")
	if host == nil || common.ID.IsUnknown() {
		return nil
	}
	if _, _, err := claimPort(ctx, host, c, resp); err != nil {
		return err
	}
	warnIfBusy(ctx, host, c.plan, workload.Immediate, impact.LinkFlap, &resp.Diagnostics)
	return nil
}

// predict reports whether there is a change to apply.
func predict(ctx context.Context, host *fleet.Host, c change, resp *resource.ModifyPlanResponse) (bool, error) {
	common, want := c.plan.common(), *c.want
	port, takeover, err := claimPort(ctx, host, c, resp)
	if err != nil {
		return false, err
	}
	if err := host.Claims.Declare(ctx, tfx.Claimant(ctx, resp, common.ID.ValueString()), port, want); err != nil {
		return false, err
	}
	now, err := port.Network.Diff(want, c.previous)
	// Staging resets no virtual function, so one in use is for the activation to refuse.
	if err != nil && (!common.deferred() || !errors.Is(err, network.ErrVFInUse)) {
		return false, err
	}
	// Check these even if this resource has no change, since an activation may apply its settings.
	if err := cmp.Or(port.CheckDisturb(now.Impact()), port.CheckSession(want)); err != nil {
		return false, err
	}

	notOffered := port.CheckVFsOffered(ctx, want)
	if notOffered != nil {
		tfx.Warn(&resp.Diagnostics, host.Name, "withholds virtual functions", "They are staged for boot, but "+notOffered.Error()+".")
	}

	// The plan during apply must repeat the first one, so it uses the refresh's snapshot. It fails below if more has changed since.
	live := now
	if c.snapshot != nil {
		live, _ = port.Network.AtSnapshot(*c.previous, *c.snapshot).Diff(want, c.previous)
	}
	boot := port.Network.BootDiff(want).Map()
	if c.snapshot != nil && len(boot) == 0 && want.Encode() == c.previous.Encode() {
		// Boot files share the engine, so another state may have repaired it since the refresh. The saved plan still lists it.
		boot = c.bootDrift
	}
	if !c.differs && c.replaced == nil && takeover == "" && len(boot) == 0 && (common.deferred() || len(live) == 0) {
		if !c.needsMark {
			return false, nil
		}
		// Only an update leaves a mark, and without one the destroy of the state that set this up would remove it.
		takeover = "no owner mark"
	}
	if now.Impact() > live.Impact() {
		return false, fmt.Errorf("%s has changed since it was last refreshed: the change (%s) now has impact %q, which was not planned. "+
			"Nothing was written; plan again, with a refresh", port.Status, now, now.Impact())
	}
	if err := impact.CheckListed(live.Map(), now.Map()); err != nil {
		return false, fmt.Errorf("%s %w", port.Status, err)
	}
	if c.snapshot != nil && len(boot) > 0 {
		if err := impact.CheckListed(c.bootDrift, port.Network.BootDiff(*c.previous).Map()); err != nil {
			return false, fmt.Errorf("%s %w", port.Status, err)
		}
	}
	if c.previous == nil && !common.deferred() {
		live = append(live, port.Network.Takeover(want.ID)...)
	}
	if err := port.Permit(live.Impact()); err != nil {
		return false, err
	}

	pending := tfx.Merge(live.Map(), boot)
	common.Predict(live.Impact(), takeover.AddTo(c.replaced.AddTo(pending)))
	when := "at once"
	if common.deferred() {
		when = "at its activation"
	}
	tfx.WarnImpact(&resp.Diagnostics, host.Name, live.Impact(), fmt.Sprintf("%s changes %s:%s", port.Status, when, impact.List(live.Map())))
	warnIfBusy(ctx, host, c.plan, workload.Immediate, live.Impact(), &resp.Diagnostics)
	if notes := port.Network.Notes(want); len(notes) > 0 && notOffered == nil {
		tfx.Warn(&resp.Diagnostics, host.Name, "has network settings that will not take full effect", port.Status.String()+": "+strings.Join(notes, " "))
	}
	warnOfSpeed(ctx, host, c, port.Status, resp)
	return true, nil
}

// warnOfSpeed compares a new speed with the PCIe slot.
func warnOfSpeed(ctx context.Context, host *fleet.Host, c change, status network.Status, resp *resource.ModifyPlanResponse) {
	if c.want.Speed == 0 || c.previous != nil && c.previous.Speed == c.want.Speed {
		return
	}
	for _, address := range status.Functions {
		if function, err := host.Devices.Function(ctx, address, c.plan.common().OptIns()); err == nil {
			tfx.Hardware(&resp.Diagnostics, host).Speed(function, c.want.Speed)
		}
	}
}

// warnIfBusy is silent with on_activation: the activation makes the change, and warns of it.
func warnIfBusy(ctx context.Context, host *fleet.Host, m model, kind workload.Kind, level impact.Level, diagnostics *diag.Diagnostics) {
	if level > impact.None && !m.common().deferred() {
		advice.Busy(ctx, tfx.Warner(diagnostics, host.Name), host, liveChange(ctx, host, m, kind))
	}
}
