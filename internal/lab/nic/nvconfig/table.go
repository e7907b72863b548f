package nvconfig

import (
	"slices"
	"strings"
)

// feature is something that only some models have.
type feature uint

const (
	vpi feature = 1 << iota
	moduleSplit
	armCores
	pciBuses
	fecOverride
	programmable // ConnectX-7 and later
)

const pciBusTLV = "nv_global_pci_conf_4"

// table is the part of the tools' database that the lab knows. Names, records,
// widths, labels and first releases are those of mstflint 4.21 to 4.36.
var table = slices.Concat(
	group("nv_module_split", perModule,
		param{name: "MODULE_SPLIT", field: "mac_assignment_for_lane", kind: hexadecimal, bits: 8, length: 16, needs: moduleSplit}),
	group("nv_memic_conf", perCard,
		choice("MEMIC_SIZE_LIMIT", "DISABLED _256KB _512KB _1024KB", 1)),
	group("nv_internal_cpu_conf", perCard,
		choice("INTERNAL_CPU_MODEL", "SEPARATED_HOST EMBEDDED_CPU", 1).on(armCores),
		choice("INTERNAL_CPU_PAGE_SUPPLIER", "ECPF EXT_HOST_PF", 0).on(armCores).behind("INTERNAL_CPU_MODEL"),
		choice("INTERNAL_CPU_ESWITCH_MANAGER", "ECPF EXT_HOST_PF", 0).on(armCores).behind("INTERNAL_CPU_MODEL"),
		choice("INTERNAL_CPU_IB_VPORT0", "ECPF EXT_HOST_PF", 0).on(armCores).behind("INTERNAL_CPU_MODEL"),
		choice("INTERNAL_CPU_OFFLOAD_ENGINE", "ENABLED DISABLED", 0).on(armCores).behind("INTERNAL_CPU_MODEL")),
	group("nv_flex_parser_conf", perCard,
		number("FLEX_PARSER_PROFILE_ENABLE", 8, 0)),
	group("nv_host_mng_conf", perCard,
		flag("RDE_DISABLE", 0).on(programmable).from(26)),
	group("nv_internal_hairpin_conf", perCard,
		param{name: "ESWITCH_HAIRPIN_DESCRIPTORS", field: "log_hpin_num_descriptor", bits: 8, length: 8},
		param{name: "ESWITCH_HAIRPIN_TOT_BUFFER_SIZE", field: "log_hpin_data_size", bits: 8, length: 8}),
	group("nv_global_pci_conf", perCard,
		flag("PF_NUM_OF_VF_VALID", 0),
		flag("NUM_PF_MSIX_VALID", 1),
		param{name: "NUM_OF_VFS", bits: 16, initial: 16, maximum: 127},
		param{name: "NUM_OF_PF", bits: 8, maximum: maxPorts}, // the maximum is unverified
		flag("SRIOV_EN", 1),
		number("VF_LOG_BAR_SIZE", 6, 1),
		number("NUM_PF_MSIX", 10, 63).validWith("NUM_PF_MSIX_VALID"),
		number("NUM_VF_MSIX", 10, 11)),
	group("nv_global_pci_conf_2", perCard,
		number("MAX_ACC_OUT_READ", 16, 0).behind("ADVANCED_PCI_SETTINGS")),
	group("nv_power_conf", perCard,
		choice("LAG_RESOURCE_ALLOCATION", "DEVICE_DEFAULT PRE_ALLOCATION PRE_ALLOCATION_QA", 0).on(programmable),
		flag("DISABLE_SLOT_POWER_LIMITER", 0).behind("ADVANCED_POWER_SETTINGS"),
		flag("ADVANCED_POWER_SETTINGS", 0)),
	// No capture has these rows, so their defaults are unverified.
	group("nv_global_pci_conf_3", perCard,
		choice("PCI_BUS0_RESTRICT_SPEED", "PCI_GEN_1 PCI_GEN_2 PCI_GEN_3 PCI_GEN_4 PCI_GEN_5", 0).validWith("PCI_BUS0_RESTRICT"),
		flag("PCI_BUS0_RESTRICT_ASPM", 0).validWith("PCI_BUS0_RESTRICT"),
		choice("PCI_BUS0_RESTRICT_WIDTH", "PCI_X1 PCI_X2 PCI_X4 PCI_X8 PCI_X16", 0).validWith("PCI_BUS0_RESTRICT"),
		flag("PCI_BUS0_RESTRICT", 0)),
	pciBus("00"),
	pciBus("10"),
	group("nv_sw_offload_conf", perCard,
		choice("CQE_COMPRESSION", "BALANCED AGGRESSIVE", 0),
		choice("PCI_ATOMIC_MODE", "PCI_ATOMIC_DISABLED_EXT_ATOMIC_ENABLED "+
			"PCI_ATOMICS_ENABLED_EXT_ATOMICS_ENABLED_SERIALIZED PCI_ATOMICS_ENABLED_EXT_ATOMICS_DISABLED "+
			"PCI_ATOMICS_ENABLED_EXT_ATOMICS_ENABLED_NONCOHERENT PCI_ATOMICS_ENABLED_EXT_ATOMICS_ENABLED", 0),
		flag("ROCE_ADAPTIVE_ROUTING_EN", 0)),
	group("nv_sw_accelerate_conf", perCard,
		choice("MULTIPATH_DSCP", "DEVICE_DEFAULT DISABLE DSCP_0 DSCP_1 DSCP_2", 0).on(programmable).from(28).
			behind("FLEX_PARSER_PROFILE_ENABLE", 0, 2)),
	group("nv_performance_tuning_conf", perCard,
		choice("TX_SCHEDULER_LOCALITY_MODE", "DEVICE_DEFAULT STATIC_MODE ACCUMULATIVE DISABLED", 0).on(programmable).from(28)),
	group("nv_global_roce_cc_conf", perCard,
		// A ConnectX-8 lacks this one. That a BlueField-3 has it, and its default, are unverified.
		flag("ROCE_CC_LEGACY_DCQCN", 0).on(armCores),
		choice("ROCE_CC_STEERING_EXT", "DEVICE_DEFAULT DISABLED ENABLED", 1).on(programmable).from(28).behind("ROCE_CC_LEGACY_DCQCN", 0)),
	group("nv_prog_cc", perCard,
		flag("USER_PROGRAMMABLE_CC", 0).on(programmable).behind("ROCE_CC_LEGACY_DCQCN", 0)),
	group("nv_advanced_testability", perCard,
		flag("ADVANCED_TESTABILITY", 0).on(programmable).from(25).locked()),
	// Of mstflint's releases, 4.33 alone has this name. That MFT keeps it is unverified.
	group("nv_dpa_app_0", perCard,
		param{name: "DPA_APP_0_UUID", kind: blob, bits: 8, length: 16, lastOpen: 33}.on(programmable).from(33).locked()),

	group("nv_vpi_link_type", perPort,
		param{name: "LINK_TYPE", kind: enum, bits: 2, labels: map[uint32]string{LinkInfiniBand: "IB", LinkEthernet: "ETH"},
			initial: LinkInfiniBand, needs: vpi}),
	group("nv_multiplane_conf", perPort,
		number("NUM_OF_PLANES", 8, 0).from(30)),
	group("nv_roce_cc", perPort,
		number("ROCE_CC_PRIO_MASK", 8, 255)),
	group("nv_roce_cc_ecn", perPort,
		// The lab's firmware lacks the capability for 32-bit rates.
		param{name: "RPG_AI_RATE", bits: 32, olderBits: 17, initial: 5, maximum: 131071},
		param{name: "RPG_MIN_DEC_FAC", bits: 8, initial: 50, minimum: 1, maximum: 100},
		number("CNP_802P_PRIO", 3, 6),
		number("CNP_DSCP", 6, 48)),
	group("nv_lldp_nb_conf", perPort,
		flag("LLDP_NB_DCBX", 0),
		choice("LLDP_NB_RX_MODE", "OFF MANDATORY ALL", 0),
		choice("LLDP_NB_TX_MODE", "OFF MANDATORY ALL", 0)),
	group("nv_roce_conf", perPort,
		number("ROCE_RTT_RESP_DSCP", 6, 0).from(24),
		choice("ROCE_RTT_RESP_DSCP_MODE", "DEVICE_DEFAULT FIXED_VALUE RX_PACKET", 0).from(24)),
	group("nv_lldp_nb_dcbx", perPort,
		flag("DCBX_IEEE", 1),
		flag("DCBX_CEE", 1),
		flag("DCBX_WILLING", 1)),
	group("nv_keep_link_up", perPort,
		flag("KEEP_ETH_LINK_UP", 1),
		flag("KEEP_IB_LINK_UP", 0),
		flag("KEEP_LINK_UP_ON_BOOT", 0),
		flag("KEEP_LINK_UP_ON_STANDBY", 0)),
	group("nv_link_phy_conf", perPort,
		choice("PHY_AUTO_NEG", "DEVICE_DEFAULT AUTO_NEG_ENABLED AUTO_NEG_DISABLED", 0),
		choice("PHY_FEC_OVERRIDE", "DEVICE_DEFAULT MODE_1 MODE_2 MODE_3 MODE_4", 0).on(fecOverride)),

	group("nv_pf_pci_conf", perFunction,
		number("PF_NUM_OF_VF", 16, 0).behind("PF_NUM_OF_VF_VALID"),
		flag("PF_DEVICE_ID_ENABLE", 0).from(24),
		number("PF_DEVICE_ID", 16, 0).validWith("PF_DEVICE_ID_ENABLE").from(24)),
	group("nv_hca_conf", perFunction,
		choice("ROCE_CONTROL", "DEVICE_DEFAULT ROCE_DISABLE ROCE_ENABLE", 2),
		choice("PCI_WR_ORDERING", "per_mkey force_relax", 0)),
	group("nv_rom_boot_conf2", perFunction,
		number("BOOT_UNDI_NETWORK_WAIT", 8, 0)),
	group("nv_rom_boot_conf1", perFunction,
		number("BOOT_VLAN", 12, 1),
		flag("BOOT_LACP_DIS", 1),
		flag("BOOT_VLAN_EN", 0)),

	group("nv_pci_conf", perHost,
		flag("ATS_ENABLED", 0),
		flag("EXP_ROM_UEFI_x86_ENABLE", 1),
		flag("EXP_ROM_PXE_ENABLE", 1),
		flag("ADVANCED_PCI_SETTINGS", 0)),
)

func pciBus(n string) []*param {
	prefix := "PCI_BUS" + n
	return group(pciBusTLV, perCard,
		choice(prefix+"_HIERARCHY_TYPE", "PCIE_ENDPOINT PCIE_EXTERNAL_HOST_SWITCH PCIE_INTERNAL_HOST_SWITCH", 0).on(pciBuses).from(25),
		choice(prefix+"_SPEED", "PCI_GEN_1 PCI_GEN_2 PCI_GEN_3 PCI_GEN_4 PCI_GEN_5 PCI_GEN_6", 0).on(pciBuses).from(22),
		choice(prefix+"_WIDTH", "PCI_INACTIVE PCI_X1 PCI_X2 PCI_X4 PCI_X8 PCI_X16", 0).on(pciBuses).from(22))
}

func group(tlv string, s scope, params ...param) []*param {
	members := make([]*param, len(params))
	for i, p := range params {
		p.tlv, p.scope = tlv, s
		members[i] = &p
	}
	return members
}

func number(name string, bits int, initial uint32) param {
	return param{name: name, bits: bits, initial: initial}
}

func flag(name string, initial uint32) param { return choice(name, "False True", initial) }

// choice is an enum whose labels count from 0. It needs no width: only labelled values are accepted.
func choice(name, labels string, initial uint32) param {
	p := param{name: name, kind: enum, bits: 32, labels: map[uint32]string{}, initial: initial}
	for i, label := range strings.Fields(labels) {
		p.labels[uint32(i)] = label
	}
	return p
}

func (p param) on(f feature) param         { p.needs = f; return p }
func (p param) from(release int) param     { p.since = release; return p }
func (p param) validWith(bit string) param { p.validBit = bit; return p }
func (p param) locked() param              { p.readOnly = true; return p }

// behind hides the parameter unless the gate has one of the values, or with none given any but 0.
func (p param) behind(gate string, openAt ...uint32) param {
	p.gate, p.gateOpenAt = gate, openAt
	return p
}

func find(params []*param, name string) *param {
	if i := slices.IndexFunc(params, func(p *param) bool { return p.name == name }); i >= 0 {
		return params[i]
	}
	return nil
}
