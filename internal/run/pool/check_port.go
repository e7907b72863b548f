package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/linkmode"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// firstUses has the first port to use each address and each switch port.
type firstUses map[any]usage

type usage struct {
	node, port, attribute, holder string
	exclusive                     bool
}

// take refuses a second use. A port may have one address for both protocols, and rails may share a gateway unless it is a far end's address.
func (u firstUses) take(thing any, next usage) *SpecError {
	first, taken := u[thing]
	samePort := first.node == next.node && first.port == next.port
	switch {
	case !taken:
		u[thing] = next
	case samePort && next.attribute == "ipoib_addresses", !next.exclusive && first.attribute == next.attribute:
	default:
		return &SpecError{Attribute: next.attribute, Port: next.port, Err: fmt.Errorf("%s has %v, which %s %s has in %s already; give each its own",
			next.attribute, thing, first.node, first.port, first.attribute)}
	}
	return nil
}

// claimUses refuses what another resource of this run uses too.
func (p *Pool) claimUses(name string, used firstUses) error {
	if !p.claims() {
		return nil
	}
	var faults []*SpecError
	for thing, ours := range used {
		use := fleet.Use{
			Claimant: fleet.Claimant{Token: p.Claimant.Token, ID: name}, Node: ours.node, Port: ours.port, Attribute: ours.attribute,
			Holder: ours.holder, Exclusive: ours.exclusive,
		}
		if err := p.Fleet.Use(thing, use); err != nil {
			faults = append(faults, &SpecError{Attribute: use.Attribute, Node: use.Node, Port: use.Port, Err: err})
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return slices.MinFunc(faults, func(a, b *SpecError) int { return cmp.Compare(a.Error(), b.Error()) })
}

func (s Spec) checkPort(node string, p *port, used firstUses) *SpecError {
	if err := p.checkGateway(); err != nil {
		return &SpecError{Attribute: "roce_gateways", Port: p.name, Err: err}
	}
	hasFarEnd := p.farEnd != SwitchPort{}
	near, far := fleet.HolderOf(node, p.address), fleet.HolderOf(p.farEnd.Switch, p.farEnd.Port)
	for _, use := range []struct {
		attribute, holder string
		thing             any
		given, exclusive  bool
	}{
		{"roce_addresses", near, p.roceAddress.Addr(), p.roceAddress.IsValid(), true},
		{"ipoib_addresses", near, p.ipoibAddress.Addr(), p.ipoibAddress.IsValid(), true},
		{"roce_gateways", far, p.gateway, p.gateway.IsValid() && !p.gateway.IsLinkLocalUnicast(), hasFarEnd},
		{"switch_ports", far, p.farEnd, hasFarEnd, true},
	} {
		if !use.given {
			continue
		}
		if fault := used.take(use.thing, usage{node, p.name, use.attribute, use.holder, use.exclusive}); fault != nil {
			return fault
		}
	}
	if err := s.checkInterfaces(node, p); err != nil {
		return &SpecError{Port: p.name, Err: err}
	}
	if roce := s.ipInterface(p, inventory.Ethernet); roce != nil && hasFarEnd && p.linkType != inventory.InfiniBand {
		if err := checkEnds(*roce, p.farEnd, func(key fabric.Key) string { return s.SwitchPort[key] }); err != nil {
			return &SpecError{Attribute: "switch_ports", Port: p.name, Err: err}
		}
	}
	return nil
}

// checkPlane refuses what a further plane of hardware multiplane cannot have. Earlier has the rail's planes before it.
func checkPlane(node Node, p *port, earlier []*port) *SpecError {
	if len(earlier) == 0 || !p.ofRail.multiplane() {
		return nil
	}
	first, gateway := earlier[0], entryOf(node.RoCEGateways, p)
	if p.roceAddress.IsValid() {
		return &SpecError{Attribute: "roce_addresses", Port: p.name, Err: fmt.Errorf(
			"with hardware multiplane a rail has one address, on %s, since only that has an RDMA device; remove %s", first.name, p.roceAddress)}
	}
	if gateway.IsValid() && gateway != first.gateway {
		return &SpecError{Attribute: "roce_gateways", Port: p.name, Err: fmt.Errorf(
			"with hardware multiplane a rail has one gateway, that of %s, which the leaf of every plane gets; remove %s", first.name, gateway)}
	}
	for _, other := range earlier {
		if p.farAddress.IsValid() && p.farEnd.Switch != "" && other.farEnd.Switch == p.farEnd.Switch {
			return &SpecError{Attribute: "switch_ports", Port: p.name, Err: fmt.Errorf(
				"%s leads to %s too, and two ports of one switch cannot both have the gateway %s; give each plane its own leaf", other.name, p.farEnd.Switch, first.gateway)}
		}
	}
	return nil
}

func (p *port) checkGateway() error {
	switch {
	case !p.gateway.IsValid():
	case !p.roceAddress.IsValid():
		return fmt.Errorf("it has the gateway %s and no address; give it one in roce_addresses", p.gateway)
	case p.gateway.Is6() && p.gateway.IsLinkLocalUnicast() && p.roceAddress.Addr().Is6() && p.farEnd == SwitchPort{}:
	case !p.roceAddress.Contains(p.gateway):
		return fmt.Errorf("the gateway %s is outside %s, the subnet of its address %s; correct one of them", p.gateway, p.roceAddress.Masked(), p.roceAddress)
	}
	return nil
}

func (s Spec) checkInterfaces(node string, p *port) error {
	wanted := []*network.Interface{s.virtualFunctions(p, node)}
	for _, linkType := range []inventory.LinkType{inventory.Ethernet, inventory.InfiniBand} {
		if cmp.Or(p.linkType, linkType) == linkType {
			wanted = append(wanted, s.ipInterface(p, linkType))
		}
	}
	for _, want := range wanted {
		if want == nil {
			continue
		}
		if err := want.Validate(); err != nil {
			return err
		}
	}
	return nil
}

// checkEnds refuses an Ethernet link whose ends cannot agree. Far gives a setting of the switch port, or "" if that is not known.
func checkEnds(host network.Interface, farEnd SwitchPort, far func(fabric.Key) string) error {
	disagree := func(setting string, ours, theirs any, consequence string) error {
		return fmt.Errorf("roce has %s %v, and %s has %v, so %s; make roce and switch_port agree", setting, ours, farEnd, theirs, consequence)
	}
	mtu, _ := strconv.Atoi(far(fabric.MTU))
	speed, _ := network.ParseSpeed(far(fabric.Speed))
	fec, _ := network.ParseFEC(far(fabric.FEC))
	forced := func(fec network.FEC) bool { return fec != "" && fec != network.FEC(linkmode.FECAuto) }
	switch {
	case mtu != 0 && host.MTU > mtu:
		return disagree("mtu", host.MTU, mtu, "the switch would drop large packets")
	case speed != 0 && host.Speed != 0 && host.Speed != speed:
		return disagree("speed", fmt.Sprintf("%dG", host.Speed/1000), far(fabric.Speed), "the link would stay down")
	case forced(fec) && forced(host.FEC) && host.FEC != fec:
		return disagree("fec", host.FEC, fec, "the link would stay down")
	}
	return nil
}
