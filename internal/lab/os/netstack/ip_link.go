package netstack

import (
	"fmt"
	"strings"
)

var errNoDevArgument = fail(255, `Not enough information: "dev" argument is required.`)

func (c *ipCall) linkSet() error {
	var name, newName string
	var up *bool
	var master string
	var noMaster bool
	var vf *vfRequest
	mtu := -1
	err := c.parse(grammar{
		implied: "dev",
		flags:   map[string]func(){"up": func() { up = new(true) }, "down": func() { up = new(false) }, "nomaster": func() { noMaster = true }},
		values: map[string]func(string) error{"dev": intoText(&name), "name": intoText(&newName), "master": intoText(&master), "mtu": func(value string) error {
			number, ok := parseNumber(value, 31)
			mtu = int(number)
			return choose(ok, nil, wrongArgument(value, "Invalid \"mtu\" value\n"))
		}, "vf": func(number string) (err error) {
			vf, err = c.parseVF(number)
			return err
		}},
	})
	if err != nil {
		return err
	}
	if name == "" {
		return errNoDevArgument
	}
	l, err := c.device(name)
	if err != nil {
		return err
	}
	if !c.root {
		return errPermission
	}
	if mtu >= 0 { // first, whatever the order of the words
		if err := c.setMTU(l, mtu); err != nil {
			return err
		}
	}
	if newName != "" {
		if err := c.renameLink(l, newName); err != nil {
			return err
		}
	}
	if master != "" || noMaster {
		if err := c.setMaster(l, master); err != nil {
			return err
		}
	}
	if up != nil {
		if *up && l.kind == vlan && !l.base().up {
			return errNetworkDown
		}
		c.setUp(l, *up)
	}
	if vf != nil {
		return c.setVF(l, vf)
	}
	return nil
}

var kindNames = map[linkKind]string{vlan: "vlan", bond: "bond", ipoib: "ipoib", bridge: "bridge", team: "team", vrf: "vrf"}

// linkSelector is the part of a show or flush command that picks interfaces.
type linkSelector struct {
	name, kind string
	onlyUp     bool
}

func (sel *linkSelector) grammar() grammar {
	return grammar{
		implied: "dev",
		flags:   map[string]func(){"up": func() { sel.onlyUp = true }},
		values:  map[string]func(string) error{"dev": intoText(&sel.name), "type": intoText(&sel.kind)},
	}
}

func (c *ipCall) selectLinks(sel *linkSelector, g grammar) ([]*link, error) {
	if err := c.parse(g); err != nil {
		return nil, err
	}
	links := filter(c.links, func(l *link) bool { return sel.name == "" || l.hasName(sel.name) })
	if len(links) == 0 {
		return nil, fail(1, `Device "%s" does not exist.`, sel.name)
	}
	return filter(links, func(l *link) bool { return agrees(sel.kind, kindNames[l.kind]) }), nil
}

func (c *ipCall) linkShow() error {
	var sel linkSelector
	links, err := c.selectLinks(&sel, sel.grammar())
	if err != nil {
		return err
	}
	var records []*record
	for _, l := range links {
		r := &record{} // what ip filters out itself stays in the JSON as {}
		if l.up || !sel.onlyUp {
			r = c.linkRecord(l, true, true)
			r.text += "\n"
		}
		records = append(records, r)
	}
	c.print(records)
	return nil
}

func (l *link) flagNames() []string {
	var names []string
	add := func(name string, set bool) {
		if set {
			names = append(names, name)
		}
	}
	add("NO-CARRIER", l.up && !l.carrier())
	add("LOOPBACK", l.kind == loopback)
	add("BROADCAST", l.kind != loopback)
	add("MULTICAST", l.kind != loopback)
	add("MASTER", l.kind == bond)
	add("SLAVE", l.memberOf(bond, vrf))
	add("UP", l.up)
	add("LOWER_UP", l.carrier())
	add("M-DOWN", l.base() != nil && !l.base().up)
	return names
}

// linkRecord is the heading of an interface, for `ip link` or else for `ip address`.
// The kernel's list of IPv6 interfaces is not complete: it has no qdisc and no group.
func (c *ipCall) linkRecord(l *link, forLink, complete bool) *record {
	r := &record{}
	if !c.brief {
		r.put("ifindex", l.index, "%d: ")
	}
	name, state, flags := l.name, strings.ToUpper(l.operState()), l.flagNames()
	if base := l.base(); base != nil {
		r.put("link", base.name, "")
		name += "@" + base.name
	}
	r.put("ifname", l.name, "")
	if c.brief {
		r.text += fmt.Sprintf("%-16s ", name)
		r.put("operstate", state, "%-14s ")
		if forLink {
			r.put("address", l.hardware.String(), "%s ")
			r.put("flags", flags, "")
			r.text += "<" + strings.Join(flags, ",") + "> "
		}
		return r
	}
	r.put("flags", flags, "")
	r.text += name + ": <" + strings.Join(flags, ",") + "> "
	r.put("mtu", l.effectiveMTU(), "mtu %d ")
	if complete {
		r.put("qdisc", choose(l.up, choose(l.function == nil, "noqueue", "mq"), "noop"), "qdisc %s ")
	}
	if l.master != nil {
		r.put("master", l.master.name, "master %s ")
	}
	r.put("operstate", state, "state %s ")
	if forLink {
		r.put("linkmode", "DEFAULT", "mode %s ")
	}
	if complete {
		r.put("group", choose(c.numeric, "0", "default"), "group %s ")
	}
	r.put("txqlen", l.queueLength(), "qlen %d")
	if forLink || c.family == 0 || c.details {
		r.text += c.newline()
		r.put("link_type", c.linkType(l), "    link/%s ")
		r.put("address", l.hardware.String(), "%s")
		r.put("broadcast", l.broadcast(), " brd %s")
	}
	if c.details {
		c.putLinkDetails(r, l)
	}
	if forLink || c.details {
		c.putVFs(r, l)
	}
	if len(l.altNames) > 0 {
		r.put("altnames", l.altNames, "")
	}
	for _, altName := range l.altNames {
		r.text += c.newline() + "    altname " + altName
	}
	return r
}

func (c *ipCall) linkType(l *link) string {
	if c.numeric {
		return choose(l.kind == loopback, "[772]", choose(l.kind == ipoib, "[32]", "[1]"))
	}
	return choose(l.kind == loopback, "loopback", choose(l.kind == ipoib, "infiniband", "ether"))
}

// putLinkDetails adds only those fields of -d that the model has values for.
func (c *ipCall) putLinkDetails(r *record, l *link) {
	low, high := l.mtuRange()
	r.put("promiscuity", 0, " promiscuity %d ")
	r.put("allmulti", 0, " allmulti %d ")
	r.put("min_mtu", low, "minmtu %d ")
	r.put("max_mtu", high, "maxmtu %d ")
	var info, data record
	switch {
	case l.kind == vlan:
		info.put("info_kind", "vlan", "    %s ")
		data.put("protocol", "802.1Q", "protocol %s ")
		data.put("id", l.vlanID, "id %d ")
		data.put("flags", []string{"REORDER_HDR"}, "")
		data.text += "<REORDER_HDR> "
		if len(l.egressMap) > 0 {
			data.text += c.newline() + "      egress-qos-map { " + strings.Join(l.egressMap, " ") + " } "
		}
		info.put("info_data", data.json(), "")
	case l.kind == ipoib:
		info.put("info_kind", "ipoib", "    %s ")
		data.put("key", l.partitionKey(), "pkey %#.4x ")
		data.put("mode", "datagram", "mode %s ")
		data.put("umcast", 0, "umcast %.4x ")
		info.put("info_data", data.json(), "")
	case kindNames[l.kind] != "":
		info.put("info_kind", kindNames[l.kind], "    %s ")
	}
	if l.master != nil {
		if info.text != "" {
			data.text += c.newline()
		}
		data.text += "    " + kindNames[l.master.kind] + "_slave " + choose(l.memberOf(vrf), fmt.Sprintf("table %d ", l.master.vrfTable), "")
		info.put("info_slave_kind", kindNames[l.master.kind], "")
	}
	if info.text+data.text != "" {
		r.put("linkinfo", info.json(), "")
		r.text += c.newline() + info.text + data.text
	}
	if l.port.PhysPortName != "" {
		r.put("phys_port_name", l.port.PhysPortName, "portname %s ")
	}
	if l.function != nil {
		r.put("parentbus", "pci", "parentbus %s ")
		r.put("parentdev", l.function.PCI, "parentdev %s ")
	}
}
