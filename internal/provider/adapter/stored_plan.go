package adapter

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/advice"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

const planAction = "plan the firmware settings"

// change is a create or an update being planned.
type change struct {
	plan model
	want firmware.Values
	// differs says that the plan is not the prior state.
	differs bool

	// The rest is empty for a create.
	prior     model
	private   privateState
	originals firmware.Values
	// applied is what the last apply stored.
	applied firmware.Values
	// priorParameters is what `parameters` held in the prior state.
	priorParameters firmware.Values
	// dropped holds the original values of keys that have left the configuration.
	dropped firmware.Values
	// sameSettings marks an update that writes nothing, such as a respelling or a new on_destroy.
	sameSettings bool
}

// planChange plans a create, an update or a replacement.
func (r *storedResource[M, P]) planChange(ctx context.Context, c change, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) (err error) {
	common := c.plan.stored()
	host := r.HostToPlan(ctx, common.HostModel)
	if err := cmp.Or(c.plan.setDefaults(ctx, &r.Resource, c.prior, req.Private), common.ExplainAddress(ctx, host)); err != nil {
		return err
	}
	if err := c.resolveProfile(ctx, host); err != nil {
		return err
	}
	c.want, err = wanted(c.plan)
	known := !errors.Is(err, errUnknown) && !common.PCIAddress.IsUnknown()
	if known && tfx.Invalid(&resp.Diagnostics, err) || c.prior != nil && r.planReplacement(ctx, c, resp) {
		return nil
	}
	setDerived(c.plan)
	if c.prior != nil && known {
		if err := c.fromPriorState(); err != nil {
			return err
		}
		c.differs = !tfx.Unchanged(ctx, req, resp, c.plan) || len(c.dropped) > 0 || host != nil && c.private.Replaced != nil
	}

	switch {
	case known && host != nil:
		c.differs, err = r.predict(ctx, host, c, resp)
	case c.differs:
		err = predictUnknown(ctx, host, c.plan, c.prior != nil, resp)
	default:
		err = checkAsUser(ctx, r.Host(common.HostModel), common)
	}
	if err == nil && c.differs {
		resp.Diagnostics.Append(resp.Plan.Set(ctx, c.plan)...)
	}
	return err
}

// planReplacement reports whether the resource moves to another machine, function or port. Terraform
// then plans the new resource as a create, but never the old one's destroy, so that is planned here.
func (r *storedResource[M, P]) planReplacement(ctx context.Context, c change, resp *resource.ModifyPlanResponse) bool {
	device, priorDevice := &c.plan.stored().DeviceModel, c.prior.stored().DeviceModel
	c.plan.fromPriorState(c.prior, resp)
	if r.ReplaceIfMoved(ctx, device, priorDevice, resp); len(resp.RequiresReplace) == 0 {
		return false
	}
	r.planDestroy(ctx, c.prior, resp)
	device.WarnIfReplacedBlindly(priorDevice, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.Plan.Set(ctx, c.plan)...)
	return true
}

func sameTyped(a, b model) bool {
	first, _ := a.typedValues()
	second, _ := b.typedValues()
	return maps.Equal(first, second)
}

// fromPriorState copies the computed attributes into the plan, and finds what the configuration has dropped.
//
// A new spelling of `parameters` is an update that writes nothing. The old spelling cannot be kept: a plan with an
// unknown element shows the new one, and the plan during apply, which knows the element, must agree with that.
func (c *change) fromPriorState() (err error) {
	common, prior := c.plan.stored(), c.prior.stored()
	common.Impact, common.PendingChanges, common.RequiresReboot = prior.Impact, prior.PendingChanges, prior.RequiresReboot
	common.OriginalValues, common.CardGUID, common.CardFamily = prior.OriginalValues, prior.CardGUID, prior.CardFamily
	if common.BackupPath = prior.BackupPath; common.ResetUnmanaged.ValueBool() {
		common.ResetValues = prior.ResetValues
	}

	port, _ := c.plan.port()
	now, _ := common.parameterValues(port)
	before, unreadable := prior.parameterValues(port)
	c.sameSettings = unreadable == nil && maps.Equal(before, now) && common.SameSettings(prior.DeviceModel) && sameTyped(c.plan, c.prior) &&
		maps.Equal(tfx.Texts(common.PresetParameters), tfx.Texts(prior.PresetParameters)) && maps.Equal(common.profileValues(), prior.profileValues())

	c.priorParameters = before
	c.applied, _ = prior.lastWanted() // A refresh reports a damaged target.
	c.originals, err = prior.originals()
	c.dropped = firmware.Dropped(c.originals, c.want)
	return err
}

// predictUnknown plans a change whose settings or host are not known yet. If the device is known, it still refuses a wrong one.
func predictUnknown(ctx context.Context, host *fleet.Host, plan model, exists bool, resp *resource.ModifyPlanResponse) error {
	common := plan.stored()
	common.PredictUnknown()
	if known := knownParameters(plan); len(known) > 0 {
		advice.Risks(tfx.Warner(&resp.Diagnostics, cmp.Or(common.Host.ValueString(), "A host")), cmp.Or(common.PCIAddress.ValueString(), "Its card"), known, nil, known)
	}
	common.RequiresReboot = types.BoolUnknown()
	common.OriginalValues, common.CardGUID, common.CardFamily = types.MapUnknown(types.StringType), types.StringUnknown(), types.StringUnknown()
	if common.BackupPath = types.StringUnknown(); common.ResetUnmanaged.IsUnknown() || common.ResetUnmanaged.ValueBool() {
		common.ResetValues = types.MapUnknown(types.StringType)
	}
	if host == nil || common.ID.IsUnknown() {
		return nil
	}
	// The ports of a known layout must be usable although another setting is not known.
	var layoutValues firmware.Values
	if layout, managed := plan.layout(); managed {
		layoutValues = layout.Values()
	}
	observed, err := readCard(ctx, host, common, layoutValues)
	if err != nil {
		return err
	}
	owned(host, plan, observed.Card.Function).PlanTakeover(ctx, exists, resp)
	_, err = observed.claim(ctx, host, plan, layoutValues, resp)
	return err
}

// claim refuses the wrong card and a second owner, and returns what is wanted of the whole chip.
func (p snapshot) claim(ctx context.Context, host *fleet.Host, plan model, values firmware.Values, resp *resource.ModifyPlanResponse) (firmware.Values, error) {
	if err := p.checkFit(plan); err != nil {
		return nil, err
	}
	if err := host.Claims.Claim(ctx, tfx.Claimant(ctx, resp, plan.stored().ID.ValueString()), plan.claims(p.Card.Function, values)...); err != nil {
		return nil, err
	}
	return declareForChip(ctx, host, p.Card.Function, plan, values)
}
