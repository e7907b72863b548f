package review

import (
	"slices"
	"strconv"

	"terraform.local/fabric/connectx/internal/hardware/linkmode"
)

// compareLinks compares what both ends of each Ethernet link will be set to.
func (b *builder) compareLinks() {
	b.pair()
	for _, d := range b.devices {
		neighbours := d.bgpNeighbours()
		for _, p := range d.sortedPorts() {
			interfaces := find(p.resources, typeRoCE)
			switch {
			case len(interfaces) > 0 && p.peer == nil:
				b.unpaired.add(d.Name, p.rail(), "no neighbour, subnet or description leads to a switch port in the plan")
			case len(interfaces) > 0:
				b.report.Paired++
				b.compareLink(p, interfaces)
			case p.uplink != nil:
				b.compareUplink(p)
			case slices.ContainsFunc(p.resources, func(r *resource) bool { return r.near != nil }):
				// A pool names this end, for a node that has no RoCE interface on it.
			case len(find(p.resources, typeSwitchPort)) > 0 && p.carries(neighbours):
				b.unpaired.add(d.Name, p.rail(), "leads to a BGP neighbour; two switches' ports are compared if their descriptions name each other")
			case len(find(p.resources, typeSwitchPort)) > 0 && (p.peer == nil || len(find(p.peer.resources, typeRoCE)) == 0):
				b.unpaired.add(d.Name, p.rail(), "no neighbour, subnet or description leads to a RoCE interface in the plan")
			}
		}
		for _, r := range slices.Concat(find(d.resources, typeRoCE), find(d.resources, typeSwitchPort)) {
			if r.port == nil {
				b.unpaired.add(d.Name, "", "a port is known only after apply")
			}
		}
	}
}

func (b *builder) compareLink(p *port, interfaces []*resource) {
	for _, r := range interfaces {
		if b.exhausted() {
			return
		}
		for _, far := range find(p.peer.resources, typeSwitchPort) {
			b.compare(p, "MTU", r.now.get("mtu"), far.now.get("mtu"), fits)
			b.compare(p, "speed", r.now.get("speed"), far.now.get("speed"), sameSpeed)
			b.compare(p, "FEC", r.now.get("fec"), far.now.get("fec"), sameFEC)
		}
		if qos := r.now.get("qos"); qos.isSet() {
			b.compareQoS(p, qos)
		}
	}
}

func (b *builder) compareQoS(p *port, host value) {
	roce := find(p.peer.device.resources, typeSwitchRoCE)
	if len(roce) == 0 {
		b.unpaired.add(p.device.Name, p.rail(), "QoS is not compared, as the switch has no "+typeSwitchRoCE+" in the plan")
		return
	}
	far := roce[0].now.get("qos")
	if roce[0].now.get("mode").sensitive() {
		far.sensitiveMask = true
	}
	equal := func(a, b string) bool { return a == b }
	for _, setting := range append([][2]string{{"mode", ""}}, qosDefaults()...) {
		name, near := setting[0], host.get(setting[0])
		if !near.isSet() {
			near.data = setting[1]
		}
		b.compare(p, "QoS "+name, near, far.get(name), equal)
	}
	// An explicit pfc overrides the mode.
	if pfc, priority := host.get("pfc"), far.get("priority"); pfc.data != nil && !pfc.unknown() && priority.text() != "" {
		state := map[bool]string{true: "on for RoCE", false: "off for RoCE"}
		b.compare(p, "QoS pfc", value{state[slices.Contains(pfc.texts(), priority.text())], nil, pfc.sensitive()},
			value{state[word(far.get("mode")) == "lossless"], nil, far.sensitive()}, equal)
	}
}

func (b *builder) compare(p *port, setting string, near, far value, agree func(near, far string) bool) {
	switch {
	case !near.isSet() || !b.take(setting):
	case near.unknown() || far.unknown():
		b.unpaired.add(p.device.Name, p.rail(), setting+" is not compared, as it is known only after apply")
	case !far.isSet():
		b.unpaired.add(p.device.Name, p.rail(), setting+" is not compared, as the plan does not set it on the switch")
	case !agree(word(near), word(far)):
		mismatch := Mismatch{
			Host: p.device.Name, HostPort: p.Rail, Switch: p.peer.device.Name, SwitchPort: p.peer.Name,
			Setting: setting, HostValue: b.format(near), SwitchValue: b.format(far), PairedBy: p.pairedBy,
		}
		b.take(mismatch.Host, mismatch.HostPort, mismatch.Switch, mismatch.SwitchPort, mismatch.PairedBy)
		p.Mismatch, p.peer.Mismatch = true, true
		b.report.Mismatches = append(b.report.Mismatches, mismatch)
	}
}

// fits allows a switch a larger MTU than the host's.
func fits(near, far string) bool {
	host, _ := strconv.Atoi(near)
	limit, _ := strconv.Atoi(far)
	return host <= limit
}

func sameSpeed(near, far string) bool {
	host, _ := linkmode.ParseSpeed(near)
	port, _ := linkmode.ParseSpeed(far)
	return port.Auto || host.Mbps == port.Mbps
}

func sameFEC(near, far string) bool {
	host, _ := linkmode.ParseFEC(near)
	port, _ := linkmode.ParseFEC(far)
	return host.Basic() == port.Basic() || host.Basic() == linkmode.FECAuto || port.Basic() == linkmode.FECAuto
}
