package adapter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

const maxPort = firmware.MaxPorts

// NewPortConfig makes connectx_port_config.
func NewPortConfig() resource.Resource {
	return tfx.NewResource("connectx_port_config", &portConfig{}, tfx.HostKey, tfx.PCIAddressKey,
		tfx.Key{Name: "port", Optional: true, Description: "The port's number, from 1. It defaults to the port that the PCI function serves."})
}

var _ resource.ResourceWithValidateConfig = (*portConfig)(nil)

type portConfig struct {
	storedResource[portModel, *portModel]
}

type portModel struct {
	storedModel

	Port     types.Int64  `tfsdk:"port"`
	LinkType types.String `tfsdk:"link_type"`
}

func (*portConfig) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "One port's stored firmware settings, such as whether it runs InfiniBand or Ethernet. " +
			"It stages them for the next boot and never reboots: `connectx_activation` does that. " +
			"The settings of a port that a `port_layout` has yet to bring wait in `target`, and the activation writes them.",
		Attributes: storedAttributes("`host/pci_address/port`, which is also the import id.",
			"Per-port and per-function mlxconfig parameters, with or without the `_P1` suffix.",
			map[string]schema.Attribute{
				"presets": presetsAttribute("`roce_congestion_control` and `relaxed_ordering`"),
				"spectrum_x": tfx.SpectrumXAttribute("Here it makes the port Ethernet and sets its parameters, which `parameters` overrides. " +
					"Give the chip's `connectx_adapter_config` the same value."),
				"reset_unmanaged": resetAttribute("per-port and per-function"),
				"port": schema.Int64Attribute{
					Optional: true, Computed: true,
					MarkdownDescription: "The port's number, from 1. It defaults to the port that the PCI function serves, which the plan reads from the host. " +
						"Where the host cannot tell, the plan fails and asks for it. " +
						"For a new resource on a host that cannot be reached yet, the default is known after apply, and so are `id` and `target`.",
					Validators: []validator.Int64{int64validator.Between(1, maxPort)},
				},
				"link_type": schema.StringAttribute{
					Optional:            true,
					MarkdownDescription: "`ethernet` or `infiniband`; also `ETH` or `IB`, in any case. Left out, the link type is not managed.",
					Validators:          tfx.Parses(firmware.ParseLinkType),
				},
			}),
	}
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

func (r *portConfig) OnImport(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	var state portModel
	device, rest, err := tfx.ImportDevice(req.ID, "gpu-01/0000:5e:00.0/1")
	state.DeviceModel = device
	if port, _ := strconv.Atoi(rest); port >= 1 && port <= maxPort {
		state.Port = types.Int64Value(int64(port))
	} else if rest != "" {
		err = fmt.Errorf("%q in the import id is not a port from 1 to %d", rest, maxPort)
	}
	if tfx.Invalid(&resp.Diagnostics, err) {
		return
	}
	if state.Port.IsNull() {
		if state.Port, err = r.importPort(ctx, &state); tfx.Failed(&resp.Diagnostics, "import the settings", state.Host.ValueString(), err) {
			return
		}
	}
	importSettings(ctx, &r.Resource, &state, firmware.Values{state.linkTypeName(): 0}, resp)
}

func (m *portModel) port() (int, bool) {
	if !m.Port.IsNull() {
		return int(m.Port.ValueInt64()), m.Port.ValueInt64() >= 1 && m.Port.ValueInt64() <= maxPort
	}
	// Only validation has no port yet.
	address, err := m.Address()
	return inventory.UsualPort(address), err == nil
}

func (m *portModel) linkTypeName() string {
	port, _ := m.port()
	return firmware.PortName(firmware.LinkType, port)
}

func (*portModel) layout() (firmware.Layout, bool) { return firmware.Layout{}, false }

func (*portModel) setPorts() {}

func (m *portModel) typedValues() (firmware.Values, bool) {
	if m.LinkType.IsNull() {
		return nil, true
	}
	value, err := firmware.ParseLinkType(m.LinkType.ValueString())
	return firmware.Values{m.linkTypeName(): value}, err == nil
}

func (m *portModel) typedFromCard(stored firmware.Values) {
	value, managed := stored[m.linkTypeName()]
	if configured, _ := firmware.ParseLinkType(m.LinkType.ValueString()); managed && configured != value {
		m.LinkType = types.StringValue(firmware.LinkTypeName(value))
	}
}

func (m *portModel) fromPriorState(other model, resp *resource.ModifyPlanResponse) {
	prior, _ := other.(*portModel)
	if !m.Port.Equal(prior.Port) {
		resp.RequiresReplace.Append(path.Root("port"))
	}
	m.LinkType = tfx.KeepSpelling(m.LinkType, prior.LinkType, firmware.ParseLinkType)
}

func (m *portModel) claims(function *inventory.Function, want firmware.Values) []string {
	port, _ := m.port()
	claims := []string{fleet.SettingsThing(function.Chip, port).Name}
	if slices.ContainsFunc(want.Names(), firmware.PerFunction) || m.ResetUnmanaged.ValueBool() {
		claims = append(claims, fleet.FunctionClaim(function.Address))
	}
	return claims
}
