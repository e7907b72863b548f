package interfaces

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/provider/tfx"
)

// namesModel has the two attributes that are arguments if they are set, and else report what the host has.
type namesModel struct {
	Name       types.String `tfsdk:"name"`
	RDMADevice types.String `tfsdk:"rdma_device"`

	// These are the configuration's. A plan or a state does not show which names were set, but its target does.
	givenName, givenRDMADevice types.String
}

func nameAttribute(description string, parse func(string) (string, error)) schema.Attribute {
	return schema.StringAttribute{
		Optional: true, Computed: true, Validators: tfx.Parses(parse),
		MarkdownDescription: description + " It holds across boots and driver reloads, and a rename of a live device is a `link_flap`. " +
			"Left out, it is the name that the host gives, and null until the interface is live and has been refreshed.",
	}
}

// setDefaults is called on a configuration, before anything is computed.
func (m *namesModel) setDefaults(types.String) { m.givenName, m.givenRDMADevice = m.Name, m.RDMADevice }

func (m *namesModel) givenNames() network.Names {
	return network.Names{Name: m.givenName.ValueString(), RDMADevice: m.givenRDMADevice.ValueString()}
}

// setComputedNames sets the names that the configuration leaves out.
func (m *namesModel) setComputedNames(name, rdmaDevice types.String) {
	if m.givenName.IsNull() {
		m.Name = name
	}
	if m.givenRDMADevice.IsNull() {
		m.RDMADevice = rdmaDevice
	}
}

// namesFromHost keeps a name that is set, also while the host has yet to take it.
func (m *namesModel) namesFromHost(status *network.Status, have network.Names) {
	if status == nil {
		m.setComputedNames(types.StringUnknown(), types.StringUnknown())
		return
	}
	m.Name, m.RDMADevice = tfx.OptionalString(have.Name), tfx.OptionalString(have.RDMADevice)
	if have.Name == "" {
		m.Name = tfx.OptionalString(status.Name)
	}
	if have.RDMADevice == "" && status.Exists {
		m.RDMADevice = tfx.OptionalString(status.RDMADevice)
	}
}

func (m *namesModel) nameDriftFromHost(status network.Status) {
	m.Name = types.StringValue(status.Name)
	if status.RDMADevice != "" {
		m.RDMADevice = types.StringValue(status.RDMADevice)
	}
}
