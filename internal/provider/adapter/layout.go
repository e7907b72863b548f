package adapter

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// customLayout is what a refresh shows for values that make no named layout.
const customLayout = "custom"

var portType = types.ObjectType{AttrTypes: map[string]attr.Type{
	"pci_address": types.StringType, "port": types.Int64Type, "link_type": types.StringType, "gbps": types.Int64Type,
}}

func portLayoutAttribute() schema.Attribute {
	return schema.StringAttribute{
		Optional: true,
		MarkdownDescription: "How a card with one cage divides it into ports. ConnectX-8 has `1x800G-XDR`, `2x400GbE`, `4x200GbE` and " +
			"`8x100GbE`, and for hardware multiplane `2x400GbE-hwplb` and `4x200GbE-hwplb`; " +
			"ConnectX-7 and BlueField-3 have `1x400G-NDR`, `1x400GbE`, `2x200GbE` and `4x100GbE`. It owns the ports' link types, " +
			"the planes, the lanes and `NUM_OF_PF`, and a change needs a power cycle. Dropping it puts back `original_values`.",
		Validators: tfx.Parses(layoutName),
	}
}

func portsAttribute() schema.Attribute {
	return schema.MapNestedAttribute{
		Computed: true,
		MarkdownDescription: "The ports of `port_layout`, or the planes of `spectrum_x`, by `port1`, `port2` and so on; otherwise null. They are known at plan time, " +
			"so `for_each` can make resources for ports that exist only after the split.",
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"pci_address": tfx.Text("The port's PCI function."),
			"port":        tfx.Number("The port's number, from 1."),
			"link_type":   tfx.Text("`ethernet` or `infiniband`."),
			"gbps":        tfx.Number("The port's top speed, in Gb/s."),
		}},
	}
}

func layoutName(text string) (string, error) {
	layout, err := firmware.ParseLayout(text)
	return layout.Name, err
}

func (m *adapterModel) layout() (firmware.Layout, bool) {
	if m.profile.Layout != nil {
		return *m.profile.Layout, true
	}
	layout, err := firmware.ParseLayout(m.PortLayout.ValueString())
	return layout, err == nil
}

// ports depends on the configuration alone, except that a profile's speeds depend on the card.
func (m *adapterModel) ports() types.Map {
	layout, known := m.layout()
	address, err := m.Address()
	gbps := types.Int64Value(int64(layout.Gbps))
	if selection, _ := tfx.SpectrumX(m.SpectrumX); !known && selection.Planes > 1 {
		layout, known, gbps = firmware.Layout{Ports: selection.Planes, LinkType: firmware.LinkEthernet}, true, types.Int64Unknown()
	}
	switch {
	case !known && m.PortLayout.IsNull() && tfx.Known(m.SpectrumX):
		return types.MapNull(portType)
	case !known || err != nil:
		return types.MapUnknown(portType)
	}
	ports := map[string]attr.Value{}
	for address.Function = 0; int(address.Function) < layout.Ports; address.Function++ {
		number := int64(address.Function) + 1
		ports[fmt.Sprintf("port%d", number)] = types.ObjectValueMust(portType.AttrTypes, map[string]attr.Value{
			"pci_address": types.StringValue(address.String()),
			"port":        types.Int64Value(number),
			"link_type":   types.StringValue(firmware.LinkTypeName(layout.LinkType)),
			"gbps":        gbps,
		})
	}
	return types.MapValueMust(portType, ports)
}

// layoutFromCard keeps the user's spelling where the card agrees. A chip's values include port 1's link type only if it has a port_layout.
func (m *adapterModel) layoutFromCard(stored firmware.Values) {
	if _, managed := stored[firmware.PortName(firmware.LinkType, 1)]; !managed {
		return
	}
	name := customLayout
	if layout, named := firmware.MatchLayout(stored); named {
		name = layout.Name
	}
	m.PortLayout = tfx.KeepSpelling(types.StringValue(name), m.PortLayout, layoutName)
}
