package interfaces

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/host/workload"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

const removeAction = "remove the network settings"

// owned names an interface by its PCI function if it has exactly one. That way a resource
// with `interface` and one with `pci_address` conflict when they manage the same port.
func owned(host *fleet.Host, m model, status network.Status) tfx.Owned {
	id := status.ID
	if id.Device.Named() && len(status.Functions) == 1 {
		id.Device = network.ByPCI(status.Functions[0])
	}
	thing := fleet.InterfaceThing(id)
	return tfx.Owned{Host: host, Key: thing.Key, Name: thing.Name, ID: m.common().ID.ValueString()}
}

// removal is the destroy of an interface.
type removal struct {
	tfx.Destroy

	state   *commonModel
	have    network.Interface
	network *network.State
}

func removalOf(ctx context.Context, host *fleet.Host, state model) (removal, error) {
	have, err := lastWanted(ctx, state)
	if err != nil {
		return removal{}, fmt.Errorf("the state is damaged: %w", err)
	}
	observed, err := host.Snapshot.Network(ctx, have.Device)
	if err != nil {
		return removal{}, fmt.Errorf("%w\n\n%s", err, tfx.ForgetAdvice)
	}
	status := observed.Status(have.ID)
	destroy := tfx.Destroy{Owned: owned(host, state, status), Changed: status.HasOtherThan(have)}
	// A new owner that uses `interface` where we use `pci_address`, or the reverse, has its own boot file, and ours would
	// undo it at each boot. So remove ours, unless it has other settings: then it belongs to a third resource.
	mark, boot := host.Marks.LastKnown(ctx, destroy.Key), status.Boot.Settings
	if mark.Token != "" && !strings.HasSuffix(mark.ID, "/"+have.String()) && boot != nil && boot.Encode() == have.Encode() {
		destroy.Leftover = "boot file " + network.BootPath(have.ID)
		destroy.RemoveLeftover = func() error { return network.Unstage(ctx, host, have.ID) }
	}
	return removal{destroy, state.common(), have, observed}, nil
}

// changes lists the live changes, and applies the guards to them.
// With on_activation there are none: Terraform destroys before an activation could prepare the host.
func (d removal) changes(ctx context.Context) (network.Changes, error) {
	if d.state.deferred() || !d.network.Status(d.have.ID).Ready {
		return nil, nil
	}
	changes, err := d.network.Removal(d.have)
	if err != nil {
		return nil, err
	}
	port, err := d.Host.Devices.Port(ctx, d.have.ID, d.state.OptIns())
	if err != nil {
		return nil, err
	}
	return changes, port.Permit(changes.Impact())
}

// planDestroy warns of live changes, since a destroy has no planned attributes to show them.
func (r *interfaceResource[M, P]) planDestroy(ctx context.Context, prior model, resp *resource.ModifyPlanResponse) {
	host := r.HostToDestroy(ctx, prior.common().HostModel, &resp.Diagnostics)
	if host == nil {
		return
	}
	d, err := removalOf(ctx, host, prior)
	if tfx.Failed(&resp.Diagnostics, removeAction, host.Name, err) || d.PlanLeaving(ctx, resp) {
		return
	}
	if tfx.Failed(&resp.Diagnostics, removeAction, host.Name, host.Claims.ClaimToDestroy(ctx, tfx.Claimant(ctx, resp, d.ID), d.Name)) {
		return
	}
	if changes, err := d.changes(ctx); !tfx.Failed(&resp.Diagnostics, removeAction, host.Name, err) {
		tfx.WarnImpact(&resp.Diagnostics, host.Name, changes.Impact(), fmt.Sprintf("Destroy changes %s at once:%s", d.have.ID, impact.List(changes.Map())))
		if kept := network.NamesLeftBy(d.have); kept != "" {
			tfx.Warn(&resp.Diagnostics, host.Name, "keeps its names for now", fmt.Sprintf("After the destroy of %s, %s.", d.have.ID, kept))
		}
		tfx.SavePlannedDestroy(ctx, resp, host, changes.Map())
		warnIfBusy(ctx, host, prior, workload.Destroy, changes.Impact(), &resp.Diagnostics)
	}
}

func (r *interfaceResource[M, P]) OnDelete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state P = new(M)
	if resp.Diagnostics.Append(req.State.Get(ctx, state)...); resp.Diagnostics.HasError() {
		return
	}
	tfx.Failed(&resp.Diagnostics, removeAction, state.common().Host.ValueString(), r.remove(ctx, state, req.Private, &resp.Diagnostics))
}

func (r *interfaceResource[M, P]) remove(ctx context.Context, state model, private tfx.Private, diagnostics *diag.Diagnostics) error {
	planned := tfx.LoadPlannedDestroy(ctx, private)
	host, err := r.HostToDelete(ctx, state.common().HostModel, planned)
	if err != nil {
		return err
	}
	d, err := removalOf(ctx, host, state)
	if err != nil {
		return err
	}
	id := d.have.ID
	return d.Run(ctx, private, diagnostics, func(runner ssh.Runner) error {
		changes, err := d.changes(ctx)
		if err != nil {
			return err
		}
		if err := planned.CheckListed(changes.Map()); err != nil {
			return fmt.Errorf("%s %w", id, err)
		}
		if d.state.deferred() {
			return network.Unstage(ctx, runner, id)
		}
		options := network.Options{Ceiling: changes.Impact(), Approve: host.Changes.IfIdle(liveChange(ctx, host, state, workload.Destroy))}
		options.BeforeChange = func() { host.Changes.NoteLink(ctx, id) }
		if !host.Rebooted() {
			options.Planned = d.network
		}
		return network.Remove(ctx, runner, d.have, options)
	})
}
