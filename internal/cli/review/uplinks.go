package review

import (
	"fmt"
	"net/netip"
	"slices"
)

// uplinks pairs the ports of two switches whose descriptions name each other, as "spine1 swp1" does.
func (p pairing) uplinks() {
	for _, d := range p.devices {
		for _, near := range d.ports {
			if far := p.describedEnd(near); far != nil && p.describedEnd(far) == near {
				near.uplink, near.Peer = far, far.device.Name+" "+far.Name
			}
		}
	}
}

// describedEnd finds the port of another switch that a port's description names.
func (p pairing) describedEnd(near *port) *port {
	for _, r := range find(near.resources, typeSwitchPort) {
		mentioned := words(r.now.get("description").text())
		for i := 1; i < len(mentioned) && near.peer == nil; i++ {
			if far := p.port(Switch, mentioned[i-1], mentioned[i]); far != nil && far.device != near.device {
				return far
			}
		}
	}
	return nil
}

// compareUplink reports a link once, at the switch whose name comes first.
func (b *builder) compareUplink(p *port) {
	if CompareNames(p.device.id, p.uplink.device.id) > 0 {
		return
	}
	b.report.PairedUplinks++
	here, there := find(p.resources, typeSwitchPort)[0], find(p.uplink.resources, typeSwitchPort)[0]
	compare := func(setting, attribute string, agree func(near, far string) bool) {
		switch near, far := here.now.get(attribute), there.now.get(attribute); {
		case !near.isSet() && !far.isSet():
		case near.unknown() || far.unknown():
			b.unpaired.add(p.device.Name, p.rail(), setting+" is not compared, as it is known only after apply")
		case !near.isSet() || !far.isSet():
			b.unpaired.add(p.device.Name, p.rail(), setting+" is not compared, as the plan sets it on only one of the two switches")
		case !agree(word(near), word(far)) && !agree(word(far), word(near)):
			text := fmt.Sprintf("%s is %s here and %s on %s", setting, b.format(near), b.format(far), p.Peer)
			b.take(text)
			p.Mismatch, p.uplink.Mismatch = true, true
			b.report.UplinkMismatches = append(b.report.UplinkMismatches, Finding{Devices: p.device.Name, Ports: p.Rail, Text: text})
		}
	}
	compare("MTU", "mtu", func(near, far string) bool { return near == far })
	compare("speed", "speed", sameSpeed)
	compare("FEC", "fec", sameFEC)
}

// bgpNeighbours lists the ports and addresses of the switch's neighbours after the apply.
func (d *device) bgpNeighbours() (names []string) {
	for _, r := range find(d.resources, typeSwitchBGP) {
		names = append(names, r.now.get("neighbors").keys()...)
	}
	return names
}

// carries tells whether one of the neighbours is on the port, by the port's name or by its subnet.
func (p *port) carries(neighbours []string) bool {
	var subnets []netip.Prefix
	for _, r := range find(p.resources, typeSwitchPort) {
		for _, address := range r.now.get("addresses").items() {
			if subnet, err := netip.ParsePrefix(word(address)); err == nil {
				subnets = append(subnets, subnet)
			}
		}
	}
	return slices.ContainsFunc(neighbours, func(name string) bool {
		address, err := netip.ParseAddr(name)
		if err != nil {
			return portID(name) == p.id
		}
		return slices.ContainsFunc(subnets, func(subnet netip.Prefix) bool { return subnet.Contains(address) })
	})
}
