package switching

import (
	"cmp"
	"fmt"
	"slices"
)

// ModuleType is what a cable carries its signal on.
type ModuleType string

const (
	Copper  ModuleType = "copper"
	Optical ModuleType = "optical"
)

// Module is a cable, or the transceivers on a fibre. The default is 2 m of copper that fits the cage.
type Module struct {
	PartNumber string     `yaml:"part_number"`
	Type       ModuleType `yaml:"type"`
	Meters     float64    `yaml:"meters"`
	// From and To are for the first and the second end alone.
	From Plug `yaml:"from"`
	To   Plug `yaml:"to"`

	// A port's status fills these in. Identifier is the kind of cage, and is empty at a host.
	Identifier string    `yaml:"-"`
	Vendor     string    `yaml:"-"`
	Serial     string    `yaml:"-"`
	Fault      PlugFault `yaml:"-"`
	// LaneGbps is that of the switch, and 0 between two hosts.
	LaneGbps int `yaml:"-"`
}

// Validate checks the module.
func (m Module) Validate() error {
	if m.Type != "" && m.Type != Copper && m.Type != Optical {
		return fmt.Errorf("type %q is not one of %s, %s", m.Type, Copper, Optical)
	}
	if !(m.Meters >= 0 && m.Meters <= maxMeters) {
		return fmt.Errorf("meters must be from 0 to %d", maxMeters)
	}
	return cmp.Or(m.From.Validate(), m.To.Validate())
}

const maxMeters = 100_000

// End is where a cable can be plugged in.
type End struct {
	adapter                *Adapter
	owner                  *Switch
	cage, branch, branches int
}

// End is the port's cage.
func (a *Adapter) End() End { return End{adapter: a, branch: 1, branches: 1} }

// End is one leg, from 1, of a cable that divides a cage's lanes into so many branches.
func (s *Switch) End(cage, branch, branches int) End {
	return End{owner: s, cage: cage, branch: branch, branches: branches}
}

func (e End) String() string {
	switch {
	case e.adapter != nil:
		return e.adapter.host + " " + e.adapter.pci
	case e.branches == 1:
		return fmt.Sprintf("%s cage %d", e.owner.name, e.cage)
	}
	return fmt.Sprintf("%s cage %d branch %d", e.owner.name, e.cage, e.branch)
}

// adapterLanes is the most that a host's cage has.
const adapterLanes = 8

// span is the lanes of the cage that the end takes.
func (e End) span() (first, lanes int) {
	if e.adapter != nil {
		return 0, adapterLanes
	}
	lanes = e.owner.model.cageLanes(e.cage) / e.branches
	return (e.branch - 1) * lanes, lanes
}

// Check says whether the switch has such a place.
func (e End) Check() error {
	if e.adapter != nil {
		return nil
	}
	m := e.owner.model
	switch lanes := m.cageLanes(e.cage); {
	case lanes == 0:
		return fmt.Errorf("cage must be from 1 to %d on %s (%s), not %d", m.Cages+m.ServicePorts, e.owner.name, m.Name, e.cage)
	case e.branches < 1 || lanes%e.branches != 0:
		return fmt.Errorf("branches must divide the %d lanes of %s cage %d, and %d does not", lanes, e.owner.name, e.cage, e.branches)
	case e.branch < 1 || e.branch > e.branches:
		return fmt.Errorf("branch must be from 1 to %d, not %d", e.branches, e.branch)
	}
	return nil
}

// Overlaps says whether two cables could not have these ends at once.
func (e End) Overlaps(other End) bool {
	return e.sharesCage(other) && (e.branches != other.branches || e.branch == other.branch)
}

func (e End) inEthernetSwitch() bool { return e.owner != nil && e.owner.model.Protocol == Ethernet }

func (e End) sharesCage(other End) bool {
	return e.adapter == other.adapter && e.owner == other.owner && e.cage == other.cage
}

// Cable joins two ends. One leg of a breakout cable is a Cable of its own.
type Cable struct {
	network *Network
	ends    [2]End
	module  Module
}

// Connect plugs a cable in.
func (n *Network) Connect(a, b End, module Module) (*Cable, error) {
	err := cmp.Or(a.Check(), b.Check(), module.Validate())
	switch {
	case err != nil:
		return nil, err
	case a.Overlaps(b):
		return nil, fmt.Errorf("both ends are in %s", a)
	}
	module.Type, module.Meters, module.Vendor = cmp.Or(module.Type, Copper), cmp.Or(module.Meters, 2), "NVIDIA"
	cable := &Cable{network: n, ends: [2]End{a, b}, module: module}
	n.changeAt(func() []End {
		for _, end := range cable.ends {
			if other := n.cableAt(end); other != nil {
				err = fmt.Errorf("%s already has the cable from %s to %s", end, other.ends[0], other.ends[1])
				return nil
			}
		}
		n.cables = append(n.cables, cable)
		n.uplinks = n.uplinks || a.inEthernetSwitch() && b.inEthernetSwitch()
		return cable.ends[:]
	})()
	if err != nil {
		return nil, err
	}
	return cable, nil
}

func (n *Network) cableAt(end End) *Cable {
	for _, c := range n.cables {
		if end.Overlaps(c.ends[0]) || end.Overlaps(c.ends[1]) {
			return c
		}
	}
	return nil
}

// Unplug takes the cable out at both ends.
func (c *Cable) Unplug() {
	n := c.network
	n.changeAt(func() []End {
		n.cables = slices.DeleteFunc(n.cables, func(other *Cable) bool { return other == c })
		return c.ends[:]
	})()
}

// stockParts are 2 m of copper, by cage and number of branches.
var stockParts = map[string]map[int]string{
	"OSFP":    {1: "MCP4Y10-N002", 2: "MCP7Y00-N002", 4: "MCP7Y50-N002"},
	"QSFP56":  {1: "MCP1650-H002E26", 2: "MCP7H50-H002R26"},
	"QSFP-DD": {1: "MCP1660-W002E26", 2: "MCP7H60-W002R26"},
}

// xdrParts take their place in a switch with faster lanes.
var xdrParts = map[int]string{1: "MCA4K50", 2: "MCA7K10"}

// moduleIn is the module as the end's cage reads it. It is nil for a nil cable, or one that is unplugged there.
func (c *Cable) moduleIn(at End) *Module {
	if c == nil {
		return nil
	}
	plug := c.plug(1)
	if at.sharesCage(c.ends[0]) {
		plug = c.plug(0)
	}
	if plug.Fault == Unplugged {
		return nil
	}
	module, home := c.module, c.ends[0]
	module.PartNumber, module.Fault, module.From, module.To = cmp.Or(plug.PartNumber, module.PartNumber), plug.Fault, Plug{}, Plug{}
	if home.owner == nil || c.ends[1].branches > home.branches {
		home = c.ends[1]
	}
	if home.owner != nil {
		// The legs of one breakout cable share its plug, and so its serial number.
		module.Serial = fmt.Sprintf("MT%04XVS%05d", home.owner.guid>>8&0xffff, home.cage)
		parts := stockParts[home.owner.model.CageType]
		if module.LaneGbps = home.owner.model.LaneGbps; float64(module.LaneGbps) == XDR.LaneGbps() {
			parts = xdrParts
		}
		if module.Type == Copper && module.Meters == 2 {
			module.PartNumber = cmp.Or(module.PartNumber, parts[home.branches])
		}
	}
	if owner := at.owner; owner != nil {
		if module.Identifier = owner.model.CageType; at.cage > owner.model.Cages {
			module.Identifier = "SFP28"
		}
	}
	return &module
}
