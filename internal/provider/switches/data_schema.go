package switches

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

func (*dataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "A switch's model and OS, and what each of its ports is doing now. It changes nothing, and what the switch does not tell is null. " +
			"The unmanaged QM8790 and QM9790 are read from UFM. Support for MLNX-OS is experimental.",
		Attributes: map[string]schema.Attribute{
			"id": tfx.Text("The switch's name."),
			"switch": schema.StringAttribute{
				Required: true, Validators: tfx.Check(tfx.CheckHost),
				MarkdownDescription: "The switch's name, which is also where to connect unless the provider's `switches` gives an endpoint. " +
					"For UFM, the name that it has there, or its GUID.",
			},
			"source": schema.StringAttribute{
				Optional: true, Computed: true, Validators: []validator.String{stringvalidator.OneOf(fleet.FromSwitch, fleet.FromUFM)},
				MarkdownDescription: "Whom to ask: `switch` or `ufm`. By default it is UFM for a switch that has no entry in the provider's `switches` " +
					"and that UFM lists as unmanaged, and otherwise the switch. On InfiniBand, only UFM knows a port's `neighbor`.",
			},
			"transceiver_ports": schema.SetAttribute{
				Optional: true, ElementType: types.StringType, Validators: []validator.Set{setvalidator.NoNullValues()},
				MarkdownDescription: "The ports whose `transceiver` to read on Cumulus Linux, one at a time. By default all are up to 5.11.0. " +
					"On later releases [that can crash switchd](#transceivers), so by default none is, with a warning that `[]` turns off. " +
					"InfiniBand switches list them all anyway.",
			},

			"model":         tfx.Text("The model as the switch prints it, such as `MSN4700`, `MQM9700` or `Q3400_RA`."),
			"os":            tfx.Text("`cumulus-linux`, `nvos` or `mlnx-os`. Null when read from UFM."),
			"os_version":    tfx.Text("The OS's release, or an unmanaged switch's firmware version."),
			"hostname":      tfx.Text("What the switch calls itself."),
			"serial_number": tfx.Text("The chassis's serial number."),
			"protocol":      tfx.Text("`ethernet` or `infiniband`."),
			"bgp_sessions": schema.MapNestedAttribute{
				Computed:            true,
				MarkdownDescription: "The default VRF's BGP sessions, by the neighbour's port or address. Empty where BGP is off, and null, with a warning, if they cannot be read.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"state":             tfx.Text("`established` for a session that works, or else one such as `idle`, `connect` or `active`."),
					"remote_as":         tfx.Number("The neighbour's ASN."),
					"remote_hostname":   tfx.Text("What the neighbour calls itself."),
					"prefixes_received": tfx.Number("The IPv4 prefixes that it has announced."),
					"prefixes_sent":     tfx.Number("Those that were announced to it."),
					"last_reset":        tfx.Text("The switch's own word on why the session last ended."),
				}},
			},
			"ports": schema.MapNestedAttribute{
				Computed: true,
				MarkdownDescription: "The data ports by name, such as `swp1`, `sw1p1` or `1/1`. A split port appears as its sub-ports. " +
					"Management ports are left out.",
				NestedObject: schema.NestedAttributeObject{Attributes: portFactAttributes()},
			},
		},
	}
}

func portFactAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"state":         tfx.Text("`up` or `down`, as the administrator has it."),
		"link_up":       tfx.Flag("Whether the physical link is up. On InfiniBand that takes no subnet manager."),
		"logical_state": tfx.Text("On InfiniBand: `down`, `initialize` (up, but no subnet manager has configured it), `armed` or `active`."),
		"speed":         tfx.Text("The speed of a link that is up, such as `400G` on Ethernet or `ndr` on InfiniBand."),
		"gbps":          schema.Float64Attribute{Computed: true, MarkdownDescription: "Its rate over all lanes, in Gb/s."},
		"lanes":         tfx.Number("The lanes in use."),
		"mtu":           tfx.Number("The MTU in bytes."),
		"fec":           tfx.Text("The forward error correction, on Ethernet."),
		"description":   tfx.Text("The port's description."),
		"diagnosis":     tfx.Text("The switch's own word on why the link is down."),
		"transceiver": schema.SingleNestedAttribute{
			Computed: true, MarkdownDescription: "The module or cable that is plugged in, in the switch's own words. Null for an empty cage, and never because it was not read.",
			Attributes: map[string]schema.Attribute{
				"read":          tfx.Flag("False if the module was not read: see `transceiver_ports`. The rest is then null, and the cage of a port without a link may be empty."),
				"identifier":    tfx.Text("The form factor, such as `OSFP`."),
				"cable_type":    tfx.Text("The medium."),
				"length":        tfx.Text("The length, with its unit."),
				"vendor":        tfx.Text("The maker."),
				"part_number":   tfx.Text("The maker's part number."),
				"serial_number": tfx.Text("Its serial number."),
			},
		},
		"neighbor": schema.SingleNestedAttribute{
			Computed: true, MarkdownDescription: "The far end, from LLDP on Ethernet and from UFM on InfiniBand. A host that sends no LLDP does not appear.",
			Attributes: map[string]schema.Attribute{
				"system_name":      tfx.Text("The name of the host or switch."),
				"chassis_id":       tfx.Text("Its LLDP chassis id, or its node GUID."),
				"port":             tfx.Text("Its port."),
				"port_description": tfx.Text("That port's description, or its InfiniBand node description."),
			},
		},
	}
}
