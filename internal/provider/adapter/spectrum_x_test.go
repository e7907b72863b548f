package adapter_test

import (
	"fmt"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/nic/nvconfig"
)

// profiled is a chip with a profile, and a resource for each of its ports.
func profiled(selection, ofChip string) string {
	return chipAt(cage, "spectrum_x = "+selection+"\n"+ofChip) + fmt.Sprintf(`resource "connectx_port_config" "p" {
		count = length(%s.ports)
		host = %q
		pci_address = %[1]s.ports["port${count.index + 1}"].pci_address
		spectrum_x = %[3]s
	}
	resource "connectx_activation" "n" {
		host = %[2]q
		targets = concat([%[1]s.target], connectx_port_config.p[*].target)
		allowed_methods = ["reboot", "power_cycle"]
	}
	`, theAdapter, node, selection)
}

func TestAProfileIsStoredInOneApply(t *testing.T) {
	a, _ := start(t, lab.HostSpec{Model: "connectx-8", BMC: &lab.BMCSpec{}})
	const firstPort, secondPort = thePort + "[0]", thePort + "[1]"
	a.Run(step{
		Config: profiled(`{ version = "2.2", multiplane = "uniplane" }`, "num_vfs = 4\nparameters = { TX_SCHEDULER_LOCALITY_MODE = 1 }"),
		Plan: resources{
			theAdapter: {
				"impact": "power_cycle", "ports|port2|gbps": 400, "spectrum_x_parameters|NUM_OF_PF": "2",
				"pending_changes|USER_PROGRAMMABLE_CC": "False(0) -> True(1)", "pending_changes|NUM_OF_VFS": "16 -> 4",
			},
			firstPort:  {"pending_changes|ROCE_RTT_RESP_DSCP_P1": "0 -> 48"},
			secondPort: {"pending_changes": texts{"LINK_TYPE_P2": "hidden -> ETH(2)", "NUM_OF_PLANES_P2": "hidden -> 0"}},
		},
		After: func() {
			a.ExpectValue(node, cage, "TX_SCHEDULER_LOCALITY_MODE", 1, 1)
			a.ExpectValue(node, newPort, "LINK_TYPE_P2", 2, 2)
		},
	}, step{
		Before: func() { a.Must(a.Host(node).Chip(cage).SetRunning(0, "ROCE_ADAPTIVE_ROUTING_EN", "0")) },
		Plan:   resources{theAdapter: {"impact": "reboot", "pending_changes": texts{"ROCE_ADAPTIVE_ROUTING_EN": "False(0) -> True(1)"}}},
	}, step{
		Config: profiled(`{ version = "2.1", multiplane = "hwplb" }`, ""),
		Plan:   resources{theAdapter: {"pending_changes|NUM_OF_PLANES_P1": "0 -> 2"}, secondPort: {"spectrum_x_parameters|#": 0}},
		After:  func() { a.ExpectValue(node, cage, "FLEX_PARSER_PROFILE_ENABLE", 10, 10) },
	}, step{
		Config: chipAt(cage, ""),
		Plan:   resources{theAdapter: {"impact": "power_cycle", "pending_changes|RDE_DISABLE": "True(1) -> False(0)"}},
		After:  func() { a.ExpectValue(node, cage, "NUM_OF_PF", 2, 1) },
	})
}

func TestAProfileThatDoesNotFitFailsThePlan(t *testing.T) {
	a, _ := start(t, lab.HostSpec{Card: nvconfig.BlueField3NIC, Tool: "mlxconfig"})
	own := func(parameter string) string {
		return fmt.Sprintf(`spectrum_x = { version = "2.3", profile = %q }`,
			"format: 1\nversion: 2.3\nmodes: [{card: BlueField-3, multiplane: none}]\nsettings:\n- parameters:\n    "+parameter)
	}
	a.Run(
		step{Config: chip(`spectrum_x = { version = "2.1", multiplane = "hwplb" }`), PlanError: "is for a ConnectX-8, not a BlueField-3"},
		step{Config: chip(`spectrum_x = { version = "2.1", multiplane = "swplb" }`), PlanError: "has more than one cage"},
		step{Config: chip(`spectrum_x = { version = "2.1", multiplane = "swplb", planes = 3 }`), PlanError: "with 2 or 4 planes, not with 3"},
		step{Config: chip(`spectrum_x = { version = "2.3" }`), PlanError: "no built-in profile ... use 2.1 or 2.2"},
		step{Config: chip(own("RDE_DISABLE: maybe")), PlanError: "line 6: ... maybe"},
		step{Config: chip(own("PCI_BUS00_WIDTH: 5")), PlanError: "does not support PCI_BUS00_WIDTH with firmware ... Update the firmware first"},
		step{Config: port(`spectrum_x = { version = "2.1" }` + "\nlink_type = \"ib\""), PlanError: "spectrum_x makes the port Ethernet"},
	)
}
