package adapter

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fleet"
	"terraform.local/fabric/connectx/internal/impact"
	"terraform.local/fabric/connectx/internal/inventory"
	"terraform.local/fabric/connectx/internal/pci"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// This file gives connectx_port_config its port. Only the host knows which port a PCI
// function serves, so the methods here settle that and then run the shared life cycle.

// portCheckedKey, in the private state, marks a port that the user or the host has named.
// A state without it may hold "function + 1", which on some cards is another function's port.
const portCheckedKey = "port_checked"

func portChecked(ctx context.Context, private tfx.Private) bool {
	mark, _ := private.GetKey(ctx, portCheckedKey)
	return mark != nil
}

// ValidateConfig has no host to ask, so without `port` it accepts parameters that fit any one port.
func (r *portConfig) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config portModel
	if !req.Config.Get(ctx, &config).HasError() && config.Port.IsNull() {
		for port := range int64(maxPort) {
			config.Port = types.Int64Value(port + 1)
			if _, err := wanted(&config); err == nil || errors.Is(err, errUnknown) {
				return
			}
		}
	}
	r.storedResource.ValidateConfig(ctx, req, resp)
}

// ModifyPlan plans as if the configuration had named the port that the function serves.
func (r *portConfig) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var prior, config portModel
	exists, destroys := !req.State.Raw.IsNull(), req.Plan.Raw.IsNull()
	if exists {
		resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	}
	if !destroys {
		resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	}
	if resp.Diagnostics.HasError() {
		return
	}
	checked := exists && portChecked(ctx, req.Private)
	if !destroys && config.Port.IsNull() {
		var err error
		if config.Port, err = r.defaultPort(ctx, &config, &prior, checked); tfx.Failed(&resp.Diagnostics, planAction, config.Host.ValueString(), err) {
			return
		}
		req.Config.Raw = withAttribute(ctx, tfsdk.State(req.Config), "port", config.Port, &resp.Diagnostics).Raw
	}
	// A destroy that leaves the card alone must not need the host.
	restores := destroys && prior.OnDestroy.ValueString() == restoreOnDestroy
	moves := !destroys && (!config.Port.Equal(prior.Port) || !config.sameFunction(&prior))
	if exists && !checked && (restores || moves) {
		if host := r.HostToPlan(ctx, prior.HostModel); host != nil {
			var err error
			if req.State, err = spareOtherPort(ctx, host, req.State, &resp.Diagnostics); tfx.Failed(&resp.Diagnostics, planAction, host.Name, err) {
				return
			}
		}
	}
	r.storedResource.ModifyPlan(ctx, req, resp)
}

// defaultPort keeps the port in the state while the host cannot tell, as when it is down or the port has gone back to InfiniBand.
func (r *portConfig) defaultPort(ctx context.Context, config, prior *portModel, checked bool) (types.Int64, error) {
	recorded := types.Int64Unknown()
	if config.sameFunction(prior) {
		recorded = prior.Port
	}
	host := r.HostToPlan(ctx, config.HostModel)
	address, unparsed := config.Address()
	if host == nil || unparsed != nil {
		return recorded, nil //nolint:nilerr // the shared plan explains a bad address
	}
	function, err := functionAt(ctx, host, address)
	switch {
	case err != nil:
		return recorded, err
	case !recorded.IsUnknown() && (function == nil || function.Port == 0 && checked):
		return recorded, nil
	}
	port, err := servedPort(function, address)
	if err != nil {
		err = tfx.At(path.Root("port"), fmt.Errorf("%w. Set port to the number on the card's bracket", err))
	}
	return port, err
}

// functionAt is nil where the host has no such function. The shared life cycle says why, or finds that a split will bring it.
func functionAt(ctx context.Context, host *fleet.Host, address pci.Address) (*inventory.Function, error) {
	seen, err := host.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	function, _ := seen.Function(address)
	return function, nil
}

func servedPort(function *inventory.Function, address pci.Address) (types.Int64, error) {
	if function == nil {
		return types.Int64Value(int64(inventory.UsualPort(address))), nil
	}
	port, err := function.KnownPort()
	return types.Int64Value(int64(port)), err
}

// importPort is for an import id that ends at the PCI address.
func (r *portConfig) importPort(ctx context.Context, state *portModel) (types.Int64, error) {
	host := r.Host(state.HostModel)
	if host == nil {
		return state.Port, tfx.ErrUnconfigured
	}
	address, _ := state.Address()
	function, err := functionAt(ctx, host, address)
	if err != nil {
		return state.Port, err
	}
	port, err := servedPort(function, address)
	if err != nil {
		err = fmt.Errorf("%w. End the import id with the port's number, and set port", err)
	}
	return port, err
}

func (m *portModel) sameFunction(other *portModel) bool {
	ours, ourErr := m.Address()
	theirs, theirErr := other.Address()
	return ourErr == nil && theirErr == nil && ours == theirs && m.Host.Equal(other.Host)
}

// Create marks the port as checked.
func (r *portConfig) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	if r.storedResource.Create(ctx, req, resp); !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, portCheckedKey, []byte("true"))...)
	}
}

// Update marks the port as checked: had the plan found another, it would have replaced the resource.
func (r *portConfig) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	if r.storedResource.Update(ctx, req, resp); !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, portCheckedKey, []byte("true"))...)
	}
}

// Delete restores no port that the state may have recorded by mistake.
func (r *portConfig) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state portModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	if host := r.Host(state.HostModel); host != nil && state.OnDestroy.ValueString() == restoreOnDestroy && !portChecked(ctx, req.Private) {
		var err error
		if req.State, err = spareOtherPort(ctx, host, req.State, &resp.Diagnostics); tfx.Failed(&resp.Diagnostics, restoreAction, host.Name, err) {
			return
		}
	}
	r.storedResource.Delete(ctx, req, resp)
}

// spareOtherPort takes on_destroy out of an unchecked state whose port is "function + 1", unless the function does serve that port.
func spareOtherPort(ctx context.Context, host *fleet.Host, state tfsdk.State, diagnostics *diag.Diagnostics) (tfsdk.State, error) {
	var m portModel
	diagnostics.Append(state.Get(ctx, &m)...)
	address, _ := m.Address()
	port, _ := m.port()
	if port != inventory.UsualPort(address) {
		return state, nil
	}
	function, err := functionAt(ctx, host, address)
	if function == nil || function.Port == port {
		return state, err
	}
	serves := fmt.Sprintf("serves port %d", function.Port)
	if function.Port == 0 {
		serves = "may serve another"
	}
	tfx.Warn(diagnostics, host.Name, "has state for another port", fmt.Sprintf(
		"The state of %s is for port %d, but %s %s. Port %[2]d may be in use, so nothing is restored on it. It held these values before this resource wrote to it:%[5]s\n\n"+
			"What was written there stays, and loads at the next boot if it has not yet. To put a value back, give port %[2]d a connectx_port_config of its own.",
		m.ID.ValueString(), port, function, serves, impact.List(tfx.Texts(m.OriginalValues))))
	return withAttribute(ctx, state, "on_destroy", types.StringNull(), diagnostics), nil
}

func withAttribute(ctx context.Context, object tfsdk.State, name string, value any, diagnostics *diag.Diagnostics) tfsdk.State {
	diagnostics.Append(object.SetAttribute(ctx, path.Root(name), value)...)
	return object
}
