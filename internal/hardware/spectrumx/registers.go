package spectrumx

import (
	"fmt"
	"strings"
)

// DaemonPath is where NVIDIA's package puts the congestion-control daemon.
const DaemonPath = "/opt/mellanox/doca/tools/doca_spcx_cc"

// The limits of the registers PPCC and PIPG. The last slot has DCQCN.
const (
	LastSlot       = 15
	MaxTuningIndex = 54
	MaxGap         = 255
)

// AccelerationField is a field of the register ROCE_ACCL. Its select bit says on a read that the firmware has it, and on a write that it is meant.
type AccelerationField struct {
	Name                        string
	SelectBit, Byte, Bit, Width int
}

// AccelerationFields are from register_access_table.adb of mstflint at b9d9e84.
var AccelerationFields = []AccelerationField{
	{"roce_adp_retrans_en", 0, 4, 0, 1},
	{"roce_tx_window_en", 1, 4, 1, 1},
	{"roce_slow_restart_en", 2, 4, 2, 1},
	{"roce_slow_restart_idle_en", 3, 4, 3, 1},
	{"min_ack_timeout_limit_disabled", 4, 4, 4, 1},
	{"adaptive_routing_forced_en", 5, 4, 5, 1},
	{"selective_repeat_forced_en", 6, 4, 6, 1},
	{"dc_half_handshake_en", 7, 4, 7, 1},
	{"cc_per_plane_en", 8, 4, 8, 1},
	{"cc_burst_size", 10, 4, 24, 3},
	{"cc_probe_mp_mode", 11, 8, 20, 2},
	{"ifa2_turn_around_en", 27, 4, 27, 1},
}

// Check refuses a field that ROCE_ACCL lacks, or a value that does not fit it.
func (field Field) Check() error {
	var names []string
	for _, known := range AccelerationFields {
		if names = append(names, known.Name); known.Name != field.Name {
			continue
		}
		if most := uint32(1)<<known.Width - 1; field.Value > most {
			return fmt.Errorf("%s is %d, but takes at most %d", field.Name, field.Value, most)
		}
		return nil
	}
	return fmt.Errorf("this release does not know the field %q; use one of %s", field.Name, strings.Join(names, ", "))
}
