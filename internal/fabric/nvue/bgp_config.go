package nvue

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/fabric"
)

// ownBFDProfile has the timers of the provider's neighbours, from Cumulus Linux 5.15.
const ownBFDProfile = "CONNECTX"

var (
	globalBGP    = dotted("router.bgp")
	defaultBGP   = dotted("vrf.default.router.bgp")
	peers        = defaultBGP.to("neighbor")
	unicast      = defaultBGP.to("address-family", "ipv4-unicast")
	connected    = unicast.to("redistribute", "connected")
	aggregates   = unicast.to("aggregate-route")
	maxPaths     = unicast.to("multipaths", "ebgp")
	ignoreASPath = defaultBGP.to("path-selection", "multipath", "aspath-ignore")

	loopback      = interfaces.to("lo")
	globalBFD     = dotted("router.bfd")
	bfdProfiles   = globalBFD.to("profile")
	ownRouteMap   = dotted("router.policy.route-map").to(fabric.OwnRouteMap)
	ownPrefixList = dotted("router.policy.prefix-list").to(fabric.OwnRouteMap)

	// peerShutdown and peerUnicast are inside a neighbour or a peer group.
	peerShutdown = path{"shutdown"}
	peerUnicast  = path{"address-family", "ipv4-unicast"}

	// identityKeys can be set for the switch, and overridden for a VRF.
	identityKeys = map[fabric.Key]string{fabric.ASN: "autonomous-system", fabric.RouterID: "router-id"}

	// The route map keeps out the management port, which may be in the default VRF and inside a range.
	denyManagement = document{"action": setOf("deny"), "match": document{"type": "ipv4", "interface": "eth0"}}
	permitRanges   = document{"action": setOf("permit"), "match": document{"type": "ipv4", "ip-prefix-list": fabric.OwnRouteMap}}
	ownRules       = document{"10": denyManagement, "20": permitRanges}
)

// word is the value at a place. The switch's "auto" and "none" are the same as no value.
func (d document) word(at path) string {
	if value := string(scalarOf(d.get(at))); value != "auto" && value != "none" {
		return value
	}
	return ""
}

func (d *dialect) is(root document, at path, value string) bool {
	return d.switched.decode(scalarOf(root.get(at))) == value
}

// runs counts a feature that has settings and is not turned off, since NVUE turns one on with its first setting.
func (d *dialect) runs(root document, feature path) bool {
	return len(root.sub(feature)) > 0 && !d.is(root, feature.to(d.toggle), fabric.Off)
}

// routing reads the default VRF's BGP.
func (d *dialect) routing(root document) fabric.Routing {
	r := fabric.Routing{
		Port:       fabric.Port{Settings: fabric.Settings{}, Defaults: fabric.Settings{fabric.MaxPaths: "64"}, Foreign: d.otherBGP(root)},
		PeerExtras: map[string][]string{}, Networks: root.sub(unicast.to("network")).keys(), Protocols: d.otherProtocols(root),
		SharesBFD: len(foreign(root.sub(globalBFD), nil, []path{{d.toggle}, {"profile", ownBFDProfile}})) > 0,
	}
	set := func(key fabric.Key, value string, applies bool) {
		if applies {
			r.Settings[key] = value
		}
	}
	for key, name := range identityKeys {
		r.Settings[key] = cmp.Or(root.word(defaultBGP.to(name)), root.word(globalBGP.to(name)))
	}
	r.Settings[fabric.MaxPaths] = root.word(maxPaths)
	set(fabric.BGPService, fabric.On, d.runsBGP(root) && !d.is(root, globalBGP.to(d.toggle), fabric.Off))
	set(fabric.BFDService, fabric.On, d.is(root, globalBFD.to(d.toggle), fabric.On))
	set(fabric.IPv4Unicast, fabric.Disabled, d.is(root, defaultBGP.to(d.toggle), fabric.Off) || d.is(root, unicast.to(d.toggle), fabric.Off))
	set(fabric.IgnoreASPath, fabric.On, d.is(root, ignoreASPath, fabric.On))
	set(fabric.Redistribution, cmp.Or(root.word(connected.to("route-map")), fabric.Unfiltered), d.runs(root, connected))
	for prefix := range d.announcedRanges(root) {
		r.Settings[fabric.Redistribute.Of(prefix)] = fabric.Announced
	}
	var strays []string
	for _, at := range d.strayRules(root) {
		// "router.policy.route-map.NAME.rule.5" is shown as "route-map rule 5".
		strays = append(strays, strings.Join(slices.Concat(at[2:3], at[4:]), " "))
	}
	r.Settings[fabric.StrayRules] = strings.Join(strays, ", ")
	for prefix := range root.sub(aggregates) {
		r.Settings[fabric.Aggregate.Of(prefix)] = fabric.WithSpecifics
		set(fabric.Aggregate.Of(prefix), fabric.SummaryOnly, d.is(root, aggregates.to(prefix, "summary-only"), fabric.On))
	}
	for _, prefix := range root.sub(d.loopbackAddresses()).keys() {
		if address, single := strings.CutSuffix(prefix, "/32"); single {
			r.Settings[fabric.Loopback.Of(address)] = fabric.Present
			if sendsFrom(root, address) {
				r.LoopbacksInUse = append(r.LoopbacksInUse, address)
			}
		}
	}
	for _, peer := range root.sub(peers).keys() {
		d.readPeer(root, peer, &r)
	}
	maps.DeleteFunc(r.Settings, func(_ fabric.Key, value string) bool { return value == "" })
	return r
}

func (d *dialect) loopbackAddresses() path { return loopback.to(d.ipv4...).to("address") }

// readPeer gives a neighbour the values of its peer group where it has none of its own.
func (d *dialect) readPeer(root document, peer string, r *fabric.Routing) {
	own := root.sub(peers.to(peer))
	merged := document{}
	merged.merge(root.sub(defaultBGP.to("peer-group", own.word(path{"peer-group"}))))
	for _, leaf := range own.leaves() {
		if own.word(leaf) != "" {
			merged.put(leaf, own.get(leaf))
		}
	}
	remoteAS := cmp.Or(merged.word(path{"remote-as"}), "no remote AS")
	if remoteAS == "internal" {
		remoteAS = cmp.Or(r.Settings[fabric.ASN], remoteAS)
	}
	r.Settings[fabric.Peer.Of(peer)] = remoteAS
	r.Settings[fabric.PeerDescription.Of(peer)] = string(scalarOf(own["description"]))
	r.Settings[fabric.PeerBFD.Of(peer)] = d.bfdTimers(root, merged)
	if d.is(merged, path{d.toggle}, fabric.Off) {
		r.Settings[fabric.PeerState.Of(peer)] = fabric.Disabled
	}
	if d.is(merged, peerShutdown, fabric.On) {
		r.Settings[fabric.PeerShutdown.Of(peer)] = fabric.On
	}
	if d.is(merged, peerUnicast.to(d.toggle), fabric.Off) {
		r.Settings[fabric.PeerIPv4.Of(peer)] = fabric.Disabled
	}
	if own.word(path{"remote-as"}) == "" {
		r.Inherited = append(r.Inherited, fabric.Peer.Of(peer))
	}
	if len(own.sub(path{"bfd"})) == 0 {
		r.Inherited = append(r.Inherited, fabric.PeerBFD.Of(peer))
	}
	r.PeerExtras[peer] = foreign(own, nil, []path{{"type"}, {"remote-as"}, {"description"}, {"bfd"}, {d.toggle}, peerShutdown, peerUnicast.to(d.toggle)})
}

// bfdTimers is empty for a neighbour without BFD.
func (d *dialect) bfdTimers(root, peer document) string {
	timers, on := peer.sub(path{"bfd"}), d.runs(peer, path{"bfd"})
	if d.system.BFDHasService {
		profile := timers.word(path{"profile"})
		timers, on = root.sub(bfdProfiles.to(profile)), profile != ""
	}
	if !on {
		return ""
	}
	if d.is(timers, path{"shutdown"}, fabric.On) {
		return "shut down"
	}
	number := func(name string, otherwise int64) int64 {
		return cmp.Or(int64(fabric.ParseNumber(timers.word(path{name}))), otherwise)
	}
	usual := fabric.DefaultBFD
	sent := fabric.BFDTimers{Multiplier: number("detect-multiplier", usual.Multiplier), IntervalMS: number("min-tx-interval", usual.IntervalMS)}
	if received := (fabric.BFDTimers{Multiplier: sent.Multiplier, IntervalMS: number("min-rx-interval", usual.IntervalMS)}); received != sent {
		return sent.String() + " out, " + received.String() + " in"
	}
	return sent.String()
}

// announcedRanges has the rule of each range in the provider's prefix list. It is empty unless that list is in effect.
func (d *dialect) announcedRanges(root document) map[string]string {
	ranges := map[string]string{}
	if !d.runs(root, connected) || root.word(connected.to("route-map")) != fabric.OwnRouteMap || !root.sub(ownRouteMap.to("rule")).hasPatch(ownRules) {
		return ranges
	}
	if root.word(ownPrefixList.to("type")) == "ipv6" {
		return ranges
	}
	rules := root.sub(ownPrefixList.to("rule"))
	for _, id := range rules.keys() {
		if prefixes := rules.sub(path{id, "match"}).keys(); len(prefixes) == 1 && rules.sub(path{id}).hasPatch(rangeRule(prefixes[0])) {
			ranges[prefixes[0]] = id
		}
	}
	return ranges
}

// strayRules lists the rules, and the conditions in rules, that someone has added to the provider's route map and prefix list.
// It is empty unless those are in effect, since they are otherwise written afresh.
func (d *dialect) strayRules(root document) []path {
	rangeRules := document{}
	for prefix, id := range d.announcedRanges(root) {
		rangeRules[id] = rangeRule(prefix)
	}
	if len(rangeRules) == 0 {
		return nil
	}
	return slices.Concat(additions(root, ownRouteMap.to("rule"), ownRules), additions(root, ownPrefixList.to("rule"), rangeRules))
}

// additions lists the outermost places under at that own lacks. A description does no harm.
func additions(root document, at path, own document) (found []path) {
	for _, key := range root.sub(at).keys() {
		if own.has(path{key}) {
			found = append(found, additions(root, at.to(key), own.sub(path{key}))...)
		} else if key != "description" && root.word(at.to(key)) != "" {
			found = append(found, at.to(key))
		}
	}
	return found
}

// rangeRule matches every subnet inside a prefix.
func rangeRule(prefix string) document {
	lengths := document{"max-prefix-len": 32}
	if strings.HasSuffix(prefix, "/32") {
		lengths = document{}
	}
	return document{"action": "permit", "match": document{prefix: lengths}}
}

// otherBGP names what needs BGP, beside the settings that routing reads.
func (d *dialect) otherBGP(root document) []string {
	identity := []path{{d.toggle}, {identityKeys[fabric.ASN]}, {identityKeys[fabric.RouterID]}}
	owned := slices.Clone(identity)
	for _, at := range []path{peers, unicast.to(d.toggle), connected, aggregates, maxPaths, ignoreASPath} {
		owned = append(owned, at[len(defaultBGP):])
	}
	others := slices.Concat(foreign(root.sub(globalBGP), nil, identity), foreign(root.sub(defaultBGP), nil, owned))
	for _, vrf := range root.sub(path{"vrf"}).keys() {
		if vrf != "default" && len(root.sub(path{"vrf", vrf}.to(globalBGP...))) > 0 {
			others = append(others, "VRF "+vrf)
		}
	}
	if d.runs(root, path{"evpn"}) {
		others = append(others, "EVPN")
	}
	return others
}

// otherProtocols names what FRR runs beside BGP, for the switch or in any VRF.
func (d *dialect) otherProtocols(root document) []string {
	routers := []path{{"router"}}
	for vrf := range root.sub(path{"vrf"}) {
		routers = append(routers, path{"vrf", vrf, "router"})
	}
	return slices.DeleteFunc([]string{"ospf", "ospf6", "pbr", "pim", "static", "vrrp"}, func(protocol string) bool {
		return !slices.ContainsFunc(routers, func(router path) bool { return d.runs(root, router.to(protocol)) })
	})
}

// sendsFrom reports whether some setting uses a loopback address as its source. A router id is only a name.
func sendsFrom(root document, address string) bool {
	return slices.ContainsFunc(root.leaves(), func(leaf path) bool {
		name, value := leaf[len(leaf)-1], root.get(leaf)
		return value == address && name != "router-id" && name != "description" || value == "lo" && name == "update-source"
	})
}
