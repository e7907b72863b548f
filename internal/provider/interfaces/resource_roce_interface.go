package interfaces

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/hardware/spectrumx"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// NewRoCEInterface makes connectx_roce_interface.
func NewRoCEInterface() resource.Resource {
	address := tfx.PCIAddressKey
	address.Optional = true
	return tfx.NewResource("connectx_roce_interface", &roceInterface{interfaceResource[roceModel, *roceModel]{kind: network.RoCE}}, tfx.HostKey, address,
		tfx.Key{Name: "interface", Description: "An existing interface, in place of `pci_address`.", Spell: network.ParseInterfaceName, Optional: true, InsteadOf: address.Name},
		tfx.Key{Name: "vlan", Description: "The VLAN of a child interface.", Optional: true, Prefix: "vlan"})
}

var _ resource.ResourceWithValidateConfig = (*roceInterface)(nil)

type roceInterface struct {
	interfaceResource[roceModel, *roceModel]
}

type roceModel struct {
	ipModel

	Interface types.String `tfsdk:"interface"`
	SoftRoCE  types.Bool   `tfsdk:"soft_roce"`
	VLAN      types.Int64  `tfsdk:"vlan"`
	QoS       types.Object `tfsdk:"qos"`
	SpectrumX types.Object `tfsdk:"spectrum_x"`

	// These are the port's rows of network.Tuning, which table.go finds by their tags.
	Speed          types.String `tfsdk:"speed"`
	FEC            types.String `tfsdk:"fec"`
	Autoneg        types.Bool   `tfsdk:"autoneg"`
	RxRingSize     types.Int64  `tfsdk:"rx_ring_size"`
	TxRingSize     types.Int64  `tfsdk:"tx_ring_size"`
	MaxReadRequest types.Int64  `tfsdk:"max_read_request"`

	GIDIndex types.Int64 `tfsdk:"gid_index"`
	RDMAMTU  types.Int64 `tfsdk:"rdma_mtu"`
}

func (*roceInterface) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "One Linux interface, or one VLAN on it, set up for RoCE v2 now and after every boot. By PCI address, it " +
			"can be staged while the port is still InfiniBand, and comes up under whatever name the port then gets.",
		Attributes: ipAttributes(network.RoCE, "`host/pci_address` or `host/interface`, with `/vlan100` for a VLAN.", map[string]schema.Attribute{
			"pci_address": tfx.OptionalPCIAddress(stringvalidator.ExactlyOneOf(path.MatchRoot("interface"))),
			"interface": optionalText("An existing interface in place of `pci_address`: a bond, or any NIC with `soft_roce`. "+
				"A bond's port settings go to each member.", network.ParseInterfaceName),
			"soft_roce": tfx.OptionalFlag("Give the `interface` a Soft-RoCE (`rdma_rxe`) device, for a lab without ConnectX cards."),
			"vlan": optionalNumber("Manage this VLAN on the port, and not the port's own interface. The port is brought up, and its MTU raised to the VLAN's.",
				1, network.MaxVLAN),
			"qos": qosAttribute(),
			"spectrum_x": tfx.SpectrumXAttribute("Here it sets what the port loses at each boot: lossless QoS, unless `qos` is set; ECN on every priority; " +
				"the registers; the inter-packet gap, which restarts the link; and a unit for the congestion-control daemon, which must be installed. " +
				"The interface waits until the card runs the profile's stored settings."),
			"gid_index": tfx.Number("The RoCE v2 GID index of the first address, IPv4 before IPv6. It can move, so do not pin it in jobs." + untilLive),
			"rdma_mtu":  tfx.Number("The RDMA payload size that the MTU allows: 4096 needs an MTU of at least 4192." + untilLive),
		}),
	}
}

func (m *roceModel) interfaceID() (network.ID, bool) {
	id, known := m.byPCI(network.RoCE)
	if m.PCIAddress.IsNull() {
		name, err := network.ParseInterfaceName(m.Interface.ValueString())
		id.Device, known = network.ByName(name), err == nil
	}
	id.VLAN = int(m.VLAN.ValueInt64())
	return id, known && !m.VLAN.IsUnknown()
}

func (m *roceModel) toSettings(ctx context.Context, want *network.Interface) (err error) {
	want.SoftRoCE = m.SoftRoCE.ValueBool()
	if want.QoS, err = qosFromObject(ctx, m.QoS); err != nil {
		return tfx.At(path.Root("qos"), err)
	}
	selection, err := tfx.SpectrumX(m.SpectrumX)
	if err == nil {
		err = want.UseSpectrumX(selection)
	}
	if err != nil {
		return tfx.At(path.Root("spectrum_x"), err)
	}
	return m.ipModel.toSettings(ctx, want)
}

func (m *roceModel) fromPriorState(earlier model, resp *resource.ModifyPlanResponse) {
	prior, _ := earlier.(*roceModel)
	m.setComputedNames(prior.Name, prior.RDMADevice)
	m.GIDIndex, m.RDMAMTU = prior.GIDIndex, prior.RDMAMTU
	if m.Interface = tfx.KeepSpelling(m.Interface, prior.Interface, network.ParseInterfaceName); !m.Interface.Equal(prior.Interface) {
		resp.RequiresReplace.Append(path.Root("interface"))
	}
	if !m.VLAN.Equal(prior.VLAN) {
		resp.RequiresReplace.Append(path.Root("vlan"))
	}
}

func (m *roceModel) fromImport(ctx context.Context, settings network.Interface) {
	m.ipModel.fromImport(ctx, settings)
	m.Interface, m.VLAN = tfx.OptionalString(settings.Device.Name), unlessZero(settings.VLAN)
	m.SoftRoCE, m.QoS = trueOrNull(settings.SoftRoCE), qosToObject(ctx, settings.OwnQoS(), m.QoS.AttributeTypes(ctx))
	m.SpectrumX = spectrumXToObject(settings.SpectrumX)
}

// spectrumXToObject leaves out the defaults. It is null for a user's own profile, whose text the host does not have.
func spectrumXToObject(profile *network.SpectrumX) types.Object {
	if profile == nil || profile.Own {
		return types.ObjectNull(tfx.SpectrumXTypes)
	}
	selection := profile.Selection
	multiplane, planes := types.StringNull(), types.Int64Null()
	if selection.Multiplane != spectrumx.None {
		multiplane, planes = types.StringValue(string(selection.Multiplane)), types.Int64Value(int64(selection.Planes))
	}
	return types.ObjectValueMust(tfx.SpectrumXTypes, map[string]attr.Value{
		"version": types.StringValue(selection.Version), "multiplane": multiplane, "planes": planes, "profile": types.StringNull(),
	})
}

func (m *roceModel) fromHost(status *network.Status, have network.Interface) {
	m.ipModel.fromHost(status, have)
	if status == nil {
		m.GIDIndex, m.RDMAMTU = types.Int64Unknown(), types.Int64Unknown()
		return
	}
	m.GIDIndex, m.RDMAMTU = types.Int64Null(), unlessZero(network.RDMAMTU(status.MTU))
	addresses := have.Addresses
	if addresses == nil {
		addresses = status.Addresses
	}
	if len(addresses) > 0 {
		gid, found := status.GID(network.SortedAddresses(addresses)[0].Addr())
		m.GIDIndex = tfx.OptionalInt(gid.Index, found)
	}
}
