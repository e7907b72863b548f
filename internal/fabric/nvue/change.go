package nvue

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/fabric"
)

// change is edits as two merge patches. NVUE leaves the order within one patch undefined,
// so all that is unset goes first.
type change struct {
	dialect *dialect
	from    document
	edits   []fabric.Edit

	unset, set document
	refusals   []fabric.Reason
}

// newChange's error is a *fabric.RefusedError.
func newChange(d *dialect, from document, edits []fabric.Edit) (*change, error) {
	c := &change{dialect: d, from: from, edits: edits, unset: document{}, set: document{}}
	for _, edit := range edits {
		switch edit.Port {
		case fabric.WholeSwitch:
			c.editSwitch(edit.Values)
		case fabric.BGP:
			c.editBGP(edit.Values)
		default:
			c.editPort(edit.Port, edit.Values)
		}
	}
	if len(c.refusals) > 0 {
		return nil, &fabric.RefusedError{Reasons: c.refusals}
	}
	return c, nil
}

func (c *change) empty() bool { return len(c.unset) == 0 && len(c.set) == 0 }

func (c *change) refuse(port string, key fabric.Key, format string, args ...any) {
	c.refusals = append(c.refusals, fabric.Reason{Port: port, Key: key, Message: fmt.Sprintf(format, args...)})
}

// remove skips a key that is absent: naming a port would create its entry, and so bring it up.
func (c *change) remove(at path) {
	if c.from.has(at) {
		c.unset.put(at, nil)
	}
}

// replace sets a place, or unsets it for nil. An object is cleared first, since a patch would only add to it.
func (c *change) replace(at path, value any) {
	if _, isObject := asDocument(value); isObject || value == nil {
		c.remove(at)
	}
	if value != nil {
		c.set.put(at, value)
	}
}

func (c *change) write(port string, key fabric.Key, at path, codec codec, value string) {
	if value == "" {
		c.remove(at)
	} else if encoded, err := codec.encode(value); err != nil {
		c.refuse(port, key, "%s: %v", key, err)
	} else {
		c.replace(at, encoded)
	}
}

func (c *change) editSwitch(values fabric.Settings) {
	d := c.dialect
	for _, key := range values.Keys() {
		switch value := values[key]; {
		case d.ethernet() && c.editLossless(key, value):
		case !d.ethernet() || key != fabric.RoCE && key != fabric.AdaptiveRouting:
			c.refuse("", key, "%s has no switch-wide setting %s", d.os, key)
		case key == fabric.AdaptiveRouting:
			c.write("", key, adaptive.to(d.toggle), d.switched, value)
		case value != "":
			// Without a mode the switch would keep an earlier one.
			c.set.put(roce, document{d.toggle: d.switched[fabric.On], "mode": value})
		case slices.ContainsFunc(c.from.sub(roce).keys(), func(name string) bool { return name != d.toggle && name != "mode" }):
			c.remove(roce.to(d.toggle))
			c.remove(roce.to("mode"))
		default:
			c.remove(roce)
		}
	}
}

func (c *change) editPort(port string, values fabric.Settings) {
	d, at := c.dialect, interfaces.to(port)
	current, _ := d.settings(c.from.sub(at))
	var bridged, split bool
	for _, key := range values.Keys() {
		field, isField := d.fields[key]
		_, isVLAN := vlanFields[key]
		switch {
		case isField:
			c.write(port, key, at.to(field.at...), field, values[key])
		case key == fabric.Breakout, d.ethernet() && key == fabric.LanesPerPort:
			split = true
		case d.ethernet() && ipLists[key] != "":
			c.editIPList(at, ipLists[key], values[key])
		case d.ethernet() && (key == fabric.Bridge || isVLAN):
			bridged = true
		default:
			c.refuse(port, key, "a port on %s has no setting %s", d.os, key)
		}
	}
	if bridged {
		c.editBridge(port, current, values)
	}
	if split {
		c.editBreakout(port, current, values)
	}
}

func (c *change) editIPList(at path, list, addresses string) {
	c.remove(at.to(c.dialect.ipv4...).to(list))
	c.remove(at.to(c.dialect.ipv6...).to(list))
	for _, address := range fabric.Items(addresses) {
		family := c.dialect.ipv4
		if strings.Contains(address, ":") {
			family = c.dialect.ipv6
		}
		c.set.put(at.to(family...).to(list), setOf(address))
	}
}

func (c *change) editBridge(port string, current, values fabric.Settings) {
	at := interfaces.to(port)
	old := current[fabric.Bridge]
	bridge, named := values[fabric.Bridge]
	if named && bridge == "" {
		c.remove(at.to("bridge"))
		return
	}
	bridge = cmp.Or(bridge, old, fabric.DefaultBridge)
	member := at.to(bridgeDomain...).to(bridge)
	if named && bridge != old {
		// The edit lacks the VLAN keys that stay the same, and they move with the port.
		values = current.With(values)
		c.remove(at.to(bridgeDomain...).to(old))
		c.set.put(member, document{})
		c.require(bridgeDomain.to(bridge))
	}
	for _, key := range values.Keys() {
		if field, ok := vlanFields[key]; ok {
			c.write(port, key, member.to(field.at...), field, values[key])
			for _, id := range fabric.Numbers(values[key]) {
				c.require(bridgeDomain.to(bridge, "vlan", strconv.Itoa(id)))
			}
		}
	}
}

func (c *change) require(at path) {
	if !c.from.has(at) {
		c.set.put(at, document{})
	}
}

func (c *change) editBreakout(port string, current, values fabric.Settings) {
	d, at := c.dialect, interfaces.to(port)
	wanted := current.With(values)
	mode, lanes := wanted[fabric.Breakout], wanted[fabric.LanesPerPort]
	if mode == current[fabric.Breakout] {
		if mode == "" && lanes != "" {
			c.refuse(port, fabric.LanesPerPort, "%s has no breakout to set the lanes of", port)
		} else if d.ethernet() {
			c.write(port, fabric.LanesPerPort, at.to(breakout...).to(mode, "lanes-per-port"), text{}, lanes)
		}
		return
	}

	switch {
	case mode == fabric.Disabled:
		// NVUE disables the port itself, but refuses to while the port has an entry.
		c.remove(at)
	case mode == "" && current[fabric.Breakout] == fabric.Disabled && len(foreign(c.from.sub(at), nil, []path{{"type"}, breakout})) == 0:
		// An entry that was left empty would bring the port up.
		c.remove(at)
	case mode == "", mode == unsplit && !d.ethernet():
		c.remove(at.to(breakout...))
	case !d.ethernet():
		c.remove(at.to(breakout...))
		c.set.put(at.to(breakout...), mode)
	case lanes == "":
		c.replace(at.to(breakout...), setOf(mode))
	default:
		c.replace(at.to(breakout...), document{mode: document{"lanes-per-port": lanes}})
	}

	staying := d.subPorts(port, mode)
	for _, name := range c.subPortEntries(port) {
		if !slices.Contains(staying, name) {
			c.remove(interfaces.to(name))
		}
	}
	if len(staying) > 0 {
		for key := range c.from.sub(at) {
			if key != "type" && key != "link" {
				c.remove(at.to(key))
			}
		}
		for key := range c.from.sub(at.to("link")) {
			c.remove(at.to("link", key))
		}
	}
}

// subPortEntries lists a port's sub-ports that are in the configuration.
func (c *change) subPortEntries(port string) []string {
	return slices.DeleteFunc(c.from.sub(interfaces).keys(), func(name string) bool { return c.dialect.parent(name) != port })
}

// extraKeys lists the places in a diff that the change does not account for.
func (c *change) extraKeys(diff document) []path {
	touched := slices.Concat(c.unset.leaves(), c.set.leaves())
	for _, edit := range c.edits {
		toggle := adaptive.to(c.dialect.toggle)
		if c.dialect.system.PortsEnableAdaptiveRouting && edit.Values[fabric.AdaptiveRouting] == fabric.On && !c.from.has(toggle) {
			// NVUE turns it on for the switch along with a port, as the plan has said.
			touched = append(touched, toggle)
		}
		if _, splits := edit.Values[fabric.Breakout]; !splits {
			continue
		}
		// NVUE may record the sub-ports that a split makes, and the neighbor that it disables.
		for _, name := range c.dialect.subPorts(edit.Port, edit.Values[fabric.Breakout]) {
			touched = append(touched, interfaces.to(name, "type"))
		}
		if next := neighbor(edit.Port); next != "" {
			touched = append(touched, interfaces.to(next, "link", "breakout", fabric.Disabled))
		}
	}
	return slices.DeleteFunc(diff.leaves(), func(leaf path) bool {
		if len(leaf) == 3 && leaf.within(interfaces) && leaf[2] == "type" {
			// NVUE adds the type to each interface that it is told about.
			leaf = leaf[:2]
		}
		return slices.ContainsFunc(touched, func(ours path) bool { return ours.within(leaf) || leaf.within(ours) && c.covers(ours, leaf, diff) })
	})
}

// covers reports whether a leaf of a diff is explained by a place above it that the change touches.
// Making an empty entry, or clearing one, does not explain a setting that turns up in it.
func (c *change) covers(ours, leaf path, diff document) bool {
	entry, isObject := asDocument(c.set.get(ours))
	makesEntry := isObject && len(entry) == 0
	_, isMember := asDocument(diff.get(leaf))
	return !diff.has(leaf) || !makesEntry && isMember && len(leaf) == len(ours)+1
}

// onlyStatesDefault reports whether a leaf of a diff only writes down what the switch does without it.
func (c *change) onlyStatesDefault(at path, diff document) bool {
	if c.from.has(at) || !diff.has(at) {
		return false
	}
	if len(at) == len(bridgeDomain)+2 && at.within(bridgeDomain) && at[len(at)-1] == "type" {
		return diff.get(at) == "vlan-aware"
	}
	if len(at) < 2 || !at.within(interfaces) {
		return false
	}
	for key, field := range c.dialect.fields {
		if place := at[:2].to(field.at...); at.within(place) {
			value := field.decode(scalarOf(diff.get(place)))
			return value != "" && value == c.dialect.defaults[key] && !c.alteredBy(at, diff.get(at))
		}
	}
	return false
}

// alteredBy reports whether one more key would change what a port runs. Even a default can: it wakes a port that has no entry.
func (c *change) alteredBy(at path, value any) bool {
	root := document{}
	root.merge(c.from)
	root.merge(c.set)
	planned := c.dialect.config(root, nil)
	root.put(at, value)
	actual := c.dialect.config(root, nil)
	return slices.ContainsFunc(append(slices.Collect(maps.Keys(actual.Ports)), fabric.WholeSwitch), func(name string) bool {
		was, is := planned.Lookup(name), actual.Lookup(name)
		return slices.ContainsFunc(append(is.Settings.Keys(), fabric.State), func(key fabric.Key) bool { return was.Value(key) != is.Value(key) })
	})
}

// sameAs reports whether what the edits touch is still as base has it.
func (d *dialect) sameAs(base *fabric.Config, root document, edits []fabric.Edit) bool {
	now := d.config(root, nil)
	return !slices.ContainsFunc(edits, func(edit fabric.Edit) bool {
		was, is := base.Lookup(edit.Port), now.Lookup(edit.Port)
		return was.Settings[fabric.Breakout] != fabric.Disabled && !maps.Equal(was.Settings, is.Settings)
	})
}
