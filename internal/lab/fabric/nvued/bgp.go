package nvued

import (
	"cmp"
	"hash/fnv"
	"net/netip"
	"slices"
	"strconv"

	"terraform.local/fabric/connectx/internal/lab/fabric/routing"
)

// toBGP is nil unless the default VRF runs BGP.
func (s *Server) toBGP(config Tree) *routing.BGP {
	bgp, policy := config.Sub(defaultBGPPath...), config.Sub("router", "policy")
	if !s.isOn(config.Sub(globalBGPPath...)) || !s.isOn(bgp) || bgpSetting(config, "autonomous-system") == "" {
		return nil
	}
	out := &routing.BGP{
		ASN: s.resolveASN(bgpSetting(config, "autonomous-system")), RouterID: bgpSetting(config, "router-id"),
		Neighbors: map[string]routing.Neighbor{},
	}
	ipv4 := bgp.Sub("address-family", "ipv4-unicast")
	for _, name := range bgp.Keys("neighbor") {
		if bgp.Text("neighbor", name, s.dialect.toggle) != s.dialect.off {
			neighbor := s.toNeighbor(bgp, policy, name, out.ASN)
			neighbor.NoIPv4 = neighbor.NoIPv4 || ipv4.Text(s.dialect.toggle) == s.dialect.off
			out.Neighbors[name] = neighbor
		}
	}
	if connected := ipv4.Sub("redistribute", "connected"); s.isOn(connected) {
		out.Redistribute = toRouteMap(policy, given(connected, "route-map"))
	}
	for _, word := range ipv4.Keys("network") {
		if prefix, err := netip.ParsePrefix(word); err == nil {
			out.Networks = append(out.Networks, prefix.Masked())
		}
	}
	for _, word := range ipv4.Keys("aggregate-route") {
		if prefix, err := netip.ParsePrefix(word); err == nil {
			summaryOnly := ipv4.Text("aggregate-route", word, "summary-only") == s.dialect.on
			out.Aggregates = append(out.Aggregates, routing.Aggregate{Prefix: prefix.Masked(), SummaryOnly: summaryOnly})
		}
	}
	return out
}

// resolveASN gives auto BGP's spines one private ASN, and each leaf another that comes from its MAC address.
func (s *Server) resolveASN(word string) uint32 {
	const firstPrivate, private = 4200000000, 94967294
	switch word {
	case "spine":
		return firstPrivate
	case "leaf":
		hash := fnv.New32a()
		hash.Write([]byte(s.hardware.MAC()))
		return firstPrivate + 1 + hash.Sum32()%private
	}
	return parseASN(word)
}

// parseASN is 0 for a word such as "external".
func parseASN(word string) uint32 {
	asn, _ := strconv.ParseUint(word, 10, 32)
	return uint32(asn)
}

func (s *Server) toNeighbor(bgp, policy Tree, name string, ownASN uint32) routing.Neighbor {
	setting := func(keys ...string) string { return peerSetting(bgp, name, keys...) }
	filters := func(direction string) []routing.RouteMap {
		all := []routing.RouteMap{toRouteMap(policy, setting("address-family", "ipv4-unicast", "policy", direction, "route-map"))}
		if list := setting("address-family", "ipv4-unicast", "policy", direction, "prefix-list"); list != "" {
			all = append(all, toPrefixList(policy.Sub("prefix-list", list)))
		}
		return all
	}
	terms := routing.Terms{
		RemoteAS: parseASN(setting("remote-as")), Group: setting("peer-group"), Password: setting("password"),
		NoIPv4: setting("address-family", "ipv4-unicast", s.dialect.toggle) == s.dialect.off,
	}
	if setting("remote-as") == "internal" {
		terms.RemoteAS = ownASN
	}
	return routing.Neighbor{Terms: terms, Shutdown: setting("shutdown") == s.dialect.on, Inbound: filters("inbound"), Outbound: filters("outbound")}
}

// rulesOf lists the rules of a route map or a prefix list by their numbers.
func rulesOf(owner Tree) []Tree {
	numbers := owner.Keys("rule")
	slices.SortFunc(numbers, func(a, b string) int { return cmp.Compare(leadingNumber(a), leadingNumber(b)) })
	rules := make([]Tree, len(numbers))
	for i, number := range numbers {
		rules[i] = owner.Sub("rule", number)
	}
	return rules
}

// toRouteMap permits everything when no map is named. A rule with a condition that the lab does not model matches nothing.
func toRouteMap(policy Tree, name string) routing.RouteMap {
	if name == "" {
		return routing.RouteMap{{Permit: true}}
	}
	unmodelled := func(key string) bool { return key != "type" && key != "interface" && key != "ip-prefix-list" }
	var out routing.RouteMap
	for _, rule := range rulesOf(policy.Sub("route-map", name)) {
		if rule.Text("match", "type") == "ipv6" || slices.ContainsFunc(rule.Keys("match"), unmodelled) {
			continue
		}
		next := routing.Rule{Permit: rule.Has("action", "permit"), Interface: rule.Text("match", "interface")}
		if list := rule.Text("match", "ip-prefix-list"); list != "" {
			next.List = new(toPrefixList(policy.Sub("prefix-list", list)))
		}
		out = append(out, next)
	}
	return out
}

func toPrefixList(list Tree) routing.RouteMap {
	var out routing.RouteMap
	for _, rule := range rulesOf(list) {
		for _, word := range rule.Keys("match") {
			next := routing.Rule{Permit: rule.Text("action") == "permit"}
			if prefix, err := netip.ParsePrefix(word); err == nil {
				shortest, longest := prefixLengths(prefix, rule.Sub("match", word))
				next.Range = &routing.Range{Prefix: prefix, Shortest: shortest, Longest: longest}
			}
			out = append(out, next)
		}
	}
	return out
}

// vrfs is the applied configuration, with the state of each session in place of the default VRF's neighbours.
// An established session is as 5.16 shows it. What one that is down shows is unverified.
func (s *Server) vrfs() Tree {
	vrfs := s.applied.Sub("vrf").clone()
	delete(vrfs.Sub("default", "router", "bgp"), "neighbor")
	bgp := s.toBGP(s.applied)
	if bgp == nil {
		return vrfs
	}
	stateKey := "state"
	if s.dialect.renamed() {
		stateKey = "session-state"
	}
	neighbors, sessions := object{}, s.hardware.Sessions()
	for name, neighbor := range bgp.Neighbors {
		switch session, established := sessions[name]; {
		case established:
			neighbors[name] = object{
				stateKey: "established", "remote-as": session.RemoteAS, "remote-hostname": session.RemoteHostname, "uptime": session.Uptime.Milliseconds(),
				"address-family": object{"ipv4-unicast": object{"rx-prefix": session.Received, "tx-prefix": session.Sent}},
			}
		case isAddress(name) && !neighbor.Shutdown:
			neighbors[name] = object{stateKey: "active", "remote-as": neighbor.RemoteAS}
		default:
			neighbors[name] = object{stateKey: "idle", "remote-as": neighbor.RemoteAS}
		}
	}
	vrfs.set(neighbors, "default", "router", "bgp", "neighbor")
	return vrfs
}
