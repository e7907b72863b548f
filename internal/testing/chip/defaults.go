package chip

import (
	"encoding/binary"
	"path/filepath"
	"strings"
)

// absentTLVs are the prefixes of the TLVs that only a BlueField or an FPGA card has.
var absentTLVs = []string{"nv_emulation_", "nv_internal_cpu_", "nv_ecpf_", "nv_fpga_"}

// factory holds defaults, which the tool's database lacks, for every port, function and index.
// A set checks each field of the TLV that it touches, so they must all be in range.
var factory = Values{
	"LINK_TYPE": 1, "NUM_OF_PF": 1, "PF_LOG_BAR_SIZE": 5, "VF_LOG_BAR_SIZE": 1,
	"NUM_PF_MSIX_VALID": 1, "NUM_PF_MSIX": 63, "NUM_VF_MSIX": 11,
	"ROCE_CONTROL": 2, "ROCE_CC_PRIO_MASK": 255, "CNP_DSCP": 48, "CNP_802P_PRIO": 6,
	"RPG_TIME_RESET": 300, "RPG_BYTE_RESET": 32767, "RPG_THRESHOLD": 1, "RPG_AI_RATE": 5, "RPG_HAI_RATE": 50,
	"RPG_GD": 11, "RPG_MIN_DEC_FAC": 50, "RPG_MIN_RATE": 1, "DCE_TCP_G": 1019, "DCE_TCP_RTT": 1,
	"RATE_REDUCE_MONITOR_PERIOD": 4, "INITIAL_ALPHA_VALUE": 1023, "MIN_TIME_BETWEEN_CNPS": 4,
	"KEEP_ETH_LINK_UP": 1, "NUM_OF_VL": 3, "NUM_OF_PFC": 8, "LOG_DCR_HASH_TABLE_SIZE": 11, "DCR_LIFO_SIZE": 16384,

	"nv_global_pci_cap.max_vfs_per_pf": 127, "nv_global_pci_cap.max_total_msix": 0, "nv_global_pci_cap.max_total_bar": 0,
	"nv_qos_cap.max_num_of_tc": 0,
}

func (p parameter) factoryValue() uint32 {
	for _, name := range []string{p.Parameter, p.TLV + "." + p.Name} {
		if value, listed := factory[name]; listed {
			return value
		}
	}
	// All ones supports every feature, without a limit.
	if p.Capability == 1 && !strings.HasPrefix(p.Name, "min_") {
		return p.mask()
	}
	return 0
}

func (c *Chip) writeDefaults() error {
	tlvs := map[string][]byte{}
	for _, p := range c.parameters {
		if tlvs[p.file] == nil {
			tlvs[p.file] = make([]byte, p.TLVSize)
		}
		p.put(tlvs[p.file], p.factoryValue())
	}
	// The database has the GUID as an array of bytes.
	guid := c.parameters["nv_base_mac_guid.base_guid[0]"]
	binary.BigEndian.PutUint64(tlvs[guid.file][guid.word:], c.GUID)

	for file, tlv := range tlvs {
		if err := writeFile(filepath.Join(c.dir, string(Default), file), tlv, 0o644); err != nil {
			return err
		}
	}
	if err := c.Write(Default, Values{"NUM_OF_PF": uint32(len(c.Addresses))}); err != nil {
		return err
	}
	return c.Write(Default, c.Defaults)
}
