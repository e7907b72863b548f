// Package pool holds connectx_node_pool.
package pool

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/run/pool"
)

// plannedDestroyKey holds the fingerprint of a restore, from its plan to its Delete.
const plannedDestroyKey = "planned_restore"

// New makes connectx_node_pool.
func New() resource.Resource { return &nodePool{} }

var (
	_ resource.ResourceWithConfigure      = (*nodePool)(nil)
	_ resource.ResourceWithIdentity       = (*nodePool)(nil)
	_ resource.ResourceWithImportState    = (*nodePool)(nil)
	_ resource.ResourceWithModifyPlan     = (*nodePool)(nil)
	_ resource.ResourceWithValidateConfig = (*nodePool)(nil)
)

// nodePool does not embed tfx.Lifecycle, which is about one host.
type nodePool struct {
	tfx.Resource
}

// Metadata lets the identity change, because a new name is an update.
func (*nodePool) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName, resp.ResourceBehavior.MutableIdentity = "connectx_node_pool", true
}

func (*nodePool) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{
		"name": identityschema.StringAttribute{RequiredForImport: true, Description: "The pool's name."},
	}
}

func setIdentity(ctx context.Context, identity *tfsdk.ResourceIdentity, name string, diagnostics *diag.Diagnostics) {
	diagnostics.Append(identity.SetAttribute(ctx, path.Root("name"), name)...)
}

// pool has no claimant, since only a plan claims.
func (r *nodePool) pool(ctx context.Context, private tfx.Private) *pool.Pool {
	return &pool.Pool{Fleet: r.Fleet, Memory: tfx.LoadPrivateState[pool.Memory](ctx, private)}
}

// ImportState reads nothing: only the configuration says which nodes the pool has.
func (*nodePool) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	name := strings.TrimSpace(req.ID)
	if req.ID == "" && req.Identity != nil {
		resp.Diagnostics.Append(req.Identity.GetAttribute(ctx, path.Root("name"), &name)...)
	}
	if tfx.Invalid(&resp.Diagnostics, checkName(name)) {
		return
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), name)...)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("name"), name)...)
	setIdentity(ctx, resp.Identity, name, &resp.Diagnostics)
	tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, pool.Imported())
}

// Read keeps what it sees private, but for the nodes that it must skip.
func (r *nodePool) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	spec, err := appliedSpec(ctx, req.State)
	setIdentity(ctx, resp.Identity, spec.Name, &resp.Diagnostics)
	var skipped map[string]pool.Skip
	run := r.pool(ctx, req.Private)
	switch {
	case err != nil:
	case r.Fleet == nil:
		tfx.WarnNotRefreshed(&resp.Diagnostics, spec.Name)
	case len(spec.Rails) > 0:
		skipped, err = run.Refresh(ctx, spec)
	}
	if errors.Is(err, context.Canceled) {
		failed(&resp.Diagnostics, "refresh", spec.Name, err)
	} else if err != nil {
		// An error here would block the plan that mends the configuration. A plan that still needs those nodes fails by itself.
		tfx.Warn(&resp.Diagnostics, spec.Name, "could not be refreshed", err.Error())
	}
	tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, run.Memory)
	resp.State.Raw = atRest(skipped).onto(req.State.Raw)
}

// Create saves no state when it fails: the pool would be tainted, and a rerun goes on from what the nodes hold.
func (r *nodePool) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	run := &pool.Pool{Fleet: r.Fleet}
	if name, done := apply(ctx, run, req.Config, req.Plan, resp.State.Raw, &resp.Diagnostics); done {
		resp.State.Raw = req.Plan.Raw
		setIdentity(ctx, resp.Identity, name, &resp.Diagnostics)
		tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, run.Memory)
	}
}

// Update keeps the old configuration when it fails. The private state has what each node got all the same, so that it can be removed later.
func (r *nodePool) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	run := r.pool(ctx, req.Private)
	resp.State.Raw = req.Plan.Raw
	if _, done := apply(ctx, run, req.Config, req.Plan, req.State.Raw, &resp.Diagnostics); !done {
		resp.State.Raw = atRest(nil).onto(req.State.Raw)
	}
	if name := textOf(entries(resp.State.Raw)["name"]); name != nil {
		setIdentity(ctx, resp.Identity, *name, &resp.Diagnostics)
	}
	tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, run.Memory)
}

var errPlanChanged = errors.New("the nodes need something other than what the plan listed. Nothing was written; plan again")

// apply takes the settings from the configuration, since a plan lacks write-only values.
func apply(ctx context.Context, run *pool.Pool, config tfsdk.Config, plan tfsdk.Plan, prior tftypes.Value, diagnostics *diag.Diagnostics) (name string, done bool) {
	m, err := readModel(ctx, config)
	if tfx.Invalid(diagnostics, err) {
		return "", false
	}
	spec, err := m.specToApply(ctx, prior.IsNull())
	if err == nil && run.Fleet == nil {
		err = tfx.ErrUnconfigured
	}
	var forecast pool.Forecast
	if err == nil {
		// This rests on the run's first reads, so it sends nothing.
		forecast, err = run.Plan(ctx, spec)
	}
	if planned := textOf(entries(plan.Raw)["fingerprint"]); err == nil && (planned == nil || *planned != fingerprintAfter(prior, forecast)) {
		err = errPlanChanged
	}
	if err == nil {
		run.ForgetLastPlan(spec.Name)
		var outcome rollout.Outcome
		outcome, err = run.Apply(ctx, forecast)
		err = cmp.Or(err, explainOutcome(outcome))
		collect(run.Warnings).report(diagnostics)
	}
	return spec.Name, !failed(diagnostics, "apply", spec.Name, err)
}

// Delete contacts no device unless on_destroy says so. It always gives up the marks of the switch ports.
func (r *nodePool) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	spec, err := appliedSpec(ctx, req.State)
	if failed(&resp.Diagnostics, "destroy", spec.Name, err) {
		return
	}
	saved, _ := req.Private.GetKey(ctx, plannedDestroyKey)
	planned := strings.Trim(string(saved), `"`)
	// Terraform does not plan the destroy of a replacement. A restore would be unlisted, and would undo what the new pool's plan counts on.
	spec.RestoreOnLeave = spec.RestoreOnLeave && planned != ""
	if r.Fleet == nil && !spec.RestoreOnLeave {
		return
	}
	run := r.pool(ctx, req.Private)
	if err = tfx.ErrUnconfigured; r.Fleet != nil {
		err = run.Destroy(ctx, spec, planned)
		collect(run.Warnings).report(&resp.Diagnostics)
	}
	if failed(&resp.Diagnostics, "destroy", spec.Name, err) {
		// Terraform keeps the private state of a Delete that fails.
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, plannedDestroyKey, nil)...)
		tfx.SavePrivateState(ctx, resp.Private, &resp.Diagnostics, run.Memory)
	}
}
