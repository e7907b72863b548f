package nvued

import (
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var (
	instanceName = format("instance-name", regexp.MustCompile(`^[a-zA-Z0-9][\w.-]*$`).MatchString)
	// optionalName refers to a route map, a peer group or the like, or is "none".
	optionalName = instanceName.withDefault("none")
	ruleNumber   = format("rule-id", func(word string) bool { n, err := strconv.ParseUint(word, 10, 16); return err == nil && n > 0 })
	neighborID   = format("neighbor-id", func(word string) bool { return isAddress(word) || interfaceName.accept(word) == "" })
	anyValue     = &node{accept: func(any) string { return "" }}
)

func isAddress(word string) bool { _, err := netip.ParseAddr(word); return err == nil }

func isPrefix(word string) bool { _, err := netip.ParsePrefix(word); return err == nil }

func routerID(unset string) *node {
	return format("ipv4", func(word string) bool { return word == unset || isAddress(word) && !strings.Contains(word, ":") }).withDefault(unset)
}

func asNumber(or ...string) *node { return integer(1, math.MaxUint32, or...) }

// unchecked adds keys that NVUE has, and whose values the lab stores without acting on them.
func unchecked(n *node, names string) *node {
	for name := range strings.FieldsSeq(names) {
		n.fields[name] = anyValue
	}
	return n
}

// toggled is a closed object with the dialect's toggle.
func (d *dialect) toggled(onByDefault bool, members fields) *node {
	members[d.toggle] = d.onOff().withDefault(d.word(onByDefault))
	return closed(members)
}

func (d *dialect) routerSchema() *node {
	router := open(fields{
		"adaptive-routing": d.feature(fields{}),
		"policy":           policySchema(),
		"bgp": unchecked(d.toggled(false, fields{
			"autonomous-system": asNumber("none", "leaf", "spine").withDefault("none"),
			"router-id":         routerID("none"),
			"graceful-shutdown": d.onOff(),
			"wait-for-install":  d.onOff(),
		}), "convergence-wait graceful-restart policy-update-timer queue-limit"),
	}, "bfd")
	if d.renamed() {
		interval := integer(10, 4294967).withDefault(300)
		router.fields["bfd"] = unchecked(d.toggled(false, fields{"profile": collection(instanceName, unchecked(closed(fields{
			"detect-multiplier": integer(1, 255).withDefault(3), "min-rx-interval": interval, "min-tx-interval": interval,
		}), "echo-interval echo-mode minimum-ttl passive-mode shutdown"))}), "offload offload-mode")
	}
	return router
}

func policySchema() *node {
	family := words("ipv4", "ipv6")
	prefixRule := closed(fields{
		"action": words("permit", "deny"),
		"match": collection(format("ip-prefix", func(word string) bool { return word == "any" || isPrefix(word) }),
			closed(fields{"min-prefix-len": integer(0, 128), "max-prefix-len": integer(0, 128)})),
	})
	mapRule := unchecked(closed(fields{
		"action": oneOf(anything, "permit", "deny"),
		"match": unchecked(closed(fields{"type": family, "ip-prefix-list": instanceName, "interface": interfaceName}),
			`as-path-list community-list evpn-default-route evpn-route-type evpn-vni ext-community-list ip-nexthop ip-nexthop-len
			ip-nexthop-list ip-nexthop-type ip-prefix-len large-community-list local-preference metric origin peer
			source-protocol source-vrf tag`),
	}), "description set")
	return unchecked(closed(fields{
		"prefix-list": collection(instanceName, closed(fields{"type": family.withDefault("ipv4"), "rule": collection(ruleNumber, prefixRule)})),
		"route-map":   collection(instanceName, closed(fields{"rule": collection(ruleNumber, mapRule)})),
	}), "as-path-list community-list ext-community-list large-community-list")
}

func (d *dialect) vrfSchema() *node {
	neighbor := d.peerSchema()
	neighbor.fields["type"], neighbor.fields["peer-group"] = words("numbered", "unnumbered"), optionalName
	neighbor.fields[d.toggle] = d.onOff().withDefault(d.on)
	bgp := unchecked(d.toggled(false, fields{
		"autonomous-system": asNumber("auto", "leaf", "spine").withDefault("auto"),
		"router-id":         routerID("auto"),
		"neighbor":          collection(neighborID, neighbor),
		"peer-group":        collection(instanceName, d.peerSchema()),
		"address-family":    unchecked(closed(fields{"ipv4-unicast": d.ipv4UnicastSchema()}), "ipv6-unicast l2vpn-evpn"),
		"path-selection": unchecked(closed(fields{
			"multipath": unchecked(closed(fields{"aspath-ignore": d.onOff().withDefault(d.off)}), "bandwidth generate-asset"),
		}), "aspath med routerid-compare"),
	}), "confederation dynamic-neighbor rd route-export route-import route-reflection soo-source timers")
	return open(fields{"router": open(fields{"bgp": bgp})})
}

func (d *dialect) ipv4UnicastSchema() *node {
	prefix := format("ipv4-prefix", func(word string) bool { return isPrefix(word) && !strings.Contains(word, ":") })
	flag, paths := d.onOff().withDefault(d.off), integer(1, 128).withDefault(64)
	return unchecked(d.toggled(true, fields{
		"redistribute": unchecked(closed(fields{
			"connected": unchecked(d.toggled(false, fields{"route-map": optionalName}), "metric"),
		}), "kernel ospf static"),
		"network":         collection(prefix, closed(fields{"route-map": optionalName})),
		"aggregate-route": collection(prefix, closed(fields{"summary-only": flag, "as-set": flag, "route-map": optionalName})),
		"multipaths":      closed(fields{"ebgp": paths, "ibgp": paths, "compare-cluster-length": flag}),
	}), "admin-distance advertise-origin nhg-per-origin rib-filter route-export route-import")
}

// peerSchema is what a neighbour and a peer group have in common.
func (d *dialect) peerSchema() *node {
	bfd := closed(fields{"profile": instanceName})
	if !d.renamed() {
		interval := integer(50, 60000).withDefault(300)
		bfd = d.toggled(false, fields{"detect-multiplier": integer(2, 255).withDefault(3), "min-rx-interval": interval, "min-tx-interval": interval})
	}
	filter := open(fields{"route-map": optionalName, "prefix-list": optionalName})
	ipv4 := open(fields{d.toggle: d.onOff(), "policy": closed(fields{"inbound": filter, "outbound": filter})}, "enable", "state")
	return unchecked(closed(fields{
		"remote-as":      asNumber("auto", "internal", "external"),
		"description":    text(255),
		"shutdown":       d.onOff(),
		"bfd":            bfd,
		"address-family": unchecked(closed(fields{"ipv4-unicast": ipv4}), "ipv6-unicast l2vpn-evpn"),
	}), `capabilities enforce-first-as graceful-restart graceful-shutdown local-as multihop-ttl nexthop-connected-check
		passive-mode password timers ttl-security update-source`)
}
