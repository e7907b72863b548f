package interfaces

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/host/workload"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

const applyAction = "apply the network settings"

// OnCreate saves no state when it fails: the resource would be tainted, and setting up is safe to repeat.
func (r *interfaceResource[M, P]) OnCreate(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan P = new(M)
	if resp.Diagnostics.Append(req.Plan.Get(ctx, plan)...); resp.Diagnostics.HasError() {
		return
	}
	if _, err := r.applyAsOwner(ctx, plan, nil, resp.Private, &resp.Diagnostics); !tfx.Failed(&resp.Diagnostics, applyAction, plan.common().Host.ValueString(), err) {
		id, _ := plan.interfaceID()
		tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, privateState{Card: cardGUID(ctx, r.Host(plan.common().HostModel), id)})
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

// OnUpdate saves what it observed when it fails.
func (r *interfaceResource[M, P]) OnUpdate(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, prior P = new(M), new(M)
	resp.Diagnostics.Append(req.Plan.Get(ctx, plan)...)
	if resp.Diagnostics.Append(req.State.Get(ctx, prior)...); resp.Diagnostics.HasError() {
		return
	}
	private := tfx.LoadPrivateState[privateState](ctx, req.Private)
	private.Snapshot = nil
	var after *network.State
	have, err := lastWanted(ctx, prior)
	if err == nil {
		after, err = r.applyAsOwner(ctx, plan, &have, resp.Private, &resp.Diagnostics)
	}
	if tfx.Failed(&resp.Diagnostics, applyAction, plan.common().Host.ValueString(), err) {
		plan = prior
		plan.common().Predict(impact.None, nil)
		if after != nil {
			observe(plan, after.Status(have.ID), have)
		}
	} else {
		private.Replaced = nil
		if old := prior.common().Host; !old.Equal(plan.common().Host) {
			private.FirstHost = cmp.Or(private.FirstHost, old.ValueString())
		}
	}
	tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, private)
	resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
}

// applyAsOwner applies the plan, and records on the host that this resource owns the interface.
func (r *interfaceResource[M, P]) applyAsOwner(ctx context.Context, plan model, previous *network.Interface, private tfx.Private, diagnostics *diag.Diagnostics) (after *network.State, err error) {
	host := r.Host(plan.common().HostModel)
	id, _ := plan.interfaceID()
	observed, err := host.Snapshot.Network(ctx, id.Device)
	if err != nil {
		return nil, err
	}
	err = owned(host, plan, observed.Status(id)).Write(ctx, private, diagnostics, func() (err error) {
		after, err = r.apply(ctx, plan, previous)
		return err
	})
	return after, err
}

// apply changes the live host first, so that a change that is refused or rolled back is not staged.
func (r *interfaceResource[M, P]) apply(ctx context.Context, plan model, previous *network.Interface) (*network.State, error) {
	common := plan.common()
	host := r.Host(common.HostModel)
	// The target tells a name that is set from one that is computed.
	want, err := lastWanted(ctx, plan)
	if err != nil {
		return nil, err
	}
	options := network.Options{Previous: previous, Ceiling: common.PlannedImpact()}
	if options.First, err = host.Snapshot.Network(ctx, want.Device); err != nil {
		return nil, err
	}
	if err := r.Fleet.Permit(options.Ceiling); err != nil {
		return nil, err
	}
	// Nothing runs yet on a port that this run's own reboot has made ready, and the plan showed that reboot.
	if host.Rebooted() && options.First.Waiting(want) != network.NoWait {
		options.Ceiling = max(options.Ceiling, impact.LinkFlap)
	}
	if !host.Rebooted() {
		options.Planned = options.First
	}
	live := false
	if !common.deferred() {
		if options.First.Waiting(want) == network.NoWait && len(options.First.BootDiff(want)) > 0 {
			if err := network.CheckStageable(ctx, host, want); err != nil {
				return nil, err
			}
		}
		options.Approve = host.Changes.IfIdle(liveChange(ctx, host, plan, workload.Immediate))
		options.BeforeChange = func() { host.Changes.NoteLink(ctx, want.ID) }
		after, err := network.Apply(ctx, host, want, options)
		if live = err == nil; !live && !errors.Is(err, network.ErrNotReady) {
			return after, err
		}
	}
	after, err := network.Stage(ctx, host, want)
	switch {
	case err == nil:
		plan.fromHost(new(after.Status(want.ID)), want)
	case live:
		err = fmt.Errorf("%w\nThe settings are live, but would not outlast a reboot; apply again", err)
	}
	return after, err
}

// liveChange describes the resource's change, for the check of whether the host is busy.
func liveChange(ctx context.Context, host *fleet.Host, m model, kind workload.Kind) workload.Change {
	id, _ := m.interfaceID()
	return workload.Change{Kind: kind, Scope: host.Snapshot.LinkScope(ctx, id), Proceed: m.common().Proceeds()}
}
