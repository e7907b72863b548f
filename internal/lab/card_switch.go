package lab

import (
	"slices"
	"strings"
)

// makeSwitch puts a card behind PCIe bridges of its own. The switch that it is on becomes the
// card's, with whatever else is below that. A card right below a root port gets a new one.
func (p *platform) makeSwitch(s *slot) {
	if s.pcieSwitch {
		return
	}
	s.pcieSwitch = true
	at := s.buses[0]
	if at.parent().parent().parent() == "." {
		domain, bus := at.domainAndBus()
		at = rootPort(domain, bus-3).below(bus-2, 0).below(bus-1, 0).below(bus, 0)
		s.buses[0] = at
	}
	// The bridges come first, because sysfs makes up those that are missing above a device.
	for _, bridge := range []location{at.parent(), at.parent().parent()} {
		p.devices = slices.Insert(p.devices, 0, pciDevice{bridge, vendorMellanox, deviceCardBridge, classBridge, 5, 16})
	}
}

// gpusBelow counts the GPUs below a card's own switch, whose upstream port is two levels above each of its functions.
func (p *platform) gpusBelow(s slot) (count int) {
	for _, device := range p.devices {
		below := func(function location) bool {
			return function != "" && strings.HasPrefix(string(device.at), string(function.parent().parent())+"/")
		}
		if s.pcieSwitch && device.class == classGPU && (below(s.buses[0]) || below(s.dataDirect)) {
			count++
		}
	}
	return count
}
