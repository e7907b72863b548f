package nvue

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/fabric"
)

// config turns the applied configuration and the list of ports into the model.
func (d *dialect) config(root document, listed map[string]liveInterface) *fabric.Config {
	config := &fabric.Config{System: d.system, Ports: map[string]fabric.Port{}, Global: d.global(root), VRFs: []string{"default"}}
	entries := root.sub(interfaces)

	bonds := map[string]string{}
	for name := range entries {
		for member := range entries.sub(path{name, "bond", "member"}) {
			bonds[member] = name
		}
	}
	for _, name := range d.portNames(entries, listed, bonds) {
		config.Ports[name] = d.port(entries, name, bonds[name], listed[name])
	}
	for _, name := range disabledNeighbors(config.Ports, listed) {
		port := d.port(entries, name, bonds[name], listed[name])
		port.Settings[fabric.Breakout] = fabric.Disabled
		config.Ports[name] = port
	}

	if d.ethernet() {
		config.RunsBGP, config.Routing = d.runsBGP(root), d.routing(root)
		config.NonAtomicACLs = scalarOf(root.get(dotted("system.acl.mode"))) == "non-atomic"
		config.Bridges = map[string][]int{}
		for name := range root.sub(bridgeDomain) {
			config.Bridges[name] = fabric.Numbers(string(scalarOf(root.get(bridgeDomain.to(name, "vlan")))))
		}
	}
	config.VRFs = slices.Compact(slices.Sorted(slices.Values(append(config.VRFs, root.sub(path{"vrf"}).keys()...))))
	return config
}

// runsBGP counts BGP that is configured, for the switch or for a VRF, and not turned off there.
func (d *dialect) runsBGP(root document) bool {
	owners := []document{root}
	for vrf := range root.sub(path{"vrf"}) {
		owners = append(owners, root.sub(path{"vrf", vrf}))
	}
	return slices.ContainsFunc(owners, func(owner document) bool {
		bgp := owner.sub(dotted("router.bgp"))
		return len(bgp) > 0 && d.switched.decode(scalarOf(bgp[d.toggle])) != fabric.Off
	})
}

// portNames adds what the switch does not list: split ports, and sub-ports that have no entry yet.
func (d *dialect) portNames(entries document, listed map[string]liveInterface, bonds map[string]string) []string {
	var names []string
	for _, name := range slices.Concat(entries.keys(), slices.Collect(maps.Keys(listed)), slices.Collect(maps.Keys(bonds))) {
		names = append(names, name, cmp.Or(d.parent(name), name))
		names = append(names, d.subPorts(name, string(scalarOf(entries.get(path{name}.to(breakout...)))))...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// disabledNeighbors finds the ports that NVUE has disabled without saying so. 8x does that on every
// model. Where 4x does, the neighbor is no longer listed.
func disabledNeighbors(ports map[string]fabric.Port, listed map[string]liveInterface) []string {
	var disabled []string
	for name, port := range ports {
		next, mode := neighbor(name), port.Settings[fabric.Breakout]
		_, isListed := listed[next]
		_, isSplit := ports[next+"s0"]
		if next != "" && !isSplit && (mode == "8x" || mode == "4x" && !isListed) {
			disabled = append(disabled, next)
		}
	}
	return disabled
}

func (d *dialect) port(entries document, name, bond string, live liveInterface) fabric.Port {
	entry := entries.sub(path{name})
	settings, owned := d.settings(entry)
	vrf := settings[fabric.VRF]
	if bond != "" {
		bondSettings, _ := d.settings(entries.sub(path{bond}))
		vrf = bondSettings[fabric.VRF]
	}
	port := fabric.Port{
		Role:     d.role(name, string(cmp.Or(scalarOf(entry["type"]), live.Type)), vrf),
		Settings: settings,
		Parent:   d.parent(name),
		Bond:     bond,
		Foreign:  foreign(entry, nil, owned),
	}
	if port.Role != fabric.Data {
		return port
	}

	port.Defaults = maps.Clone(d.defaults)
	if d.ethernet() {
		port.Dormant, port.SpeedForces = entry == nil && bond == "", d.speedForces
		return port
	}
	if port.Parent != "" {
		port.Defaults[fabric.Width] = "1x,2x"
	}
	port.Speeds = fabric.Items(generation{}.decode(live.Link.SupportedSpeeds))
	port.Widths = fabric.Items(widths{}.decode(live.Link.SupportedLanes))
	port.MaxMTU, _ = strconv.Atoi(string(live.Link.MaxMTU))
	return port
}

// settings reads an interface's entry. It also returns the places that the settings stand for.
func (d *dialect) settings(entry document) (fabric.Settings, []path) {
	settings, owned := fabric.Settings{}, []path{{"type"}, breakout}
	read := func(base path, fields map[fabric.Key]field) {
		for key, field := range fields {
			at := base.to(field.at...)
			settings[key], owned = field.decode(scalarOf(entry.get(at))), append(owned, at)
		}
	}
	read(nil, d.fields)

	mode := string(scalarOf(entry.get(breakout)))
	settings[fabric.Breakout] = mode
	settings[fabric.LanesPerPort] = string(scalarOf(entry.get(breakout.to(mode, "lanes-per-port"))))
	if d.ethernet() {
		for key, name := range ipLists {
			ipv4, ipv6 := d.ipv4.to(name), d.ipv6.to(name)
			settings[key] = fabric.FormatAddresses(slices.Concat(entry.sub(ipv4).keys(), entry.sub(ipv6).keys()))
			owned = append(owned, ipv4, ipv6)
		}

		var bridge string
		if bridges := entry.sub(bridgeDomain).keys(); len(bridges) > 0 {
			bridge = bridges[0]
		}
		settings[fabric.Bridge] = bridge
		read(bridgeDomain.to(bridge), vlanFields)
	}
	maps.DeleteFunc(settings, func(_ fabric.Key, value string) bool { return value == "" })
	return settings, owned
}

// foreign names what is configured beside the owned places, two levels deep or as deep as those go.
func foreign(members document, at path, owned []path) []string {
	var found []string
	for _, key := range members.keys() {
		here := at.to(key)
		inner, _ := asDocument(members[key])
		switch {
		case members[key] == nil, slices.ContainsFunc(owned, here.within):
		case slices.ContainsFunc(owned, func(p path) bool { return p.within(here) }), len(here) == 1 && inner != nil:
			found = append(found, foreign(inner, here, owned)...)
		default:
			found = append(found, here.String())
		}
	}
	return found
}

// qosOverrides are the parts of qos that can move RoCE or CNP traffic off its standard DSCP, priority or queue.
var qosOverrides = []string{"congestion-control", "egress-queue-mapping", "mapping", "pfc", "remark"}

func (d *dialect) global(root document) fabric.Port {
	global := fabric.Port{Settings: fabric.Settings{}}
	if !d.ethernet() {
		return global
	}
	global.Defaults = fabric.Settings{fabric.AdaptiveRouting: fabric.Off}
	if value := d.switched.decode(scalarOf(root.get(adaptive.to(d.toggle)))); value != "" {
		global.Settings[fabric.AdaptiveRouting] = value
	}
	if d.switched.decode(scalarOf(root.get(roce.to(d.toggle)))) == fabric.On {
		global.Settings[fabric.RoCE] = cmp.Or(string(scalarOf(root.get(roce.to("mode")))), "lossless")
	}
	readLossless(root, &global)
	for _, name := range qosOverrides {
		if at := (path{"qos", name}); len(root.sub(at)) > 0 {
			global.Foreign = append(global.Foreign, at.String())
		}
	}
	return global
}

const (
	unsplit       = "1x"
	managementVRF = "mgmt"
)

var (
	managementName = regexp.MustCompile(`^eth\d+$`)
	subPortName    = regexp.MustCompile(`^(.+\d)s\d+$`)
	splitMode      = regexp.MustCompile(`^[248]x`)
)

// role goes by the type where the switch tells one, and else by the name.
func (d *dialect) role(name, kind, vrf string) fabric.Role {
	switch {
	case kind == "eth", managementName.MatchString(name), vrf == managementVRF:
		return fabric.Management
	case kind == d.dataType, kind == "" && d.dataName.MatchString(name):
		return fabric.Data
	}
	return fabric.Other
}

// parent is empty for all but a sub-port.
func (d *dialect) parent(name string) string {
	if match := subPortName.FindStringSubmatch(name); match != nil && d.dataName.MatchString(name) {
		return match[1]
	}
	return ""
}

// subPorts is empty for a mode that does not split.
func (d *dialect) subPorts(port, mode string) []string {
	if !splitMode.MatchString(mode) {
		return nil
	}
	return d.system.SubPorts(port, mode)
}

// neighbor is the even port whose lanes a wide split of an odd one can take. Other ports have none.
func neighbor(port string) string {
	n, err := strconv.Atoi(strings.TrimPrefix(port, "swp"))
	if err != nil || n%2 == 0 {
		return ""
	}
	return "swp" + strconv.Itoa(n+1)
}
