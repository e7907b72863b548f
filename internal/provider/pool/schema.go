package pool

import (
	"context"
	"fmt"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/provider/activation"
	"terraform.local/fabric/connectx/internal/provider/adapter"
	"terraform.local/fabric/connectx/internal/provider/firmwareimage"
	"terraform.local/fabric/connectx/internal/provider/interfaces"
	"terraform.local/fabric/connectx/internal/provider/switches"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/pool"
)

const restore = "restore"

func (*nodePool) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	chip := tfx.AttributesOf(adapter.NewAdapterConfig())
	resp.Schema = schema.Schema{
		MarkdownDescription: "The rails of many like hosts, the switch ports that they plug into, and the roll through them. " +
			"Each node is drained, changed, rebooted if need be, verified and resumed in its turn. A node that is down is skipped, and taken up when it is back.\n\n" +
			"Terraform drops a misspelt key inside a nested attribute, such as `roce_gateway` in a node or `max_failure` in `rollout`, " +
			"before the provider can see it, so read `waves` and `pending_changes` before you apply.",
		Attributes: tfx.Merge(forecastAttributes(), map[string]schema.Attribute{
			"name": schema.StringAttribute{
				Required: true, Validators: tfx.Check(checkName),
				MarkdownDescription: "The pool's name, which is also its id and its import id. A new name disturbs nothing.",
			},
			"platform": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "A server that `platform_rails` knows, such as `dgx-h100`. Set this or `rails`.",
				Validators:          append(tfx.Parses(catalog.PlatformRails), stringvalidator.ExactlyOneOf(path.MatchRoot("rails"))),
			},
			"rails": schema.MapAttribute{
				Optional: true, Computed: true, ElementType: types.StringType,
				MarkdownDescription: "Each rail's PCI address, by a name such as `rail0`. The default is the rails of `platform`. No other card is changed.",
				Validators: []validator.Map{
					mapvalidator.SizeAtLeast(1), mapvalidator.NoNullValues(),
					mapvalidator.KeysAre(tfx.Check(checkRailName)...), mapvalidator.ValueStringsAre(tfx.Parses(pci.Parse)...),
				},
			},
			"link_type": schema.StringAttribute{
				Optional: true, Validators: tfx.Parses(firmware.ParseLinkType),
				MarkdownDescription: "`ethernet` or `infiniband`, for every rail. Without this, `port_layout` or `spectrum_x`, the ports keep their link type.",
			},
			"port_layout": schema.StringAttribute{
				Optional: true, Validators: tfx.Parses(firmware.ParseLayout),
				MarkdownDescription: "In place of `link_type`: how each rail's card divides its cage, as in `connectx_adapter_config`. " +
					"The ports of `rail0` are then `rail0_p1`, `rail0_p2` and so on. A change needs `power_cycle` in `rollout.allowed_methods`.",
			},
			"spectrum_x": tfx.SpectrumXAttribute("In place of `link_type` and `port_layout`, it sets each rail's layout, stored parameters, QoS, " +
				"registers and congestion control. `parameters`, `presets`, `num_vfs` and `roce.qos` override it. " +
				"With planes, the ports of `rail0` are `rail0_p1`, `rail0_p2` and so on, and `rollout.allowed_methods` needs `power_cycle`."),
			"parameters": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, Validators: []validator.Map{mapvalidator.NoNullValues()},
				MarkdownDescription: "mlxconfig parameters of each rail's port and chip. A key that is dropped goes back to its original value.",
			},
			"presets": schema.SetAttribute{
				Optional: true, ElementType: types.StringType, Validators: []validator.Set{setvalidator.NoNullValues()},
				MarkdownDescription: "Named groups of parameters, as in `connectx_port_config` and `connectx_adapter_config`. `parameters` overrides them.",
			},
			"num_vfs":  chip["num_vfs"],
			"firmware": firmwareimage.Pattern("The firmware of each rail's card. An image is burned in its node's turn."),
			"roce":     interfaces.Pattern(network.RoCE, "The interface of each rail that runs Ethernet. Its address and gateway are in `nodes`."),
			"ipoib":    interfaces.Pattern(network.IPoIB, "The interface of each rail that runs InfiniBand and has an entry in its node's `ipoib_addresses`."),
			"stable_names": tfx.OptionalFlag("Name each Ethernet rail as NVIDIA does: the interface of `rail0` is `eth_r0`, and its RDMA device `roce_r0`. " +
				"With several ports a rail, they are `eth_r0_p0`, `roce_r0_p0` and so on; with hardware multiplane, the one RDMA device is `roce_r0`. " +
				"A rename of a live rail is a `link_flap`, made in its node's turn. InfiniBand rails keep the names that the host gives them."),
			"virtual_functions": interfaces.Pattern(network.VFs, "Each rail's live SR-IOV functions, which the pool's `num_vfs` must allow. "+
				"Their MAC addresses and GUIDs are derived from the node's name and the PCI address."),
			"switch_port": switches.PortPattern("The settings of each port in a node's `switch_ports`. They change only in that node's turn."),
			"nodes":       nodesAttribute(),
			"rollout":     rolloutAttribute(),
			"drain":       activation.PoolDrain(),
			"verify":      activation.PoolVerify(),
			"when_busy":   tfx.WhenBusy("A node that is refused stays as it is and the others go on. With a `drain`, it is about the work that the drain leaves."),
			"timeouts": tfx.Timeouts(ctx, "How long each node may take, from when its turn comes. "+
				"The default is `30m` for each reboot or power cycle, or for none, plus the timeouts of `drain` and `verify`."),
			"on_destroy": schema.StringAttribute{
				Optional: true, Validators: []validator.String{stringvalidator.OneOf("keep", restore)},
				MarkdownDescription: "What a destroy does, and what becomes of a node that leaves `nodes`. `keep` (the default) leaves it as it is. " +
					"`restore` removes the pool's boot files and stages the original values. Neither changes a live setting or a switch, or reboots.",
			},
			"allow_unreadable_vpd":        chip["allow_unreadable_vpd"],
			"allow_management_disruption": chip["allow_management_disruption"],
		}),
	}
}

// nodesAttribute has no validators, since the framework would run each for every entry. readNodes checks them.
func nodesAttribute() schema.Attribute {
	text := func(description string) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description}
	}
	byRail := func(description string) schema.Attribute {
		return schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	nodes := schema.MapNestedAttribute{
		Required: true,
		MarkdownDescription: fmt.Sprintf("The hosts, at most %d, by name. The provider's `hosts` and `~/.ssh/config` say how to reach each. "+
			"The maps inside go by rail.", pool.MaxNodes),
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"group":           text("A rack, say. `rollout.max_unavailable` is counted for each group, and for the nodes that have none."),
			"link_type":       text("This node's link type, in place of the pool's `link_type`, `port_layout` or `spectrum_x`."),
			"port_layout":     text("This node's layout, in place of the pool's `link_type`, `port_layout` or `spectrum_x`."),
			"roce_addresses":  byRail("Each rail's address while it runs Ethernet, with its prefix length."),
			"roce_gateways":   byRail("Makes a rail routed: it gets a routing table of its own, 100 plus the rail's number, and its switch port gets this address."),
			"ipoib_addresses": byRail("Each rail's address while it runs InfiniBand, with its prefix length."),
			"switch_ports": byRail("Each rail's far end, as `leaf-01/swp1s0`. It gets `switch_port` once the node runs the switch's protocol, " +
				"and is then the rail's expected LLDP peer."),
		}},
	}
	// This is the type that it has anyway. The framework would otherwise build it again for each value of each node.
	nodes.NestedObject.CustomType = nodes.NestedObject.Type()
	return nodes
}

func rolloutAttribute() schema.Attribute {
	number := func(description string, least int64) schema.Attribute {
		return schema.Int64Attribute{
			Optional: true, MarkdownDescription: description, Validators: []validator.Int64{int64validator.Between(least, hostrange.MaxNames)},
		}
	}
	return schema.SingleNestedAttribute{
		Optional: true, MarkdownDescription: "How a change goes through the nodes.",
		Attributes: map[string]schema.Attribute{
			"max_unavailable": number("How many nodes of each `group` may be out of service at once. The default is the provider's.", 1),
			"canary":          number("How many nodes must finish before any other starts. The default is 1. A canary's failure always stops the roll.", 0),
			"max_failures":    number("How many nodes may fail before the roll stops. The default is 0. A failed node stays drained, and keeps its slot.", 0),
			"only": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Change only these nodes, and list the others in `skipped`. Each entry is a name, or a range such as `gpu-[001-004]`.",
				Validators:          []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(tfx.Parses(hostrange.Expand)...)},
			},
			"allowed_methods": tfx.AttributesOf(activation.New())["allowed_methods"],
		},
	}
}

func forecastAttributes() map[string]schema.Attribute {
	list := func(description string) schema.Attribute {
		return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	return map[string]schema.Attribute{
		"id": tfx.Text("The pool's `name`."),
		"impact": tfx.Text("The most that the planned change disturbs on any node: `none`, `link_flap`, `vf_reset`, `reboot` or `power_cycle`. " +
			"A refresh puts it back to `none`, and empties the other attributes that describe a change."),
		"impacts":         tfx.TextMap("The nodes that change, as a host range for each impact."),
		"requires_reboot": tfx.Flag("Whether the planned change may reboot or power-cycle a node."),
		"pending_changes": tfx.TextMap("What changes, as `SETTING: FROM -> TO`. A key is a range of hosts and a range of rails, followed by `switch` for their far ends. " +
			"A value that each node has in its own entry reads `" + pool.AsInNodes + "`."),
		"also_activates": tfx.TextMap("What someone else has staged, which the steps will load too, in the form of `pending_changes`."),
		"steps":          list("What apply may do to a node. Each step is tried at most once, and a later one only if it is still needed."),
		"waves": list("The order in which nodes start: unfinished ones, the canary, and then the rest, each as soon as its group has a free slot. " +
			"Later waves share the last line. A node whose change disturbs nothing is in none."),
		"skipped": tfx.TextMap("The nodes that the change leaves out, each with the cause."),
		"fingerprint": tfx.Text("A digest of each node's exact changes, and of their order. If Terraform reports an \"inconsistent final plan\", " +
			"a node has changed, died or come back since the plan. Nothing was written; plan again."),
	}
}

var (
	poolName = regexp.MustCompile(`^\w[\w.-]{0,62}$`)
	railName = regexp.MustCompile(`^[A-Za-z][\w-]{0,31}$`)
	portName = regexp.MustCompile(`_p\d+$`)
)

func checkName(name string) error {
	if !poolName.MatchString(name) {
		return fmt.Errorf("%q is not a name of up to 63 letters, digits and . _ -, such as \"pod1\"", name)
	}
	return nil
}

func checkRailName(name string) error {
	switch {
	case !railName.MatchString(name):
		return fmt.Errorf("%q is not a name of up to 32 letters, digits and _ - that starts with a letter, such as \"rail0\"", name)
	case portName.MatchString(name):
		return fmt.Errorf("%q reads as a port of a split rail; give the rail a name that does not end in _p and a number", name)
	}
	return nil
}
