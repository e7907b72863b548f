package nvconfig

import (
	"cmp"
	"math/bits"
)

// split counts the lanes of each port that runs now, from port 1. It is nil on a card that runs as it was shipped.
//
// What firmware makes of an inconsistent MODULE_SPLIT is unverified. Here a lane that the cage lacks is
// ignored, and a port that two cages name is the first one's. A gap in the ports' numbers, or a port
// whose lanes are no power of two, leaves the card as it was shipped.
func (c *Chip) split() []int {
	p := find(c.params, "MODULE_SPLIT")
	if p == nil {
		return nil
	}
	var lanes [maxPorts]int
	ports := 0
	for module := range c.model.Ports {
		taken := lanes
		for lane := range cmp.Or(c.model.cageLanes, lanesInPort) {
			s := slot{p.name, module, lane}
			port := int(cmp.Or(c.get(s).Current, c.model.factoryValue(p, s).Default))
			if port <= maxPorts && taken[port-1] == 0 {
				lanes[port-1]++
				ports = max(ports, port)
			}
		}
	}
	for _, count := range lanes[:ports] {
		if bits.OnesCount(uint(count)) != 1 {
			return nil
		}
	}
	return lanes[:ports]
}

// Planes is the number of planes of an Ethernet port that has a PCI function for each, and otherwise 1.
func (c *Chip) Planes() int {
	ethernet, functions := c.Ethernet(1), c.Functions()
	c.mu.Lock()
	defer c.mu.Unlock()
	if planes := int(c.get(slot{param: "NUM_OF_PLANES", unit: 1}).Current); ethernet && planes > 1 && functions > 1 && c.ports() == 1 {
		return planes
	}
	return 1
}

// Speed is the most that a port, counted from 1, can run now. On a port with several Planes, it is that of each.
func (c *Chip) Speed(port int) (gbps, lanes int) {
	const ndrLaneGbps = 100
	ethernet, planes := c.Ethernet(port), c.Planes()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch gbps, lanes = c.model.IBGbps, lanesInPort; {
	case ethernet:
		gbps = c.model.EthGbps
	case c.model.IBSpeed == "NDR":
		lanes = gbps / ndrLaneGbps
	case c.model.IBSpeed == "XDR" && c.get(slot{param: "NUM_OF_PLANES", unit: port}).Current == 0:
		gbps = lanes * ndrLaneGbps // that XDR needs planes is unverified
	}
	if split := c.split(); port <= len(split) && split[port-1]/planes < lanes {
		own := max(split[port-1]/planes, 1)
		return gbps / lanes * own, own
	}
	return gbps, lanes
}

// PCIeLink is the generation and width that the chip's first (0) or second (1) host link is
// set to run. The width is 0 for a link that is off.
func (c *Chip) PCIeLink(link int) (generation, width int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	prefix := []string{"PCI_BUS00", "PCI_BUS10"}[link]
	if find(c.params, prefix+"_WIDTH") == nil {
		return c.model.PCIeGen, c.model.PCIeWidth
	}
	// Current reads 0 for a default.
	running := func(name string) int {
		value := c.get(slot{param: prefix + name})
		return int(cmp.Or(value.Current, value.Default))
	}
	return running("_SPEED") + 1, 1 << running("_WIDTH") >> 1
}
