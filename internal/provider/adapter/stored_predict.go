package adapter

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/advice"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// prediction is a change with known settings, together with what the run's first read of the card says about it.
type prediction struct {
	change
	snapshot

	host *fleet.Host

	// allOriginals adds what the chip's first backup knows to the state's original values.
	allOriginals firmware.Values
	// reverts put dropped keys back to their originals, and resets are those of reset_unmanaged.
	reverts, resets firmware.Values
	// chipValues is what the chip's resources want of the whole chip.
	chipValues firmware.Values
	takeover   tfx.Takeover

	// goal is what the card is to store, and writes the part of it that it does not store yet.
	goal, writes firmware.Values
	assessment   firmware.Assessment
}

// predict reports whether there is a change to apply, and puts it in the plan.
func (r *storedResource[M, P]) predict(ctx context.Context, host *fleet.Host, c change, resp *resource.ModifyPlanResponse) (bool, error) {
	p := prediction{change: c, host: host}
	if err := p.read(ctx); err != nil {
		return false, err
	}
	if err := p.claimAndCheck(ctx, resp); err != nil {
		return false, err
	}
	if !p.differs && !p.hasHiddenDrift() && p.takeover == "" {
		return false, nil
	}
	if err := p.assessImpact(); err != nil {
		return false, err
	}
	if err := r.Fleet.PermitOn(p.Card.Function, p.assessment.Impact, p.plan.stored().OptIns()); err != nil {
		return false, err
	}
	if err := p.checkWrites(ctx); err != nil {
		return false, err
	}
	p.setAttributes()
	p.warn(ctx, &resp.Diagnostics)
	return true, nil
}

// read asks the card, and finds the values that go back to an original or a default.
func (p *prediction) read(ctx context.Context) (err error) {
	if p.snapshot, err = readCard(ctx, p.host, p.plan.stored(), p.private.Restored.With(p.dropped).With(p.want)); err != nil {
		return err
	}
	var restored firmware.Values
	if p.allOriginals, restored, err = p.ToRestore(ctx, p.originals, p.priorParameters, p.want); err != nil {
		return err
	}
	p.reverts, p.resets = p.revertValues(restored, p.want, p.private), p.Rows.Resets(p.want)
	return nil
}

// claimAndCheck is for every plan, also one with no change: it refuses a second owner, and settings that the card would refuse.
func (p *prediction) claimAndCheck(ctx context.Context, resp *resource.ModifyPlanResponse) (err error) {
	if p.chipValues, err = p.claim(ctx, p.host, p.plan, p.reverts.With(p.want), resp); err != nil {
		return err
	}
	p.takeover = owned(p.host, p.plan, p.Card.Function).PlanTakeover(ctx, p.prior != nil, resp)
	port, _ := p.plan.port()
	return p.plan.stored().profile.Explain(p.Check(ctx, p.want, p.chipValues.With(p.reverts)), p.Rows, port)
}

// hasHiddenDrift reports drift that no attribute shows: a reset that is due, or a valid bit that is off.
func (p *prediction) hasHiddenDrift() bool {
	validBits := p.Rows.WithValidBits(p.want).Without(p.want)
	return len(p.resets) > 0 || len(firmware.Differing(validBits, p.Rows.Stored(validBits))) > 0
}

// assessImpact compares what the card is to store with what it runs.
func (p *prediction) assessImpact() error {
	if p.plan.stored().replacedBy(p.Card.Chip) {
		return fmt.Errorf("%s has been replaced since the last refresh; plan again, with a refresh", p.Card)
	}
	if err := p.Card.CheckValidBits(p.Rows, p.want, p.resets.With(p.reverts), p.allOriginals); err != nil {
		return err
	}
	p.goal = p.Rows.Visible(p.revertValues(p.private.Restored, p.want, p.private).With(p.reverts)).With(p.Rows.Resolve(p.want))
	if p.Future {
		p.goal = p.goal.WithValidBitsOn()
	}
	p.writes = firmware.Differing(p.goal, p.Rows.Stored(p.goal))

	// The plan during apply must repeat the first, so both go by what the refresh saw. It fails if the card now needs more.
	running := p.Rows.Running(p.goal, p.chipValues)
	p.assessment = p.Assess(p.goal, running.With(p.private.Running))
	if err := p.Assess(p.goal, running).Within(p.assessment.Impact, p.assessment.Pending); err != nil {
		return fmt.Errorf("%s %w", p.Card, err)
	}
	if p.sameSettings && len(p.dropped) == 0 && !p.hasHiddenDrift() {
		p.assessment.Impact = impact.None
	}
	return nil
}

// checkWrites refuses a write that the plan does not show, or that this host may not make.
func (p *prediction) checkWrites(ctx context.Context) error {
	if p.Future || len(p.writes) == 0 {
		return nil
	}
	if err := p.checkListed(p.change, p.writes, p.assessment.Pending); err != nil {
		return err
	}
	return p.Card.CheckPrivilege(ctx, p.host)
}

// setAttributes puts the outcome in the plan, and leaves unknown what only the apply can tell.
func (p *prediction) setAttributes() {
	m := p.plan.stored()
	m.predict(p.assessment)
	m.PendingChanges = tfx.StringMap(p.takeover.AddTo(p.private.Replaced.AddTo(p.withUnfinishedRestores(p.assessment.Pending, p.goal))))
	if p.originals == nil || len(p.dropped) > 0 || len(p.want.Parameters().Without(p.originals)) > 0 {
		m.OriginalValues = types.MapUnknown(types.StringType)
	}
	if p.originals == nil {
		m.CardGUID, m.CardFamily = types.StringUnknown(), types.StringUnknown()
	}
	if m.BackupPath.IsNull() {
		m.BackupPath = types.StringUnknown()
	}
	m.listResets(p.Rows, p.resets)
}

func (p *prediction) warn(ctx context.Context, diagnostics *diag.Diagnostics) {
	tfx.WarnImpact(diagnostics, p.host.Name, p.assessment.Impact, p.stagingNote(p.assessment, p.Rows.Resolve(p.want)))
	p.warnOfLimits(p.host.Name, p.plan, p.want, diagnostics)
	advice.Risks(tfx.Warner(diagnostics, p.host.Name), p.Card.String(), p.want, p.reverts, p.writes)
	p.warnOfHardware(ctx, p.host, p.change, p.assessment, diagnostics)
}

func (p snapshot) stagingNote(assessment firmware.Assessment, want firmware.Values) string {
	if p.Future {
		return fmt.Sprintf("%s exists only after its chip's split. A connectx_activation with this resource's target then writes:%s",
			p.Card, impact.List(assessment.Pending))
	}
	note := fmt.Sprintf("%s will store, but not yet run:%s\n\n", p.Card, impact.List(assessment.Pending))
	if assessment.Impact == impact.PowerCycle {
		return note + "This resource only stages. The card loads these when the host is next powered off and on."
	}
	note += "This resource only stages. A connectx_activation with its target loads the change."
	for name := range assessment.Pending {
		if _, inTarget := want[name]; !inTarget {
			return note + " A value that goes back to its original is in no target: change the activation's triggers to load it."
		}
	}
	return note
}
