package adapter

import (
	"context"
	"math"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// NewAdapterConfig makes connectx_adapter_config.
func NewAdapterConfig() resource.Resource {
	return tfx.NewResource("connectx_adapter_config", &adapterConfig{}, tfx.HostKey, tfx.PCIAddressKey)
}

var _ resource.ResourceWithValidateConfig = (*adapterConfig)(nil)

type adapterConfig struct {
	storedResource[adapterModel, *adapterModel]
}

type adapterModel struct {
	storedModel

	NumVFs     types.Int64  `tfsdk:"num_vfs"`
	PortLayout types.String `tfsdk:"port_layout"`
	Ports      types.Map    `tfsdk:"ports"`
}

func (*adapterConfig) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "The stored firmware settings that all ports of one chip share. Any of the chip's PCI functions names it, " +
			"and a chip has one such resource. It stages for the next boot and never reboots: `connectx_activation` does that.",
		Attributes: storedAttributes("`host/pci_address`, which is also the import id.",
			"Chip-wide mlxconfig parameters. An array takes an index or a range, as in `\"MODULE_SPLIT_M0[0..3]\"`.",
			map[string]schema.Attribute{
				"port_layout": portLayoutAttribute(),
				"ports":       portsAttribute(),
				"presets":     presetsAttribute("`gpudirect` and `c8240_second_pcie_link`"),
				"spectrum_x": tfx.SpectrumXAttribute("Here it sets the layout, in place of `port_layout`, and the chip's parameters, " +
					"which `parameters` and `num_vfs` override. Give each port's `connectx_port_config` and `connectx_roce_interface` the same value."),
				"reset_unmanaged": resetAttribute("chip-wide"),
				"num_vfs": schema.Int64Attribute{
					Optional: true,
					MarkdownDescription: "How many SR-IOV virtual functions each PCI function may have (`NUM_OF_VFS` and `SRIOV_EN`); 0 turns " +
						"SR-IOV off. A card tells its maximum only by refusing a write, so too large a number fails at apply.",
					Validators: []validator.Int64{int64validator.Between(0, math.MaxUint16)},
				},
			}),
	}
}

func (r *adapterConfig) OnImport(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	var state adapterModel
	var err error
	if state.DeviceModel, err = tfx.ImportFunction(req.ID); !tfx.Invalid(&resp.Diagnostics, err) {
		importSettings(ctx, &r.Resource, &state, firmware.VFValues(0), resp)
	}
}

func (*adapterModel) port() (int, bool) { return firmware.WholeChip, true }

func (*adapterModel) setDefaults(context.Context, *tfx.Resource, model, tfx.Private) error {
	return nil
}

func (m *adapterModel) setPorts() { m.Ports = m.ports() }

func (m *adapterModel) fromPriorState(other model, _ *resource.ModifyPlanResponse) {
	prior, _ := other.(*adapterModel)
	m.PortLayout = tfx.KeepSpelling(m.PortLayout, prior.PortLayout, layoutName)
}

func (m *adapterModel) typedValues() (firmware.Values, bool) {
	values := firmware.Values{}
	if layout, err := firmware.ParseLayout(m.PortLayout.ValueString()); err == nil {
		values = layout.Values()
	}
	if !m.NumVFs.IsNull() {
		values = values.With(firmware.VFValues(m.NumVFs.ValueInt64()))
	}
	return values, tfx.Known(m.NumVFs, m.PortLayout)
}

func (m *adapterModel) typedFromCard(stored firmware.Values) {
	m.layoutFromCard(stored)
	if _, managed := stored[firmware.NumVFs]; managed {
		m.NumVFs = types.Int64Value(stored.VFCount())
	}
}

func (*adapterModel) claims(function *inventory.Function, _ firmware.Values) []string {
	return []string{fleet.SettingsThing(function.Chip, firmware.WholeChip).Name}
}
