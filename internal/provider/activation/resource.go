package activation

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/activation"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// GPU servers can take a quarter of an hour to boot.
const defaultTimeout = 30 * time.Minute

const activateAction = "activate the settings"

// New makes connectx_activation.
func New() resource.Resource { return &activationResource{} }

type activationResource struct {
	tfx.Resource
}

// memo is the private state: what the last refresh saw. An apply clears it.
type memo = activation.Sighting

func (*activationResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_activation"
}

func (*activationResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if !tfx.Invalid(&resp.Diagnostics, tfx.CheckHost(req.ID)) {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), req.ID)...)
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("host"), req.ID)...)
	}
}

// Read keeps what it sees private and shows nothing pending, so that the plan prints each difference.
func (r *activationResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state model
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	var kept memo
	if host := r.HostToRefresh(state.HostModel, &resp.Diagnostics); host != nil {
		seen, err := host.Inventory(ctx)
		if tfx.Failed(&resp.Diagnostics, "read the adapters", host.Name, err) {
			return
		}
		state.BootID = types.StringValue(seen.BootID)
		// A target that cannot be read fails the plan, unless it has left the configuration.
		goal, _ := state.goal()
		if observed, err := activation.Observe(ctx, host, goal); err == nil {
			kept = observed.Sight(goal)
		}
	}
	state.predict(activation.Plan{})
	tfx.SaveMemo(ctx, resp.Private, &resp.Diagnostics, kept)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

// Create saves no state when it fails. A rerun reboots only a host that still needs it.
func (r *activationResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan model
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	timeout, diagnostics := plan.Timeouts.Create(ctx, defaultTimeout)
	if resp.Diagnostics.Append(diagnostics...); resp.Diagnostics.HasError() {
		return
	}
	if !tfx.Failed(&resp.Diagnostics, activateAction, plan.Host.ValueString(), r.activate(ctx, &plan, false, timeout)) {
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

// Update keeps the old targets and triggers when it fails, so that the next plan tries again.
func (r *activationResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, prior model
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	timeout, diagnostics := plan.Timeouts.Update(ctx, defaultTimeout)
	if resp.Diagnostics.Append(diagnostics...); resp.Diagnostics.HasError() {
		return
	}
	if tfx.Failed(&resp.Diagnostics, activateAction, plan.Host.ValueString(), r.activate(ctx, &plan, plan.triggeredSince(&prior), timeout)) {
		plan = prior
		plan.predict(activation.Plan{})
	}
	tfx.SaveMemo(ctx, resp.Private, &resp.Diagnostics, memo{})
	resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
}

func (r *activationResource) activate(ctx context.Context, plan *model, triggered bool, timeout time.Duration) error {
	host := r.Host(plan.HostModel)
	goal, err := plan.goal()
	if err != nil {
		return err
	}
	first, err := activation.Observe(ctx, host, goal)
	if err != nil {
		return err
	}
	request := activation.Request{Goal: goal, Reviewed: plan.reviewed()}
	// Some rows read as running as soon as they are staged, so the read before staging counts too.
	if triggered || first.RunsOtherThan(goal) {
		request.RebootFrom = first.Inventory.BootID
	}
	bootID, err := host.Activate(ctx, request, timeout)
	if plan.BootID.IsUnknown() {
		plan.BootID = types.StringValue(bootID)
	}
	return err
}

// Delete leaves the host as it is.
func (*activationResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {
}
