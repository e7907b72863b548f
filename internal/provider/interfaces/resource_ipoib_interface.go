package interfaces

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/hardware/pkey"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// NewIPoIBInterface makes connectx_ipoib_interface.
func NewIPoIBInterface() resource.Resource {
	return tfx.NewResource("connectx_ipoib_interface", &ipoibInterface{interfaceResource[ipoibModel, *ipoibModel]{kind: network.IPoIB}}, tfx.HostKey, tfx.PCIAddressKey, tfx.Key{
		Name: "pkey", Description: "The partition of a child interface, as in `0x8001`.", Optional: true, Prefix: "pkey",
		Spell: func(text string) (string, error) {
			key, err := pkey.Parse(text)
			return fmt.Sprintf("%#04x", key), err
		},
	})
}

var _ resource.ResourceWithValidateConfig = (*ipoibInterface)(nil)

type ipoibInterface struct {
	interfaceResource[ipoibModel, *ipoibModel]
}

type ipoibModel struct {
	ipModel

	PKey types.String `tfsdk:"pkey"`
}

func (*ipoibInterface) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "One IP-over-InfiniBand interface, or one PKey child of it, now and after every boot. " +
			"It can be staged while the port is still Ethernet.",
		Attributes: ipAttributes(network.IPoIB, "`host/pci_address`, with `/pkey8001` for a child.", map[string]schema.Attribute{
			"pkey": optionalText("Manage the child for this partition, and not the port's own interface. `0x8001`, `0x1` and `1` are the same.",
				pkey.Parse),
			"mtu": optionalNumber("The interface's MTU, at most 4092. The kernel silently lowers it to the partition's, often 2044; "+
				"that fails the apply. Left out, it is not managed.", network.MinMTU, network.MaxMTU),
		}),
	}
}

func (m *ipoibModel) interfaceID() (network.ID, bool) {
	id, known := m.byPCI(network.IPoIB)
	id.PKey = parsed(m.PKey, pkey.Parse)
	return id, known && !m.PKey.IsUnknown()
}

func (m *ipoibModel) fromPriorState(earlier model, resp *resource.ModifyPlanResponse) {
	prior, _ := earlier.(*ipoibModel)
	m.setComputedNames(prior.Name, prior.RDMADevice)
	if m.PKey = tfx.KeepSpelling(m.PKey, prior.PKey, pkey.Parse); !m.PKey.Equal(prior.PKey) {
		resp.RequiresReplace.Append(path.Root("pkey"))
	}
}

func (m *ipoibModel) fromImport(ctx context.Context, settings network.Interface) {
	m.ipModel.fromImport(ctx, settings)
	if settings.PKey != 0 {
		m.PKey = types.StringValue(fmt.Sprintf("%#04x", settings.PKey))
	}
}
