// Package nvconfig simulates the settings and firmware that a ConnectX chip stores, and
// mlxconfig, mlxprivhost, flint, mlxfwreset, mlxreg and their mstflint twins, which reach them.
// It touches no file, process or network, and is safe for concurrent use.
package nvconfig

import (
	"fmt"
	"slices"
	"sync"
)

// The values of LINK_TYPE.
const (
	LinkInfiniBand = 1
	LinkEthernet   = 2
)

// Value is one setting in the three columns of `mlxconfig -e query`.
type Value struct{ Default, Current, Next uint32 }

// Counts says how the tools have used a chip.
type Counts struct {
	NamedQueries int
	FullQueries  int
	Writes       int // set and reset commands that got past the prompt, stored or not
}

// Faults are the ways in which a chip misbehaves. A number counts down with each use.
type Faults struct {
	FailedOpens    int  // commands that fail to open the device
	HeldOpens      int  // commands that find the card held by another tool, and give up at their start
	BusySemaphore  int  // writes that time out on the firmware's semaphore
	PartialWrites  int  // sets that store their first TLV and then fail
	DroppedWrites  int  // sets that report success and store nothing
	AsksPowerCycle bool // set ends on "power cycle", and a warm reboot loads nothing
	IgnoresReboot  bool // set ends on "reboot", yet a warm reboot loads nothing
	ZeroTrust      bool // mlxprivhost says RESTRICTED, and writes fail
	NoCurrent      bool // the firmware cannot report the Current column
	NoBackup       bool // the firmware cannot list its records for the backup command
	NoNVAccess     bool // every command fails on the NV access registers

	FailedBurns          int  // burns that fail at their end, and store nothing
	FailedResets         int  // resets of level 3 that fail midway, and leave the card dead until a reboot
	ResetLoadsNothing    bool // a reset of level 3 reports success, and everything stays pending
	ImageNeedsPowerCycle bool // only a power cycle loads a burnt image
	NoReactivation       bool // not even flint --ir burns over a pending image
	NoLevel3             bool // the default reset is then a reboot of the host
	NoDriverSync         bool // only the tool can lead a reset
	LivePatch            bool // level 0 is supported, and so the default
	HotReset             bool // a card that is a PCIe switch can then take level 3

	// GateNeedsActivation shows a hidden parameter only once its gate is
	// Current. Otherwise it shows as soon as the gate is set for Next Boot.
	GateNeedsActivation bool
}

// slot is where one number is stored.
type slot struct {
	param string
	unit  int // port, module or function
	index int
}

// Chip is one ASIC. All of its PCI functions share it.
type Chip struct {
	mu      sync.Mutex
	model   Model
	params  []*param
	values  map[slot]Value  // a missing slot holds its factory value
	resting map[slot]uint32 // what Current reads while Next Boot is the default, where that differs
	flash   flashState
	faults  Faults
	counts  Counts
}

// NewChip returns a running chip with nothing pending.
func NewChip(model Model) *Chip {
	c := &Chip{model: model, values: map[slot]Value{}, resting: map[slot]uint32{}}
	for _, p := range table {
		if model.features&p.needs != p.needs {
			continue
		}
		c.params = append(c.params, p)
		if p.tlv == pciBusTLV {
			s := slot{param: p.name}
			c.resting[s] = 0
			c.values[s] = c.get(s)
		}
	}
	if model.nicMode {
		c.store(offloadEngine, 1)
	}
	c.Activate(Cold)
	return c
}

// Model is the chip's identity, with the firmware that runs now.
func (c *Chip) Model() Model {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.model
}

// Counts returns the totals since the chip was made.
func (c *Chip) Counts() Counts {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts
}

// Faults returns the faults that are still to come.
func (c *Chip) Faults() Faults {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.faults
}

// SetFaults replaces all faults.
func (c *Chip) SetFaults(faults Faults) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = faults
}

// Value reads a name such as LINK_TYPE_P1 or MODULE_SPLIT_M0[3] through a PCI
// function, whether or not a gate hides it. It is false if the chip has no such value.
func (c *Chip) Value(function int, name string) (Value, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, slots, err := c.slotsOf(function, name)
	if err != nil || len(slots) != 1 {
		return Value{}, false
	}
	return c.get(slots[0]), true
}

// Stage is someone else's `set`: it changes Next Boot, and is not counted. The
// name may hold a range, and the value is a label or a number.
func (c *Chip) Stage(function int, name, value string) error {
	return c.change(function, name, value, false)
}

// SetRunning is someone else's `set` and activation: it changes Current and Next Boot.
func (c *Chip) SetRunning(function int, name, value string) error {
	return c.change(function, name, value, true)
}

func (c *Chip) change(function int, name, text string, running bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, slots, err := c.slotsOf(function, name)
	if err != nil {
		return err
	}
	value, err := p.parse(newest, text)
	if err != nil {
		return fmt.Errorf("%s=%s: %w", name, text, err)
	}
	set := func(s slot, value uint32) {
		c.store(s, value)
		if running {
			c.load(s)
		}
	}
	for _, s := range slots {
		set(s, value)
	}
	if find(c.params, p.validBit) != nil {
		set(slot{param: p.validBit, unit: slots[0].unit}, 1)
	}
	c.followMode()
	return nil
}

func (c *Chip) slotsOf(function int, text string) (*param, []slot, error) {
	names, err := newest.expandName(text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", text, err)
	}
	p, unit := c.locate(c.params, function, names[0])
	if p == nil {
		return nil, nil, fmt.Errorf("%s has no parameter %s", c.model.PartNumber, text)
	}
	var slots []slot
	for _, name := range names {
		if name.index >= p.length || (name.index == whole && p.length > 0) {
			return nil, nil, fmt.Errorf("%s: the index does not fit a parameter of %d elements", text, p.length)
		}
		slots = append(slots, slot{p.name, unit, max(name.index, 0)})
	}
	return p, slots, nil
}

// locate finds the parameter and the copy that a name means, or nil.
func (c *Chip) locate(params []*param, function int, name paramName) (*param, int) {
	base, suffix, unit := name.split()
	p := find(params, base)
	if p == nil {
		return nil, 0
	}
	first, last := p.units(c.ports(), c.model.Ports, function)
	if p.scope != perPort && p.scope != perModule {
		if suffix != perCard {
			return nil, 0
		}
		return p, first
	}
	if suffix != p.scope || unit < first || unit > last {
		return nil, 0
	}
	return p, unit
}

// get reads a slot. A parameter that the chip lacks reads as zero.
func (c *Chip) get(s slot) Value {
	if value, ok := c.values[s]; ok {
		return value
	}
	if p := find(c.params, s.param); p != nil {
		return c.model.factoryValue(p, s)
	}
	return Value{}
}

func (c *Chip) store(s slot, next uint32) {
	value := c.get(s)
	value.Next = next
	c.values[s] = value
}

func (c *Chip) gateOpen(p *param) bool {
	if p.gate == "" {
		return true
	}
	gate := c.get(slot{param: p.gate})
	value := gate.Next
	if c.faults.GateNeedsActivation {
		value = gate.Current
	}
	if p.gateOpenAt != nil {
		return slices.Contains(p.gateOpenAt, value)
	}
	return value != 0
}

// spend uses up one turn of a counted fault.
func spend(turns *int) bool {
	if *turns <= 0 {
		return false
	}
	*turns--
	return true
}
