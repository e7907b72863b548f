package nvued

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
)

var (
	globalBGPPath  = []string{"router", "bgp"}
	defaultBGPPath = []string{"vrf", "default", "router", "bgp"}
)

// isOn reads the toggle of a feature that is off by default.
func (s *Server) isOn(feature Tree) bool { return feature.Text(s.dialect.toggle) == s.dialect.on }

// given is a setting's value, and "" for the words that stand for no value.
func given(owner Tree, keys ...string) string {
	if word := owner.Text(keys...); word != "none" && word != "auto" {
		return word
	}
	return ""
}

// bgpSetting is the default VRF's ASN or router id, or else the global one.
func bgpSetting(config Tree, key string) string {
	return cmp.Or(given(config.Sub(defaultBGPPath...), key), given(config.Sub(globalBGPPath...), key))
}

// peerSetting is a neighbour's own value, or else that of its peer group.
func peerSetting(bgp Tree, neighbor string, keys ...string) string {
	own := bgp.Sub("neighbor", neighbor)
	return cmp.Or(given(own, keys...), given(bgp.Sub("peer-group", own.Text("peer-group")), keys...))
}

// checkBGP words a missing router id as NVUE does. That NVUE refuses each name that leads nowhere is unverified.
func (s *Server) checkBGP(config Tree) []issue {
	if !s.isOn(config.Sub(globalBGPPath...)) {
		return nil
	}
	var found []issue
	vrfs := slices.DeleteFunc(config.Keys("vrf"), func(vrf string) bool { return !s.isOn(config.Sub("vrf", vrf, "router", "bgp")) })
	for _, key := range []string{"router-id", "autonomous-system"} {
		lacks := func(vrf string) bool { return given(config, "vrf", vrf, "router", "bgp", key) == "" }
		if given(config, "router", "bgp", key) == "" && (len(vrfs) == 0 || slices.ContainsFunc(vrfs, lacks)) {
			found = append(found, invalidAt("router.bgp."+s.dialect.toggle, "BGP requires %s to be set globally or in the VRF.\n", key))
		}
	}
	for _, vrf := range vrfs {
		found = append(found, checkBGPInstance(config, "vrf", vrf, "router", "bgp")...)
	}
	return found
}

func checkBGPInstance(config Tree, path ...string) []issue {
	bgp, at := config.Sub(path...), strings.Join(path, ".")+"."
	var found []issue
	require := func(targets Tree, keys ...string) {
		if name := given(bgp, keys...); name != "" && !targets.Has(name) {
			found = append(found, invalidAt(at+strings.Join(keys, "."), "%s %s does not exist.", keys[len(keys)-1], name))
		}
	}
	policy := config.Sub("router", "policy")
	require(policy.Sub("route-map"), "address-family", "ipv4-unicast", "redistribute", "connected", "route-map")
	for _, kind := range []string{"peer-group", "neighbor"} {
		for _, name := range bgp.Keys(kind) {
			require(config.Sub("router", "bfd", "profile"), kind, name, "bfd", "profile")
			require(bgp.Sub("peer-group"), kind, name, "peer-group")
			for _, direction := range []string{"inbound", "outbound"} {
				for _, filter := range []string{"route-map", "prefix-list"} {
					require(policy.Sub(filter), kind, name, "address-family", "ipv4-unicast", "policy", direction, filter)
				}
			}
		}
	}
	for _, name := range bgp.Keys("neighbor") {
		if peerSetting(bgp, name, "remote-as") == "" {
			found = append(found, invalidAt(at+"neighbor."+name+".remote-as", "Neighbor %s needs a remote-as, of its own or from its peer group.", name))
		}
		if kind := bgp.Text("neighbor", name, "type"); kind != "" && isAddress(name) != (kind == "numbered") {
			found = append(found, invalidAt(at+"neighbor."+name+".type", "Neighbor %s cannot be %s.", name, kind))
		}
	}
	return found
}

func checkPolicy(policy Tree) []issue {
	var found []issue
	for _, name := range policy.Keys("prefix-list") {
		list := policy.Sub("prefix-list", name)
		for _, number := range list.Keys("rule") {
			if reason := prefixRuleFault(list.Sub("rule", number), cmp.Or(list.Text("type"), "ipv4")); reason != "" {
				found = append(found, invalidAt("router.policy.prefix-list."+name+".rule."+number, "%s", reason))
			}
		}
	}
	for _, name := range policy.Keys("route-map") {
		for _, number := range policy.Keys("route-map", name, "rule") {
			rule, at := policy.Sub("route-map", name, "rule", number), "router.policy.route-map."+name+".rule."+number
			switch list := rule.Text("match", "ip-prefix-list"); {
			case len(rule.Keys("action")) != 1:
				found = append(found, invalidAt(at+".action", "A rule needs one action."))
			case list == "":
			case !policy.Has("prefix-list", list):
				found = append(found, invalidAt(at+".match.ip-prefix-list", "prefix-list %s does not exist.", list))
			case rule.Text("match", "type") != cmp.Or(policy.Text("prefix-list", list, "type"), "ipv4"):
				found = append(found, invalidAt(at+".match.type", "The match needs the type of prefix-list %s.", list))
			}
		}
	}
	return found
}

func prefixRuleFault(rule Tree, family string) string {
	if !rule.Has("action") || len(rule.Keys("match")) == 0 {
		return "A rule needs an action and a match."
	}
	for _, word := range rule.Keys("match") {
		prefix, err := netip.ParsePrefix(word)
		if err != nil {
			continue // the word is "any"
		}
		if prefix.Addr().Is4() != (family == "ipv4") {
			return word + " is not an " + family + " prefix."
		}
		if shortest, longest := prefixLengths(prefix, rule.Sub("match", word)); shortest < prefix.Bits() || longest < shortest || longest > prefix.Addr().BitLen() {
			return "The prefix lengths do not fit " + word + "."
		}
	}
	return ""
}

// prefixLengths reads a match as FRR reads ge and le: with neither, only the prefix itself matches.
func prefixLengths(prefix netip.Prefix, match Tree) (shortest, longest int) {
	shortest, longest = prefix.Bits(), prefix.Bits()
	if match.Has("min-prefix-len") {
		shortest, longest = match.number("min-prefix-len"), prefix.Addr().BitLen()
	}
	return shortest, cmp.Or(match.number("max-prefix-len"), longest)
}

// restartsFRR follows NVIDIA's guide for BGP's toggle and the ASN. That BFD's toggle does so too is unverified.
func (s *Server) restartsFRR(old, next Tree) bool {
	toggled := func(daemon string) bool {
		return s.isOn(old.Sub("router", daemon)) != s.isOn(next.Sub("router", daemon))
	}
	renumbered := bgpSetting(old, "autonomous-system") != bgpSetting(next, "autonomous-system")
	return toggled("bgp") || toggled("bfd") || renumbered && s.isOn(next.Sub(globalBGPPath...))
}
