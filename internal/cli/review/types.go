package review

import "terraform.local/fabric/connectx/internal/hardware/impact"

const (
	typePrefix     = "connectx_"
	typeActivation = "connectx_activation"
	typePool       = "connectx_node_pool"
	typePortConfig = "connectx_port_config"
	typeRoCE       = "connectx_roce_interface"
	typeIPoIB      = "connectx_ipoib_interface"
	typeSwitchPort = "connectx_switch_port"
	typeBreakout   = "connectx_switch_breakout"
	typeSwitchRoCE = "connectx_switch_roce"
	typeSwitchBGP  = "connectx_switch_bgp"
	typeTest       = "connectx_rdma_test"
)

// resourceType is what the review knows of one of the provider's types.
type resourceType struct {
	kind  Kind
	worst impact.Level
	// stored types write to a card's flash, and disturb nothing until an activation.
	stored bool
	// chipWide types concern every function of their card.
	chipWide bool
	// onDestroy is the default of on_destroy, or what a type without that attribute does.
	onDestroy string
}

const keep, reset, restore = "keep", "reset", "restore"

var resourceTypes = map[string]resourceType{
	typePortConfig:               {kind: Host, worst: impact.PowerCycle, stored: true, onDestroy: keep},
	"connectx_adapter_config":    {kind: Host, worst: impact.PowerCycle, stored: true, chipWide: true, onDestroy: keep},
	"connectx_firmware":          {kind: Host, worst: impact.PowerCycle, stored: true, chipWide: true, onDestroy: keep},
	typeRoCE:                     {kind: Host, worst: impact.LinkFlap, onDestroy: reset},
	typeIPoIB:                    {kind: Host, worst: impact.LinkFlap, onDestroy: reset},
	"connectx_virtual_functions": {kind: Host, worst: impact.VFReset, onDestroy: reset},
	typeActivation:               {kind: Host, worst: impact.PowerCycle, onDestroy: keep},
	typePool:                     {kind: Host, worst: impact.PowerCycle, onDestroy: keep},
	typeSwitchPort:               {kind: Switch, worst: impact.LinkFlap, onDestroy: reset},
	typeBreakout:                 {kind: Switch, worst: impact.LinkFlap, onDestroy: reset},
	typeSwitchRoCE:               {kind: Switch, worst: impact.LinkFlap, onDestroy: reset},
	typeSwitchBGP:                {kind: Switch, worst: impact.LinkFlap, onDestroy: reset},
	"connectx_ib_partition":      {kind: Fabric, worst: impact.LinkFlap, onDestroy: reset},
	typeTest:                     {kind: Fabric, worst: impact.None, onDestroy: keep},
}

// typeOf assumes the worst of a type that it does not know.
func typeOf(name string, attributes value) resourceType {
	if known, ok := resourceTypes[name]; ok {
		return known
	}
	unknown := resourceType{kind: Fabric, worst: impact.PowerCycle, onDestroy: reset}
	if attributes.get("host").isSet() {
		unknown.kind = Host
	} else if attributes.get("switch").isSet() {
		unknown.kind = Switch
	}
	return unknown
}

var stepImpact = map[string]impact.Level{
	"configure_interfaces": impact.None, "firmware_reset": impact.VFReset, "reboot": impact.Reboot, "power_cycle": impact.PowerCycle,
}
