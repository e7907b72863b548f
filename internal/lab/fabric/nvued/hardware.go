package nvued

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
)

var subPortName = regexp.MustCompile(`^(swp\d+|sw[A-Z]?\d+p\d)s\d+$`)

// parentOf names the port that a sub-port is part of, and is "" for any other name.
func parentOf(name string) string {
	if match := subPortName.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

func isFrontPanel(name string) bool { return typeOf(name) == "swp" || typeOf(name) == "ib" }

// leadingNumber reads "4x", "400G" or "2x-ndr", and is 0 for "auto".
func leadingNumber(word string) int {
	n, _ := strconv.Atoi(word[:len(word)-len(strings.TrimLeft(word, "0123456789"))])
	return n
}

// program gives the hardware a configuration that check has passed.
func (s *Server) program(config Tree) {
	if err := s.hardware.Apply(s.toHardware(config)); err != nil {
		s.hardware.Logf("could not run its configuration: %v", err)
	}
}

func (s *Server) toHardware(config Tree) switching.Config {
	out := switching.Config{
		Splits: map[string]switching.Split{}, Ports: map[string]switching.Port{}, Virtual: map[string][]netip.Prefix{}, BGP: s.toBGP(config),
	}
	for _, name := range config.Keys("interface") {
		port := config.Sub("interface", name)
		for _, member := range port.Keys("bond", "member") {
			if !config.Has("interface", member) && isFrontPanel(member) {
				out.Ports[member] = switching.Port{}
			}
		}
		if !isFrontPanel(name) {
			if cmp.Or(port.Text(s.dialect.vrf...), "default") == "default" && !port.Has("link", "state", "down") {
				out.Virtual[name] = s.staticAddresses(port)
			}
			continue
		}
		if mode := port.choice("link", "breakout"); mode != "" {
			out.Splits[name] = switching.Split{
				Ways: max(leadingNumber(mode), 1), Disabled: mode == "disabled",
				LanesPerPort: s.lanesPerPort(port, mode),
			}
		}
		switch {
		case isGone(port):
		case s.dialect.nvos:
			out.Ports[name] = infiniBandPort(port)
		default:
			out.Ports[name] = s.ethernetPort(port, config)
		}
	}
	if s.dialect.nvos {
		s.limitSubPorts(config, out)
	}
	return out
}

func (s *Server) lanesPerPort(port Tree, mode string) int {
	lanes := leadingNumber(port.Text("link", "breakout", mode, "lanes-per-port"))
	if lanes == 0 && mode == "4x" && !s.dialect.from(5, 9) {
		return 1
	}
	return lanes
}

// isGone reports whether a port is split or disabled, and so has no link of its own.
func isGone(port Tree) bool {
	mode := port.choice("link", "breakout")
	return mode == "disabled" || leadingNumber(mode) > 1
}

// limitSubPorts gives the sub-ports of an NVOS split the speed that its mode names, unless they have their own.
func (s *Server) limitSubPorts(config Tree, out switching.Config) {
	for name, split := range out.Splits {
		_, speed, _ := strings.Cut(config.Text("interface", name, "link", "breakout"), "-")
		generations := s.hardware.Model().Generations
		upTo := generations[:slices.Index(generations, switching.Generation(speed))+1]
		for _, sub := range s.hardware.SubPorts(name, split.Ways) {
			if port := out.Ports[sub]; len(port.Generations) == 0 {
				port.Generations = upTo
				out.Ports[sub] = port
			}
		}
	}
}

func commonPort(port Tree) switching.Port {
	return switching.Port{
		Down: port.Has("link", "state", "down"), Description: port.Text("description"), MTU: port.number("link", "mtu"),
	}
}

var virtualLanes = map[string]int{"VL0": 1, "VL0-VL1": 2, "VL0-VL3": 4, "VL0-VL7": 8}

func infiniBandPort(port Tree) switching.Port {
	out := commonPort(port)
	out.VLs = virtualLanes[port.Text("link", "op-vls")]
	if speed := port.Text("link", "ib-speed"); speed != "" {
		out.Generations = []switching.Generation{switching.Generation(speed)}
	}
	if lanes := port.Text("link", "lanes"); lanes != "" {
		for width := range strings.SplitSeq(lanes, ",") {
			out.Widths = append(out.Widths, leadingNumber(width))
		}
	}
	return out
}

func (s *Server) ethernetPort(port, config Tree) switching.Port {
	out := commonPort(port)
	speed := port.Text("link", "speed")
	if out.Gbps = float64(leadingNumber(speed)); strings.HasSuffix(speed, "M") {
		out.Gbps /= 1000
	}
	out.Lanes = port.number("link", "lanes")
	// Before 5.14, setting a speed forces it, whatever auto-negotiate says.
	out.Forced = port.Text("link", "auto-negotiate") == s.dialect.off || out.Gbps > 0 && !s.dialect.from(5, 14)
	if fec := port.Text("link", "fec"); !strings.HasSuffix(fec, "auto") {
		out.FEC = switching.FEC(fec)
	}
	out.Addresses = s.staticAddresses(port)
	if vrf := port.Text(s.dialect.vrf...); vrf != "default" {
		out.VRF = vrf
	}
	if domain := port.choice("bridge", "domain"); domain != "" {
		out.AccessVLAN, out.VLANs, out.NativeVLAN = vlansOf(port.Sub("bridge", "domain", domain), config.Sub("bridge", "domain", domain))
	}
	return out
}

func (s *Server) addresses(port Tree) []string {
	var all []string
	for _, path := range s.dialect.addresses {
		all = append(all, port.Keys(path...)...)
	}
	return all
}

func (s *Server) staticAddresses(port Tree) []netip.Prefix {
	var all []netip.Prefix
	for _, address := range s.addresses(port) {
		if prefix, err := netip.ParsePrefix(address); err == nil {
			all = append(all, prefix)
		}
	}
	return all
}

// vlansOf resolves what a member of a bridge carries.
func vlansOf(member, bridge Tree) (access int, tagged []int, native int) {
	if access = member.number("access"); access != 0 {
		return access, nil, 0
	}
	if tagged = vlanIDs(member); len(tagged) == 0 || member.Has("vlan", "all") {
		tagged = vlanIDs(bridge)
	}
	if member.Text("untagged") != "none" {
		native = cmp.Or(member.number("untagged"), untaggedOf(bridge))
	}
	return 0, tagged, native
}

func untaggedOf(bridge Tree) int {
	if !bridge.Has("untagged") {
		return 1
	}
	return bridge.number("untagged")
}

func vlanIDs(owner Tree) []int {
	var ids []int
	for key := range owner.Sub("vlan") {
		if id := leadingNumber(key); id != 0 {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
