package hostnet

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fleet"
	"terraform.local/fabric/connectx/internal/hostnet"
	"terraform.local/fabric/connectx/internal/impact"
	"terraform.local/fabric/connectx/internal/pci"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

const (
	applyAction  = "set up the interface"
	removeAction = "remove the interface"
)

// NewRoCEInterface makes connectx_roce_interface.
func NewRoCEInterface() resource.Resource { return &roceInterface{} }

type roceInterface struct {
	tfx.Resource
}

// memo is the private state.
type memo struct {
	// Seen is what the last refresh saw of the live port. An apply clears it.
	Seen *hostnet.Sighting `json:"seen,omitempty"`
}

func claim(device pci.Address) string { return "the interface of " + device.String() }

func (*roceInterface) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_roce_interface"
}

func (*roceInterface) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config roceModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); resp.Diagnostics.HasError() {
		return
	}
	_, err := config.wanted()
	tfx.Invalid(&resp.Diagnostics, err)
}

func (r *roceInterface) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	var state roceModel
	var err error
	if state.DeviceModel, err = tfx.ImportFunction(req.ID); tfx.Invalid(&resp.Diagnostics, err) {
		return
	}
	settings, err := r.importable(ctx, &state)
	if tfx.Failed(&resp.Diagnostics, "import the interface", state.Host.ValueString(), err) {
		return
	}
	state.show(settings)
	state.identify(settings)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

func (r *roceInterface) importable(ctx context.Context, state *roceModel) (hostnet.Interface, error) {
	host := r.Host(state.HostModel)
	if host == nil {
		return hostnet.Interface{}, tfx.ErrUnconfigured
	}
	device, _ := state.Address()
	if _, err := host.Function(ctx, device, state.OptIns()); err != nil {
		return hostnet.Interface{}, err
	}
	network, err := host.Network(ctx)
	if err != nil {
		return hostnet.Interface{}, err
	}
	return network.Import(device)
}

func (r *roceInterface) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state roceModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	var kept memo
	if host := r.HostToRefresh(state.HostModel, &resp.Diagnostics); host != nil {
		network, err := host.Network(ctx)
		if tfx.Failed(&resp.Diagnostics, "read the interfaces", host.Name, err) {
			return
		}
		// A port that cannot be read keeps its state, and fails the plan unless it has left the configuration.
		if have, err := state.lastWanted(); err == nil && network.Port(have.Device).Err == nil {
			state.observe(network.Port(have.Device), have)
			seen := network.Sight(have)
			kept.Seen = &seen
		}
	}
	state.Predict(impact.None, nil)
	tfx.SaveMemo(ctx, resp.Private, &resp.Diagnostics, kept)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

// observe shows the live port. With on_activation, live settings may lag by design, so they are no drift.
func (m *roceModel) observe(port hostnet.Port, have hostnet.Interface) {
	m.name(port, have)
	if !port.Ethernet || m.deferred() {
		return
	}
	if !m.MTU.IsNull() && port.MTU != 0 {
		m.MTU = types.Int64Value(int64(port.MTU))
	}
	if shown, _ := m.wanted(); !m.Addresses.IsNull() && !sameAddresses(shown.Addresses, port.Addresses) {
		m.Addresses = addressSet(port.Addresses)
	}
}

func (m *roceModel) name(port hostnet.Port, have hostnet.Interface) {
	m.Name, m.RDMADevice, m.GIDIndex = tfx.OptionalString(port.Name), tfx.OptionalString(port.RDMADevice), types.Int64Null()
	addresses := have.Addresses
	if addresses == nil {
		addresses = port.Addresses
	}
	if len(addresses) > 0 {
		gid, found := port.GID(sorted(addresses)[0].Addr())
		m.GIDIndex = tfx.OptionalInt(gid.Index, found)
	}
}

func sorted(addresses []netip.Prefix) []netip.Prefix {
	return slices.SortedFunc(slices.Values(addresses), func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
}

func sameAddresses(a, b []netip.Prefix) bool { return slices.Equal(sorted(a), sorted(b)) }

// Create saves no state when it fails: the resource would be tainted, and setting up is safe to repeat.
func (r *roceInterface) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan roceModel
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...); resp.Diagnostics.HasError() {
		return
	}
	if _, err := r.apply(ctx, &plan); !tfx.Failed(&resp.Diagnostics, applyAction, plan.Host.ValueString(), err) {
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

// Update saves what it observed when it fails.
func (r *roceInterface) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, prior roceModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if resp.Diagnostics.Append(req.State.Get(ctx, &prior)...); resp.Diagnostics.HasError() {
		return
	}
	if after, err := r.apply(ctx, &plan); tfx.Failed(&resp.Diagnostics, applyAction, plan.Host.ValueString(), err) {
		plan = prior
		plan.Predict(impact.None, nil)
		if have, err := prior.lastWanted(); err == nil && after != nil {
			plan.observe(after.Port(have.Device), have)
		}
	}
	tfx.SaveMemo(ctx, resp.Private, &resp.Diagnostics, memo{})
	resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
}

// apply changes the live port first, so that a change that is refused or rolled back is not staged.
func (r *roceInterface) apply(ctx context.Context, plan *roceModel) (*hostnet.State, error) {
	host := r.Host(plan.HostModel)
	want, err := plan.wanted()
	if err != nil {
		return nil, err
	}
	if err := r.Fleet.Permit(plan.PlannedImpact()); err != nil {
		return nil, err
	}
	if !plan.deferred() {
		after, err := hostnet.Apply(ctx, host, want, r.ceiling(ctx, host, plan, want))
		if err != nil && !errors.Is(err, hostnet.ErrNotEthernet) {
			return after, err
		}
	}
	after, err := hostnet.Stage(ctx, host, want)
	if err == nil && plan.Name.IsUnknown() {
		plan.name(after.Port(want.Device), want)
	}
	return after, err
}

// ceiling is the planned impact, except on a port that this run's own reboot has just made Ethernet:
// nothing runs there yet, and the plan showed that reboot.
func (r *roceInterface) ceiling(ctx context.Context, host *fleet.Host, plan *roceModel, want hostnet.Interface) impact.Level {
	if first, err := host.Network(ctx); err == nil && host.Rebooted() && first.Port(want.Device).InfiniBand {
		return max(plan.PlannedImpact(), impact.LinkFlap)
	}
	return plan.PlannedImpact()
}

func (r *roceInterface) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state roceModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	tfx.Failed(&resp.Diagnostics, removeAction, state.Host.ValueString(), r.remove(ctx, &state))
}

func (r *roceInterface) remove(ctx context.Context, state *roceModel) error {
	host := r.Host(state.HostModel)
	if host == nil {
		return tfx.ErrUnconfigured
	}
	have, changes, err := r.removal(ctx, host, state)
	if err != nil {
		return err
	}
	_, err = host.Release(ctx, claim(have.Device), func() error {
		if len(changes) == 0 {
			return hostnet.Unstage(ctx, host, have.Device)
		}
		return hostnet.Remove(ctx, host, have, changes.Impact())
	})
	return err
}

// removal lists the live changes of a destroy, and applies the guards to them.
// With on_activation there are none: Terraform destroys before an activation could prepare the host.
func (r *roceInterface) removal(ctx context.Context, host *fleet.Host, state *roceModel) (hostnet.Interface, hostnet.Changes, error) {
	have, err := state.lastWanted()
	if err != nil {
		return have, nil, fmt.Errorf("the state is damaged: %w", err)
	}
	network, err := host.Network(ctx)
	if err != nil || state.deferred() || !network.Port(have.Device).Ethernet {
		return have, nil, err
	}
	changes, err := network.Removal(have)
	if err != nil {
		return have, nil, err
	}
	function, err := host.Function(ctx, have.Device, state.OptIns())
	if err != nil {
		return have, nil, err
	}
	return have, changes, r.Permit(function, changes.Impact(), state.OptIns())
}
