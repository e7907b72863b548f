// Package hostnet holds the resources for a host's network interfaces.
package hostnet

import (
	"context"
	"net/netip"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/activation"
	"terraform.local/fabric/connectx/internal/hostnet"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

const onActivation = "on_activation"

type roceModel struct {
	tfx.DeviceModel

	Addresses types.Set    `tfsdk:"addresses"`
	MTU       types.Int64  `tfsdk:"mtu"`
	QoS       types.Object `tfsdk:"qos"`
	ApplyMode types.String `tfsdk:"apply_mode"`

	Name       types.String `tfsdk:"name"`
	RDMADevice types.String `tfsdk:"rdma_device"`
	GIDIndex   types.Int64  `tfsdk:"gid_index"`
}

var qosTypes = map[string]attr.Type{
	"mode": types.StringType, "dscp": types.Int64Type, "priority": types.Int64Type,
	"cnp_dscp": types.Int64Type, "cnp_priority": types.Int64Type,
}

func optionalNumber(description string, least, most int64) schema.Int64Attribute {
	return schema.Int64Attribute{Optional: true, MarkdownDescription: description, Validators: []validator.Int64{int64validator.Between(least, most)}}
}

func (*roceInterface) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	const untilLive = " It is null until a refresh finds the port running Ethernet."
	resp.Schema = schema.Schema{
		MarkdownDescription: "One port's Linux interface, set up for RoCE v2 now and after every boot. It goes by PCI address, " +
			"so it can be staged while the port is still InfiniBand, and comes up under whatever name the port then gets.",
		Attributes: tfx.DeviceAttributes("`host/pci_address`, which is also the import id.",
			"Each live setting that the change alters, as `running -> wanted`, and `boot_file` when that is rewritten.",
			map[string]schema.Attribute{
				"addresses": schema.SetAttribute{
					Optional: true, ElementType: types.StringType,
					MarkdownDescription: "All the interface's static IPv4 and IPv6 addresses, each with its prefix length: any other is removed. " +
						"Left out, addresses are not managed.",
					Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(tfx.Parses(hostnet.ParseAddress)...)},
				},
				"mtu": optionalNumber("The interface's MTU. Left out, it is not managed.", hostnet.MinMTU, hostnet.MaxMTU),
				"qos": schema.SingleNestedAttribute{
					Optional:            true,
					MarkdownDescription: "Trust DSCP, and mark and queue RoCE traffic. Left out, QoS is not managed.",
					Attributes: map[string]schema.Attribute{
						"mode": schema.StringAttribute{
							Required:            true,
							MarkdownDescription: "`lossless` turns PFC on for `priority`; `lossy` turns it off.",
							Validators:          tfx.Parses(hostnet.ParseMode),
						},
						"dscp":         optionalNumber("The DSCP of RoCE traffic. The default is 26.", 0, hostnet.MaxDSCP),
						"priority":     optionalNumber("The priority of RoCE traffic. The default is 3.", 0, hostnet.MaxPriority),
						"cnp_dscp":     optionalNumber("The DSCP of congestion notifications. The default is 48.", 0, hostnet.MaxDSCP),
						"cnp_priority": optionalNumber("The priority of congestion notifications. The default is 6.", 0, hostnet.MaxPriority),
					},
				},
				"apply_mode": schema.StringAttribute{
					Optional: true,
					MarkdownDescription: "`immediate` (the default) changes a port that runs Ethernet at once, and destroy takes its addresses off. " +
						"`on_activation` only writes or removes the boot file, and leaves live changes to `connectx_activation`.",
					Validators: []validator.String{stringvalidator.OneOf("immediate", onActivation)},
				},
				"name":        schema.StringAttribute{Computed: true, MarkdownDescription: "The interface's name." + untilLive},
				"rdma_device": schema.StringAttribute{Computed: true, MarkdownDescription: "The RDMA device's name." + untilLive},
				"gid_index": schema.Int64Attribute{
					Computed:            true,
					MarkdownDescription: "The RoCE v2 GID index of the first address, IPv4 before IPv6. It can move, so do not pin it in jobs." + untilLive,
				},
			}),
	}
}

func (m *roceModel) deferred() bool { return m.ApplyMode.ValueString() == onActivation }

// settingsKnown reports whether wanted is the whole of what is wanted.
func (m *roceModel) settingsKnown() bool {
	return tfx.Known(m.PCIAddress, m.Addresses, m.MTU, m.QoS, m.ApplyMode)
}

// wanted leaves out what is unknown.
func (m *roceModel) wanted() (hostnet.Interface, error) {
	// A device's name in place of an address is explained by the plan.
	device, _ := m.Address()
	want := hostnet.Interface{Device: device, MTU: int(m.MTU.ValueInt64()), QoS: m.qos()}
	if !m.Addresses.IsNull() {
		want.Addresses = []netip.Prefix{}
	}
	for _, text := range tfx.Strings(m.Addresses.Elements()) {
		prefix, err := hostnet.ParseAddress(text)
		if err != nil {
			return want, tfx.At(path.Root("addresses"), err)
		}
		want.Addresses = append(want.Addresses, prefix)
	}
	return want, want.Validate()
}

func qosNumbers(qos *hostnet.QoS) map[string]*int {
	return map[string]*int{"dscp": &qos.DSCP, "priority": &qos.Priority, "cnp_dscp": &qos.CNPDSCP, "cnp_priority": &qos.CNPPriority}
}

func (m *roceModel) qos() *hostnet.QoS {
	if m.QoS.IsNull() || !tfx.Known(m.QoS) {
		return nil
	}
	attributes := m.QoS.Attributes()
	text, _ := attributes["mode"].(types.String)
	mode, _ := hostnet.ParseMode(text.ValueString())
	qos := hostnet.DefaultQoS(mode)
	for name, field := range qosNumbers(&qos) {
		if number, ok := attributes[name].(types.Int64); ok && !number.IsNull() {
			*field = int(number.ValueInt64())
		}
	}
	return &qos
}

// show writes settings into the attributes, leaving out QoS numbers that are the default.
func (m *roceModel) show(settings hostnet.Interface) {
	m.Addresses, m.QoS = types.SetNull(types.StringType), types.ObjectNull(qosTypes)
	m.MTU = tfx.OptionalInt(settings.MTU, settings.MTU != 0)
	if settings.Addresses != nil {
		m.Addresses = addressSet(settings.Addresses)
	}
	if settings.QoS != nil {
		attributes := map[string]attr.Value{"mode": types.StringValue(string(settings.QoS.Mode))}
		defaults := hostnet.DefaultQoS(settings.QoS.Mode)
		for name, field := range qosNumbers(settings.QoS) {
			attributes[name] = tfx.OptionalInt(*field, *field != *qosNumbers(&defaults)[name])
		}
		m.QoS = types.ObjectValueMust(qosTypes, attributes)
	}
}

func addressSet(addresses []netip.Prefix) types.Set {
	texts := make([]string, len(addresses))
	for i, prefix := range addresses {
		texts[i] = prefix.String()
	}
	return types.SetValueMust(types.StringType, tfx.StringValues(texts))
}

// identify sets id and target, which depend on the configuration alone.
func (m *roceModel) identify(want hostnet.Interface) {
	m.ID, m.Target = types.StringUnknown(), types.StringUnknown()
	if !tfx.Known(m.Host, m.PCIAddress) {
		return
	}
	m.ID = types.StringValue(m.Host.ValueString() + "/" + want.Device.String())
	if m.settingsKnown() {
		m.Target = types.StringValue(activation.Target{Host: m.Host.ValueString(), Interface: &want, Deferred: m.deferred()}.String())
	}
}

// lastWanted is the settings of the last apply. The other attributes may show drift instead.
func (m *roceModel) lastWanted() (hostnet.Interface, error) {
	target, err := activation.ParseTarget(m.Target.ValueString())
	if err != nil || target.Interface == nil {
		return m.wanted()
	}
	return *target.Interface, nil
}
