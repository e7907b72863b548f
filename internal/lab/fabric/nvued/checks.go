package nvued

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
)

const defaultBridge = "br_default"

var reservedVLANsPath = []string{"system", "global", "reserved", "vlan", "internal", "range"}

// check finds what the schema cannot: conflicts between objects, and with the hardware.
// The form of an issue is NVUE's; the reasons are worded here.
func (s *Server) check(old, next Tree) []issue {
	if found := s.checkPorts(old, next); len(found) > 0 || s.dialect.nvos {
		return found
	}
	// A lab file's routing and QoS are not checked, so their faults must not fail every later apply.
	known := s.checkRoutingAndQoS(old)
	return slices.DeleteFunc(s.checkRoutingAndQoS(next), func(found issue) bool {
		return slices.ContainsFunc(known, func(other issue) bool { return other.message == found.message })
	})
}

func (s *Server) checkRoutingAndQoS(config Tree) []issue {
	return slices.Concat(s.checkQoS(config), s.checkBGP(config), checkPolicy(config.Sub("router", "policy")))
}

func (s *Server) checkPorts(old, next Tree) []issue {
	var found []issue
	for _, name := range next.Keys("interface") {
		port := next.Sub("interface", name)
		found = append(found, s.checkLink(name, port)...)
		if !s.dialect.nvos {
			found = slices.Concat(found, s.checkBridging(name, next), s.checkRouting(name, next))
		}
	}
	if !s.dialect.nvos {
		found = append(found, s.checkSwitchWide(next)...)
	}
	if s.options.UnsplitNeedsTwoApplies {
		found = append(found, checkUnsplit(old, next)...)
	}
	if len(found) > 0 {
		return found
	}
	return s.checkHardware(next)
}

func (s *Server) checkLink(name string, port Tree) []issue {
	at := "interface." + name
	if !port.Has("type") {
		return []issue{invalidAt(at+".type", "The type of %s cannot be inferred from its name.", name)}
	}
	for _, setting := range []string{"state", "breakout"} {
		if keys := port.Keys("link", setting); len(keys) > 1 {
			return []issue{invalidAt(at+".link."+setting, "Only one of %s can be set.", strings.Join(keys, ", "))}
		}
	}
	mode := port.choice("link", "breakout")
	_, speed, _ := strings.Cut(mode, "-")
	switch {
	case mode == "":
	case !isFrontPanel(name) || parentOf(name) != "":
		return []issue{invalidAt(at+".link.breakout", "%s cannot be broken out.", name)}
	case s.dialect.nvos && !s.options.SplitReady && !s.options.SplitWithoutProfile:
		return []issue{invalidAt(at+".link.breakout", "Breakout needs a system profile with breakout-mode enabled.")}
	case s.dialect.nvos && !slices.Contains(s.hardware.Model().Generations, switching.Generation(speed)):
		return []issue{invalidAt(at+".link.breakout", "%s does not support breakout %s.", name, mode)}
	case isGone(port):
		extra := port.clone()
		for _, allowed := range [][]string{{"type"}, {"description"}, {"link", "breakout"}, {"link", "state"}} {
			extra.omit(allowed)
		}
		if len(extra) > 1 || len(extra.Sub("link")) > 0 {
			return []issue{invalidAt(at, "%s has breakout %s, and cannot have settings of its own.", name, mode)}
		}
	}
	return nil
}

func (s *Server) checkBridging(name string, config Tree) []issue {
	port := config.Sub("interface", name)
	domains := port.Keys("bridge", "domain")
	if len(domains) == 0 {
		return nil
	}
	at := "interface." + name + ".bridge.domain." + domains[0]
	member, bridge := port.Sub("bridge", "domain", domains[0]), config.Sub("bridge", "domain", domains[0])
	switch {
	case len(domains) > 1:
		return []issue{invalidAt(at, "%s can be in only one bridge.", name)}
	case bridge == nil && domains[0] != defaultBridge:
		return []issue{invalidAt(at, "Bridge %s does not exist.", domains[0])}
	case len(s.addresses(port)) > 0:
		return []issue{invalidAt(at, "%s is a member of bridge %s, and cannot have an IP address.", name, domains[0])}
	case member.number("access") != 0 && (member.Has("vlan") || member.number("untagged") != 0):
		return []issue{invalidAt(at+".access", "%s cannot be both an access port and a trunk.", name)}
	}
	var found []issue
	require := func(setting string, id int) {
		if id != 0 && id != untaggedOf(bridge) && !bridge.Has("vlan", strconv.Itoa(id)) {
			found = append(found, invalidAt(at+"."+setting, "VLAN %d is not a VLAN of bridge %s.", id, domains[0]))
		}
	}
	require("access", member.number("access"))
	require("untagged", member.number("untagged"))
	for _, id := range vlanIDs(member) {
		require("vlan", id)
	}
	return found
}

func (s *Server) checkRouting(name string, config Tree) []issue {
	port, at := config.Sub("interface", name), "interface."+name+"."
	vrf := cmp.Or(port.Text(s.dialect.vrf...), "default")
	if vrf != "default" && vrf != "mgmt" && !config.Has("vrf", vrf) {
		return []issue{invalidAt(at+strings.Join(s.dialect.vrf, "."), "VRF %s does not exist.", vrf)}
	}
	if !s.routesAdaptively(port) {
		return nil
	}
	limit := ""
	switch speed := port.Text("link", "speed"); {
	case !s.canRouteAdaptively():
		limit = "on " + s.hardware.Model().ASIC
	case typeOf(name) != "swp" || inBond(name, config):
		limit = "on bonds, bond members, SVIs or subinterfaces"
	case port.Has("bridge"):
		limit = "on a member of a bridge"
	case vrf != "default":
		limit = "outside the default VRF"
	case !slices.Contains([]string{"", "auto", "200G", "400G"}, speed):
		limit = "at speed " + speed
	default:
		return nil
	}
	return []issue{invalidAt(at+"router.adaptive-routing."+s.dialect.toggle, "Adaptive routing is not supported %s.", limit)}
}

// strandsGateway reports a change that takes away the address by which a port reaches its gateway, and leaves the gateway.
// NVUE passes it, and ifreload then fails.
func (s *Server) strandsGateway(old, next Tree) bool {
	reaches := func(port Tree, gateway netip.Addr) bool {
		return slices.ContainsFunc(s.addresses(port), func(address string) bool {
			prefix, _ := netip.ParsePrefix(address)
			return prefix.Contains(gateway)
		})
	}
	for _, name := range next.Keys("interface") {
		port := next.Sub("interface", name)
		for _, addresses := range s.dialect.addresses {
			for _, text := range port.Keys(addresses[0], "gateway") {
				if gateway, _ := netip.ParseAddr(text); reaches(old.Sub("interface", name), gateway) && !reaches(port, gateway) {
					return true
				}
			}
		}
	}
	return false
}

func (s *Server) routesAdaptively(owner Tree) bool {
	return owner.Text("router", "adaptive-routing", s.dialect.toggle) == s.dialect.on
}

func (s *Server) canRouteAdaptively() bool { return s.hardware.Model().ASIC == "Spectrum-4" }

func inBond(name string, config Tree) bool {
	return slices.ContainsFunc(config.Keys("interface"), func(bond string) bool {
		return config.Has("interface", bond, "bond", "member", name)
	})
}

func (s *Server) checkSwitchWide(config Tree) []issue {
	var found []issue
	if s.routesAdaptively(config) && !s.canRouteAdaptively() {
		found = append(found, invalidAt("router.adaptive-routing."+s.dialect.toggle,
			"Adaptive routing is not supported on %s.", s.hardware.Model().ASIC))
	}
	reserved := cmp.Or(config.Text(reservedVLANsPath...), "3725-3999")
	first, last, _ := strings.Cut(reserved, "-")
	for _, domain := range config.Keys("bridge", "domain") {
		ids := vlanIDs(config.Sub("bridge", "domain", domain))
		if i := slices.IndexFunc(ids, func(id int) bool { return id >= leadingNumber(first) && id <= leadingNumber(last) }); i >= 0 {
			found = append(found, invalidAt("bridge.domain."+domain+".vlan", "VLAN %d is in the reserved range %s.", ids[i], reserved))
		}
	}
	return found
}

func checkUnsplit(old, next Tree) []issue {
	var found []issue
	for _, name := range changedPorts(old, next, "link", "breakout") {
		if slices.ContainsFunc(old.Keys("interface"), func(sub string) bool { return parentOf(sub) == name }) {
			found = append(found, invalidAt("interface."+name+".link.breakout",
				"Unset the sub-ports of %s and apply before changing its breakout.", name))
		}
	}
	return found
}

func (s *Server) checkHardware(config Tree) []issue {
	refused, ok := errors.AsType[*switching.RefusedError](s.hardware.Check(s.toHardware(config)))
	if !ok {
		return nil
	}
	setting := map[string]string{"port": "", "vlan": ".bridge", "width": ".link.lanes", "vls": ".link.op-vls"}
	if s.dialect.nvos {
		setting["speed"] = ".link.ib-speed"
	}
	suffix, ok := setting[refused.Setting]
	if !ok {
		suffix = ".link." + refused.Setting
	}
	return []issue{invalidAt("interface."+refused.Port+suffix, "%s.", refused)}
}
