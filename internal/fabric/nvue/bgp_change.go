package nvue

import (
	"slices"
	"strconv"

	"terraform.local/fabric/connectx/internal/fabric"
)

// editBGP writes single keys and entries, never a whole list, so that what others have put beside them stays.
func (c *change) editBGP(values fabric.Settings) {
	d := c.dialect
	for _, key := range values.Keys() {
		value := values[key]
		switch kind, item := key.Item(); {
		case key == fabric.ASN:
			c.write(fabric.BGP, key, c.identityPlace(key), asn{}, value)
		case key == fabric.RouterID:
			c.write(fabric.BGP, key, c.identityPlace(key), text{}, value)
		case key == fabric.MaxPaths:
			c.write(fabric.BGP, key, maxPaths, number{}, value)
		case key == fabric.IgnoreASPath:
			c.write(fabric.BGP, key, ignoreASPath, d.switched, value)
		case key == fabric.BFDService:
			c.write(fabric.BGP, key, globalBFD.to(d.toggle), d.switched, value)
		case kind == fabric.Loopback:
			c.editEntry(d.loopbackAddresses().to(item+"/32"), value, document{})
			c.addInterface("lo", "loopback", value)
		case kind == fabric.Aggregate:
			c.editEntry(aggregates.to(item), value, document{"summary-only": d.switched[fabric.On]})
		case kind == fabric.Peer:
			c.editPeer(item, value)
		case kind == fabric.PeerDescription:
			c.write(fabric.BGP, key, peers.to(item, "description"), text{}, value)
		case kind == fabric.PeerBFD:
			c.editBFD(item, value)
		// These three are written and not removed, since the neighbour may have them from a peer group.
		case kind == fabric.PeerState:
			c.set.put(peers.to(item, d.toggle), d.switched[fabric.On])
		case kind == fabric.PeerShutdown:
			c.set.put(peers.to(item).to(peerShutdown...), d.switched[fabric.Off])
		case kind == fabric.PeerIPv4:
			c.set.put(peers.to(item).to(peerUnicast...).to(d.toggle), d.switched[fabric.On])
		case key == fabric.StrayRules:
			for _, at := range d.strayRules(c.from) {
				c.remove(at)
			}
		case kind == fabric.PeerPort:
			c.addInterface(item, d.dataType, value)
		}
	}
	c.editRedistribution(values)
	c.editBGPService(values)
	c.removeIfUnused(bfdProfiles.to(ownBFDProfile))
	c.removeIfUnused(ownRouteMap)
	c.removeIfUnused(ownPrefixList)
}

// identityPlace is the switch's ASN or router id, unless the default VRF overrides that.
func (c *change) identityPlace(key fabric.Key) path {
	if at := defaultBGP.to(identityKeys[key]); c.from.word(at) != "" {
		return at
	}
	return globalBGP.to(identityKeys[key])
}

// editEntry adds to an entry, or removes all of it for the empty value.
func (c *change) editEntry(at path, value string, members document) {
	if value == "" {
		c.remove(at)
	} else {
		c.set.put(at, members)
	}
}

func (c *change) addInterface(name, kind, value string) {
	if value != "" && !c.from.has(interfaces.to(name)) {
		c.set.put(interfaces.to(name, "type"), kind)
	}
}

// editPeer uses no peer group: joining or changing one resets the sessions of its members.
func (c *change) editPeer(peer, remoteAS string) {
	kind := "unnumbered"
	if fabric.IsNumbered(peer) {
		kind = "numbered"
	}
	encoded, _ := asn{}.encode(remoteAS)
	c.editEntry(peers.to(peer), remoteAS, document{"type": kind, "remote-as": encoded})
}

func (c *change) editBFD(peer, value string) {
	d, at := c.dialect, peers.to(peer, "bfd")
	timers, _ := fabric.ParseBFD(value)
	members := document{"detect-multiplier": timers.Multiplier, "min-rx-interval": timers.IntervalMS, "min-tx-interval": timers.IntervalMS}
	if !d.system.BFDHasService {
		members[d.toggle] = d.switched[fabric.On]
		c.editEntry(at, value, members)
		return
	}
	if c.editEntry(at, value, document{"profile": ownBFDProfile}); value != "" {
		c.remove(bfdProfiles.to(ownBFDProfile, "shutdown"))
		c.set.put(bfdProfiles.to(ownBFDProfile), members)
	}
}

// editRedistribution leaves each range that stays under its rule's number, so that its routes are never withdrawn.
func (c *change) editRedistribution(values fabric.Settings) {
	d, rules := c.dialect, ownPrefixList.to("rule")
	announced, added := d.announcedRanges(c.from), values.Items(fabric.Redistribute)
	for prefix, id := range announced {
		if value, edited := values[fabric.Redistribute.Of(prefix)]; edited && value == "" {
			c.remove(rules.to(id))
		}
	}
	if value, edited := values[fabric.Redistribution]; edited && value == "" {
		c.remove(connected)
	}
	if len(added) > 0 && len(announced) == 0 {
		// A list that was not in effect may hold ranges that the plan does not show.
		c.replace(ownPrefixList, document{"type": "ipv4"})
		c.replace(ownRouteMap, document{"rule": ownRules})
		c.set.put(connected, document{d.toggle: d.switched[fabric.On], "route-map": fabric.OwnRouteMap})
	}
	id := 10
	for _, prefix := range added {
		for len(announced) > 0 && c.from.has(rules.to(strconv.Itoa(id))) {
			id += 10
		}
		c.set.put(rules.to(strconv.Itoa(id)), rangeRule(prefix))
		id += 10
	}
}

// editBGPService takes BGP away whole, which is planned only when nothing else is left in it, or turns on what the new settings need.
func (c *change) editBGPService(values fabric.Settings) {
	if value, edited := values[fabric.BGPService]; edited && value == "" {
		c.remove(globalBGP)
		c.remove(defaultBGP)
		return
	}
	if !c.set.has(defaultBGP) && values[fabric.BGPService] == "" && values[fabric.IPv4Unicast] == "" {
		return
	}
	d := c.dialect
	for _, feature := range []path{globalBGP, defaultBGP, unicast} {
		if at := feature.to(d.toggle); !d.is(c.from, at, fabric.On) {
			c.set.put(at, d.switched[fabric.On])
		}
	}
}

// removeIfUnused removes one of the provider's named entries once no setting outside it refers to it.
func (c *change) removeIfUnused(entry path) {
	name, removed := entry[len(entry)-1], c.unset.leaves()
	refers := func(root document, skip []path) bool {
		return slices.ContainsFunc(root.leaves(), func(leaf path) bool {
			return root.get(leaf) == name && !leaf.within(entry) && !slices.ContainsFunc(skip, leaf.within)
		})
	}
	if !refers(c.from, removed) && !refers(c.set, nil) {
		c.remove(entry)
	}
}

// asn is a number that may not fit an int, or a word such as "external".
type asn struct{ text }

func (asn) encode(value string) (any, error) {
	if number := fabric.ParseASN(value); number > 0 {
		return number, nil
	}
	return value, nil
}
