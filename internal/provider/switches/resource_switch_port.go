package switches

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/resourcevalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// NewPort makes connectx_switch_port.
func NewPort() resource.Resource {
	return tfx.NewResource("connectx_switch_port", &portResource{}, switchKey, portKey)
}

var (
	_ resource.ResourceWithValidateConfig   = (*portResource)(nil)
	_ resource.ResourceWithConfigValidators = (*portResource)(nil)
)

type portResource struct {
	switchResource[portModel, *portModel]
}

type portModel struct {
	commonModel

	Port            types.String `tfsdk:"port"`
	State           types.String `tfsdk:"state"`
	Description     types.String `tfsdk:"description"`
	Speed           types.String `tfsdk:"speed"`
	MTU             types.Int64  `tfsdk:"mtu"`
	Lanes           types.Int64  `tfsdk:"lanes"`
	FEC             types.String `tfsdk:"fec"`
	AutoNegotiate   types.Bool   `tfsdk:"auto_negotiate"`
	Bridge          types.String `tfsdk:"bridge"`
	AccessVLAN      types.Int64  `tfsdk:"access_vlan"`
	TrunkVLANs      types.Set    `tfsdk:"trunk_vlans"`
	NativeVLAN      types.String `tfsdk:"native_vlan"`
	Addresses       types.Set    `tfsdk:"addresses"`
	VRF             types.String `tfsdk:"vrf"`
	AdaptiveRouting types.Bool   `tfsdk:"adaptive_routing"`
	Width           types.String `tfsdk:"width"`
	VLs             types.Int64  `tfsdk:"vls"`
}

func (*portResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	number := func(description string, validators ...validator.Int64) schema.Attribute {
		return schema.Int64Attribute{Optional: true, MarkdownDescription: description, Validators: validators}
	}
	flag := func(description string) schema.Attribute {
		return schema.BoolAttribute{Optional: true, MarkdownDescription: description}
	}
	set := func(description string) schema.Attribute {
		return schema.SetAttribute{
			Optional: true, ElementType: types.StringType, MarkdownDescription: description, Validators: []validator.Set{setvalidator.NoNullValues()},
		}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "One front-panel port of a Cumulus Linux, NVOS or MLNX-OS switch. It changes only the settings that it is given, " +
			"so that another tool can keep the rest. A setting that is taken out goes back to the switch's default.",
		Attributes: switchAttributes("`switch/port`", "puts the settings that it has set back to the switch's defaults", map[string]schema.Attribute{
			"port": portAttribute("The switch's name for the port: `swp1`, `sw1p1` or `1/1`. Take a sub-port's name from its `connectx_switch_breakout`."),
			"state": optionalText(fabric.State,
				"`up` or `down`. On Cumulus Linux a port that was never configured is down, and any setting brings it up unless this is `down`."),
			"description": optionalText(fabric.Description, "One line of text."),
			"speed": optionalText(fabric.Speed, "`auto`; on Ethernet a rate such as `400G`; on InfiniBand a generation such as `ndr`, "+
				"or on MLNX-OS several, as in `edr,hdr`. An Ethernet port that negotiates finds its top speed without it. "+
				"Up to Cumulus Linux 5.13 a speed ends negotiation, so where the link needs that it is [not written, or refused](#speed-and-auto-negotiation)."),
			"mtu":              number("In bytes: on Ethernet from 552 to 9216, on InfiniBand 256, 512, 1024, 2048 or 4096.", int64validator.Between(fabric.MinMTU, fabric.MaxMTU)),
			"lanes":            number("Ethernet: how many lanes carry `speed`: 1, 2, 4 or 8. It does nothing while the port negotiates."),
			"fec":              optionalText(fabric.FEC, "Ethernet: `auto`, `rs`, `baser`, `off` or `driver-auto`. A port that is forced to 25G or 100G needs one."),
			"auto_negotiate":   flag("Ethernet: whether the port negotiates. PAM4 links between NVIDIA devices need it. From Cumulus Linux 5.14, `speed` is what it then advertises."),
			"bridge":           optionalText(fabric.Bridge, "Ethernet: the bridge that the port is in. With VLANs, the default is the port's present bridge, or `br_default`."),
			"access_vlan":      number("Ethernet: makes this an access port. A VLAN that the bridge lacks is added to it, and is never removed."),
			"trunk_vlans":      set("Ethernet: makes this a trunk of exactly these VLANs, as in `[10, \"20-29\"]`. They are added to the bridge as `access_vlan` is."),
			"native_vlan":      optionalText(fabric.NativeVLAN, "Ethernet: a trunk's untagged VLAN, or `none`."),
			"addresses":        set("Ethernet: all of a routed port's IPv4 and IPv6 addresses, with their prefix lengths. A gateway goes with the address that led to it."),
			"vrf":              optionalText(fabric.VRF, "Ethernet: a routed port's VRF, which must exist."),
			"adaptive_routing": flag("Ethernet: adaptive routing on this port. It must be on for the whole switch too, as in `connectx_switch_roce`."),
			"width":            optionalText(fabric.Width, "InfiniBand: the widths that the link may take, as in `1x,2x,4x`."),
			"vls":              number("InfiniBand: the operational virtual lanes: 1, 2, 4 or 8."),
		}),
	}
}

func (*portResource) ConfigValidators(context.Context) []resource.ConfigValidator {
	return []resource.ConfigValidator{
		resourcevalidator.Conflicting(path.MatchRoot("access_vlan"), path.MatchRoot("trunk_vlans")),
		resourcevalidator.Conflicting(path.MatchRoot("access_vlan"), path.MatchRoot("native_vlan")),
	}
}

func (m *portModel) port() *types.String { return &m.Port }

func (m *portModel) fields() fields {
	return fields{
		fabric.State: &m.State, fabric.Description: &m.Description, fabric.Speed: &m.Speed, fabric.MTU: &m.MTU,
		fabric.Lanes: &m.Lanes, fabric.FEC: &m.FEC, fabric.AutoNegotiate: &m.AutoNegotiate,
		fabric.Bridge: &m.Bridge, fabric.AccessVLAN: &m.AccessVLAN, fabric.TrunkVLANs: &m.TrunkVLANs, fabric.NativeVLAN: &m.NativeVLAN,
		fabric.Addresses: &m.Addresses, fabric.VRF: &m.VRF, fabric.AdaptiveRouting: &m.AdaptiveRouting,
		fabric.Width: &m.Width, fabric.VLs: &m.VLs,
	}
}

func (*portModel) setOutputs(*fabric.Config) {}

func (m *portModel) claims(config *fabric.Config) []string {
	return slices.Concat([]string{fleet.PortClaim(portOf(m))}, m.resets(config), fleet.BridgeClaims(portOf(m), m.fields().stateSettings()))
}

func (m *portModel) resets(config *fabric.Config) []string {
	return []string{fleet.SettingsClaim(config, portOf(m))}
}
