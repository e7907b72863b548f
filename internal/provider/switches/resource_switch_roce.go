package switches

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// NewRoCE makes connectx_switch_roce.
func NewRoCE() resource.Resource {
	return tfx.NewResource("connectx_switch_roce", &roceResource{}, switchKey)
}

var (
	_ resource.ResourceWithValidateConfig = (*roceResource)(nil)
	_ model                               = (*roceModel)(nil)
)

type roceResource struct {
	switchResource[roceModel, *roceModel]
}

type roceModel struct {
	commonModel

	Mode            types.String `tfsdk:"mode"`
	AdaptiveRouting types.Bool   `tfsdk:"adaptive_routing"`
	PFCWatchdog     types.Object `tfsdk:"pfc_watchdog"`
	BufferShares    types.Object `tfsdk:"buffer_shares"`
	QoS             types.Object `tfsdk:"qos"`
}

func (*roceResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	text := func(description string) schema.Attribute {
		return schema.StringAttribute{Computed: true, MarkdownDescription: description}
	}
	number := func(description string) schema.Attribute {
		return schema.Int64Attribute{Computed: true, MarkdownDescription: description}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "RoCE on a Cumulus Linux switch: buffers, ECN and, if lossless, PFC, on all of its ports. A change can drop packets on every one.",
		Attributes: switchAttributes("The switch's name", "turns off what it has set", map[string]schema.Attribute{
			"mode": schema.StringAttribute{Required: true, MarkdownDescription: "`lossless` or `lossy`.", Validators: checks(fabric.RoCE)},
			"adaptive_routing": schema.BoolAttribute{
				Optional: true, MarkdownDescription: "Adaptive routing for the whole switch, which needs Spectrum-4. Each `connectx_switch_port` turns it on too.",
			},
			"pfc_watchdog":  watchdogAttribute(),
			"buffer_shares": bufferSharesAttribute(),
			"qos": schema.SingleNestedAttribute{
				Computed: true,
				MarkdownDescription: "What the hosts must send for this mode, to pass as a `connectx_roce_interface`'s `qos`. It is known at plan. " +
					"The plan warns if other QoS settings on the switch may override it.",
				Attributes: map[string]schema.Attribute{
					"mode": text("`lossless` or `lossy`."), "trust": text("What the switch classifies RoCE by."),
					"dscp": number("The DSCP of RoCE traffic."), "priority": number("Its priority."),
					"cnp_dscp": number("The DSCP of congestion notifications."), "cnp_priority": number("Their priority."),
				},
			},
		}),
	}
}

func (*roceModel) port() *types.String { return nil }

func (m *roceModel) fields() fields {
	watchdog, shares := nestedObject{&m.PFCWatchdog, noWatchdog}, nestedObject{&m.BufferShares, noBufferShares}
	return fields{
		fabric.RoCE: &m.Mode, fabric.AdaptiveRouting: &m.AdaptiveRouting, fabric.WatchdogPorts: watchdog.ports(),
		fabric.WatchdogInterval: watchdog.number("polling_interval_ms"), fabric.WatchdogRobustness: watchdog.number("robustness"),
		fabric.LosslessShare: shares.number("lossless"), fabric.LossyShare: shares.number("lossy"),
	}
}

func (m *roceModel) setOutputs(*fabric.Config) {
	// An import starts from an empty model, whose null objects have no type yet.
	nestedObject{&m.PFCWatchdog, noWatchdog}.typeNull()
	nestedObject{&m.BufferShares, noBufferShares}.typeNull()
	mode := m.Mode
	if name, err := fabric.Parse(fabric.RoCE, mode.ValueString()); err == nil {
		mode = types.StringValue(name)
	}
	m.QoS = tfx.Object(map[string]attr.Value{
		"mode": mode, "trust": types.StringValue("dscp"),
		"dscp": types.Int64Value(fabric.RoCEDSCP), "priority": types.Int64Value(fabric.RoCEPriority),
		"cnp_dscp": types.Int64Value(fabric.CNPDSCP), "cnp_priority": types.Int64Value(fabric.CNPPriority),
	})
}

func (*roceModel) claims(*fabric.Config) []string { return []string{"the switch's RoCE settings"} }

func (m *roceModel) resets(config *fabric.Config) []string { return m.claims(config) }
