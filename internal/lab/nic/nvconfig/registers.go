package nvconfig

import (
	"errors"
	"sync"
)

// The access registers that the lab has.
const (
	regROCEACCL = 0x402c
	regPAOS     = 0x5006
	regPIPG     = 0x5017
	regPPCC     = 0x506e
	regMNVDA    = 0x9024
)

var registerWords = map[uint64]int{regROCEACCL: 3, regPAOS: 2, regPIPG: 2, regPPCC: 0xfc / 4, regMNVDA: 4}

//nolint:staticcheck // the real tool's words
var (
	errNoRegister   = errors.New("Failed send access register: Register not supported")
	errBadParameter = errors.New("Failed send access register: Bad parameter")
)

// Registers are the run-time settings of one PCI function. The layouts are those of mstflint's
// register database. The values at the start are the lab's own, and have not been compared with a card's.
type Registers struct {
	// LinkDown is called when a write takes the port down, and Wrote after each write.
	LinkDown, Wrote func()

	mu sync.Mutex
	// acceleration and probeMode are the second and third word of ROCE_ACCL.
	acceleration, probeMode uint32
	gap, loadedGap          uint32
	down                    bool
	dcqcn                   algorithm
	// program is slot 0, and nil while no daemon runs.
	program *algorithm
}

type algorithm struct {
	enabled, counters bool
	parameters        []uint32
}

// NewRegisters gives a function's registers as they are after a reset.
func NewRegisters() *Registers {
	const slowRestart, usualGap = 1 << 2, 3
	return &Registers{acceleration: slowRestart, gap: usualGap, loadedGap: usualGap, dcqcn: algorithm{enabled: true}}
}

// LoadProgram puts a daemon's algorithm in slot 0, until unload is called. It is refused if the slot has one.
func (r *Registers) LoadProgram() (unload func(), loaded bool) {
	const parameters = 25
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.program != nil {
		return nil, false
	}
	r.program = &algorithm{enabled: true, parameters: make([]uint32, parameters)}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.program = nil
	}, true
}

// LoadedGap is the inter-packet gap with which the link last came up, or 0 while the port is down.
func (r *Registers) LoadedGap() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down {
		return 0
	}
	return int(r.loadedGap)
}

// registerAccess is what a tool has opened.
type registerAccess struct {
	chip      *Chip
	registers *Registers
}

func (a registerAccess) runs(parameter string) bool {
	value, _ := a.chip.Value(0, parameter)
	return value.Current != 0
}

func (a registerAccess) send(id uint64, words []uint32, write bool) error {
	const ownPort = 1
	r := a.registers
	switch size, known := registerWords[id]; {
	case !known, id != regMNVDA && r == nil:
		return errNoRegister
	case len(words) < size, id != regMNVDA && id != regROCEACCL && words[0]>>16&0xff != ownPort:
		return errBadParameter
	case id == regMNVDA:
		return a.storedSetting(words, write)
	}
	if write && r.Wrote != nil {
		defer r.Wrote()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch id {
	case regROCEACCL:
		r.accessAcceleration(words, a.accelerationOffered(), write)
	case regPIPG:
		if write {
			r.gap = words[1] >> 2 & 0xff
		}
		words[1] = r.gap << 2
	case regPAOS:
		r.accessPortState(words, write)
	case regPPCC:
		return r.accessAlgorithm(words, write)
	}
	return nil
}

// storedSetting reads two records: nv_global_roce_cc_cap, without bit 21 for 32-bit rates, and nv_prog_cc.
func (a registerAccess) storedSetting(words []uint32, write bool) error {
	const congestionCapability, programmableCC, currentColumn = 0x11a, 0x111, 1
	value, hasProgrammableCC := a.chip.Value(0, "USER_PROGRAMMABLE_CC")
	switch {
	case write:
		return errors.New("the lab does not simulate a write of MNVDA")
	case words[1] == congestionCapability:
		words[3] = 1 << 31
	case words[1] != programmableCC || !hasProgrammableCC:
		return errBadParameter
	case words[0]>>22&3 == currentColumn:
		words[3] = value.Current << 31
	default:
		words[3] = value.Next << 31
	}
	return nil
}

// The select bits of ROCE_ACCL that depend on stored settings.
const (
	selectAdaptiveRouting = 1 << 5
	selectPerPlane        = 1 << 8
	selectProbeMode       = 1 << 11
)

func (a registerAccess) accelerationOffered() uint32 {
	offered := uint32(0x1f)
	if a.runs("ROCE_ADAPTIVE_ROUTING_EN") {
		offered |= selectAdaptiveRouting
	}
	if a.runs("NUM_OF_PLANES_P1") {
		offered |= selectPerPlane | selectProbeMode
	}
	return offered
}

func (r *Registers) accessAcceleration(words []uint32, offered uint32, write bool) {
	if selected := words[0] & offered; write {
		flags := selected &^ selectProbeMode
		r.acceleration = r.acceleration&^flags | words[1]&flags
		if selected&selectProbeMode != 0 {
			r.probeMode = words[2] & (3 << 20)
		}
	}
	words[0], words[1], words[2] = offered, r.acceleration, r.probeMode
}

func (r *Registers) accessPortState(words []uint32, write bool) {
	const up, down, stateMeant = 1, 2, 1 << 31
	if write && words[1]&stateMeant != 0 {
		wasDown := r.down
		r.down = words[0]>>8&0xf == down
		if wasDown && !r.down {
			r.loadedGap = r.gap
		} else if !wasDown && r.down && r.LinkDown != nil {
			r.LinkDown()
		}
	}
	state := uint32(up)
	if r.down {
		state = down
	}
	words[0], words[1] = words[0]&^0xf0f|state<<8|state, 0
}

func (r *Registers) accessAlgorithm(words []uint32, write bool) error {
	const (
		enable, disable, getState, getParameter, setParameter, getParameters = 1, 2, 3, 6, 8, 10
		value, flags, text, counters                                         = 2, 7, 8, 1 << 3
	)
	command, index := words[0]&0xff, int(words[1]>>16)
	slot := map[uint32]*algorithm{0: r.program, 15: &r.dcqcn}[words[1]&0xf]
	if slot == nil || (command == getParameter || command == setParameter) && index >= len(slot.parameters) {
		return errBadParameter
	}
	switch command {
	case enable, disable:
		if write {
			slot.enabled, slot.counters = command == enable, words[flags]&counters != 0
		}
	case setParameter:
		if write {
			slot.parameters[index] = words[value]
		}
	case getState:
		words[value], words[flags] = map[bool]uint32{true: 1}[slot.enabled], map[bool]uint32{true: counters}[slot.counters]
	case getParameter:
		words[value] = slot.parameters[index]
	case getParameters:
		words[flags] = uint32(4*copy(words[text:], slot.parameters)) << 8
	default:
		return errors.New("the lab does not simulate this cmd_type of PPCC")
	}
	return nil
}
