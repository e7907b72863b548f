package network

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"

	"terraform.local/fabric/connectx/internal/hardware/pkey"
)

// problems collects validation errors, each prefixed with its attribute's name.
type problems []error

func (p *problems) check(attribute string, err error) {
	if err != nil {
		*p = append(*p, fmt.Errorf("%s: %w", attribute, err))
	}
}

func (p *problems) refuse(wrong bool, attribute, format string, arguments ...any) {
	if wrong {
		p.check(attribute, fmt.Errorf(format, arguments...))
	}
}

func (p *problems) checkRows(prefix string, rows []Attribute) {
	for _, row := range rows {
		if row.check != nil {
			p.check(prefix+row.Name, row.check())
		}
	}
}

func checkRange(number, least, most int) error {
	if number < least || number > most {
		return fmt.Errorf("%d is not between %d and %d", number, least, most)
	}
	return nil
}

// canonical fails unless text is exactly what its parser would give.
func canonical[T ~string](text T, parse func(string) (T, error)) error {
	parsed, err := parse(string(text))
	if err == nil && parsed != text {
		return fmt.Errorf("write %q as %q", text, parsed)
	}
	return err
}

func (id ID) validate() error {
	var p problems
	p.refuse(!slices.Contains([]Kind{RoCE, IPoIB, VFs}, id.Kind), "kind", "%q is unknown", id.Kind)
	if id.Device.Named() {
		p.check("interface", canonical(id.Device.Name, ParseInterfaceName))
		p.refuse(id.Kind != RoCE, "interface", "%s takes a pci_address, not a name", id.Kind.Resource())
	}
	if id.VLAN != 0 {
		p.check("vlan", checkRange(id.VLAN, 1, MaxVLAN))
		p.refuse(id.Kind != RoCE, "vlan", "%s has no VLAN", id.Kind.Resource())
	}
	if id.PKey != 0 {
		p.refuse(id.PKey <= pkey.FullMember, "pkey", "%#04x is not between 0x8001 and 0xffff", id.PKey)
		p.refuse(id.Kind != IPoIB, "pkey", "%s has no partition key", id.Kind.Resource())
	}
	return errors.Join(p...)
}

// Validate reports every problem, each prefixed with its attribute's name.
func (i Interface) Validate() error {
	p := problems{i.validate()}
	p.check("persistence", canonical(i.persistence(), ParsePersistence))
	p.refuse(i.SoftRoCE && !i.Device.Named(), "soft_roce", "a ConnectX port has its own RDMA device; use it with interface only")
	p.refuse(i.Kind != RoCE && i.SetsPort(), "qos", "%s has no Ethernet port settings", i.Kind.Resource())
	i.validateNames(&p)
	i.validateSpectrumX(&p)
	if i.Kind == VFs {
		i.validateVFs(&p)
		return errors.Join(p...)
	}
	p.refuse(i.NumVFs != 0 || len(i.MACs)+len(i.GUIDs) > 0, "num_vfs", "%s has no virtual functions", i.Kind.Resource())
	p.refuse(i.Persistence == NetworkManager && i.Addresses == nil, "addresses",
		"a NetworkManager profile cannot leave the addresses alone; list them, or write [] for none")
	i.validateAddresses(&p)
	i.validateRouting(&p)
	if i.Tuning != (Tuning{}) {
		p.checkRows("", i.Attributes())
	}
	if i.QoS != nil {
		p = append(p, i.QoS.derived().problems...)
	}
	return errors.Join(p...)
}

func (i Interface) validateAddresses(p *problems) {
	used := map[netip.Addr]bool{}
	for _, prefix := range i.Addresses {
		p.check("addresses", checkAddress(prefix))
		p.refuse(used[prefix.Addr()], "addresses", "%s is listed twice", prefix.Addr())
		used[prefix.Addr()] = true
	}
	if i.MTU != 0 {
		p.check("mtu", checkRange(i.MTU, MinMTU, MaxMTU))
		p.refuse(i.MTU < minIPv6MTU && slices.ContainsFunc(i.Addresses, func(p netip.Prefix) bool { return p.Addr().Is6() }),
			"mtu", "IPv6 needs at least %d, not %d", minIPv6MTU, i.MTU)
	}
}

func (i Interface) validateRouting(p *problems) {
	if i.RouteTable != 0 {
		p.refuse(i.RouteTable < 0 || i.RouteTable > math.MaxUint32, "route_table", "%d is not between 1 and %d", i.RouteTable, int64(math.MaxUint32))
		p.refuse(i.RouteTable >= 253 && i.RouteTable <= 255, "route_table", "%d is one of the kernel's own tables, 253 to 255; use another, such as 101", i.RouteTable)
		p.refuse(len(i.Addresses) == 0, "route_table", "traffic reaches the table by its source address, so addresses must list one")
	}
	if i.Gateway.IsValid() {
		p.check("gateway", i.checkVia(i.Gateway, true))
	}
	if i.Gateway6.IsValid() {
		p.check("gateway6", i.checkVia(i.Gateway6, false))
	}
	used := map[string]bool{}
	for _, listed := range i.Routes {
		if err := checkDestination(listed.To); err != nil {
			p.check("routes", err)
			continue
		}
		route := i.resolve(listed)
		if listed.Via.IsValid() {
			p.check("routes", i.checkVia(listed.Via, listed.To.Addr().Is4()))
		}
		p.refuse(!route.via.IsValid(), "routes", "%s has no next hop; give it a via, or set gateway (gateway6 for IPv6)", listed.To)
		p.refuse(listed.Metric < 0 || listed.Metric > math.MaxUint32, "routes", "metric %d is not between 0 and %d", listed.Metric, int64(math.MaxUint32))
		p.refuse(used[route.id()], "routes", "%s is listed twice with one metric", listed.To)
		p.refuse(slices.ContainsFunc(i.Addresses, func(own netip.Prefix) bool { return own.Masked() == listed.To }),
			"routes", "%s is the interface's own subnet, which needs no next hop", listed.To)
		used[route.id()] = true
	}
}

func (i Interface) checkVia(via netip.Addr, wantIPv4 bool) error {
	if err := checkNextHop(via); err != nil {
		return err
	}
	switch {
	case via.Is4() && !wantIPv4:
		return fmt.Errorf("%s is an IPv4 address, and an IPv6 next hop is needed", via)
	case via.Is6() && wantIPv4:
		return fmt.Errorf("%s is an IPv6 address, and an IPv4 next hop is needed", via)
	case slices.ContainsFunc(i.Addresses, func(own netip.Prefix) bool { return own.Addr() == via }):
		return fmt.Errorf("%s is the interface's own address; use the router's", via)
	case i.Addresses == nil || via.IsLinkLocalUnicast():
		return nil
	}
	for _, own := range i.Addresses {
		if own.Contains(via) {
			return checkAddress(netip.PrefixFrom(via, own.Bits()))
		}
	}
	return fmt.Errorf("%s is outside the subnets of addresses (%s); use a router on the link", via, words(SortedAddresses(i.Addresses)))
}

func (q QoS) validate(p *problems) {
	p.checkRows("qos.", q.Attributes())
	p.refuse(q.DSCP == q.CNPDSCP && q.Priority != q.CNPPriority, "qos.cnp_dscp",
		"DSCP %d cannot map to both priority %d and cnp_priority %d; change dscp or cnp_dscp", q.DSCP, q.Priority, q.CNPPriority)
	for _, priority := range q.PFC {
		p.check("qos.pfc", checkRange(priority, 0, MaxPriority))
	}
	paused := slices.Contains(q.paused(), q.Priority)
	p.refuse(q.Mode == Lossless && !paused, "qos.pfc", "lossless mode needs priority %d paused; add it, or use lossy mode", q.Priority)
	p.refuse(q.Mode == Lossy && paused, "qos.pfc", "lossy mode does not pause priority %d; take it out, or use lossless mode", q.Priority)
	p.refuse(q.GlobalPause && len(q.paused()) > 0, "qos.global_pause", "a port cannot have both global pause and PFC; use lossy mode without pfc, or leave it unset")
	total := 0
	for _, class := range slices.Sorted(maps.Keys(q.ETS)) {
		p.refuse(class < 0 || class > MaxPriority, "qos.ets", "traffic class %d is not between 0 and %d", class, MaxPriority)
		p.refuse(q.ETS[class] < 1 || q.ETS[class] > 100, "qos.ets", "class %d has %d percent; give it 1 to 100, or leave it out to make it strict", class, q.ETS[class])
		total += q.ETS[class]
	}
	p.refuse(q.ETS != nil && total != 100, "qos.ets", "the shares add up to %d percent, not 100", total)
}

func (i Interface) validateVFs(p *problems) {
	p.check("num_vfs", checkRange(i.NumVFs, 0, MaxVFs))
	p.refuse(i.Persistence == NetworkManager, "persistence", "virtual functions take %q or %q", Systemd, NoPersistence)
	p.refuse(i.Addresses != nil || i.MTU != 0 || len(i.Routes) > 0 || i.RouteTable != 0, "addresses", "%s has no IP settings", i.Kind.Resource())
	validateIdentities(p, "macs", i.MACs, i.NumVFs, MAC.check)
	validateIdentities(p, "guids", i.GUIDs, i.NumVFs, GUID.check)
}

func validateIdentities[T comparable](p *problems, attribute string, all []T, count int, check func(T) error) {
	p.refuse(len(all) > 0 && len(all) != count, attribute, "%d are listed, and num_vfs is %d; list one for each function", len(all), count)
	for index, identity := range all {
		p.check(attribute, check(identity))
		p.refuse(slices.Contains(all[:index], identity), attribute, "%v is listed twice", identity)
	}
}

// Clash fails if two Interfaces of one host cannot be live at the same time.
func (i Interface) Clash(other Interface) error {
	// One port never runs both protocols.
	if i.ID == other.ID || i.Device == other.Device && i.Kind != other.Kind {
		return nil
	}
	var p problems
	i.clashOfNames(other, &p)
	p.refuse(i.RouteTable != 0 && i.RouteTable == other.RouteTable, "route_table",
		"%s and %s both use table %d; give each its own", i.ID, other.ID, i.RouteTable)
	for _, own := range i.Addresses {
		p.refuse(slices.ContainsFunc(other.Addresses, func(theirs netip.Prefix) bool { return theirs.Addr() == own.Addr() }),
			"addresses", "%s and %s both have %s", i.ID, other.ID, own.Addr())
	}
	for _, own := range i.routes() {
		p.refuse(own.table == mainTable && slices.ContainsFunc(other.routes(), func(theirs route) bool { return theirs.id() == own.id() }),
			"routes", "%s and %s both have a route to %s with one metric; give them different metrics, or each a route_table", i.ID, other.ID, own.to)
	}
	for _, mac := range i.MACs {
		p.refuse(slices.Contains(other.MACs, mac), "macs", "%s and %s both have %s", i.ID, other.ID, mac)
	}
	for _, guid := range i.GUIDs {
		p.refuse(slices.Contains(other.GUIDs, guid), "guids", "%s and %s both have %s", i.ID, other.ID, guid)
	}
	for _, pair := range [][2]Interface{{i, other}, {other, i}} {
		vlan, port := pair[0], pair[1]
		p.refuse(vlan.VLAN != 0 && vlan.port() == port.ID && port.MTU != 0 && vlan.MTU > port.MTU, "mtu",
			"%s has %d, which is more than the %d of its port; raise the port's", vlan.ID, vlan.MTU, port.MTU)
	}
	return errors.Join(p...)
}
