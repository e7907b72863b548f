package fabric

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// BGP stands where a port's name would, for the BGP settings of the default VRF.
const BGP = "BGP"

// The BGP settings that a switch has once.
const (
	ASN      Key = "asn"
	RouterID Key = "router_id"
	MaxPaths Key = "max_paths"
	// IgnoreASPath is On where paths through different ASNs share the load.
	IgnoreASPath Key = "aspath_ignore"

	// BGPService and BFDService are On where FRR runs that daemon. No attribute sets these five: the planner does.
	BGPService Key = "bgp"
	BFDService Key = "bfd service"
	// IPv4Unicast is Disabled where someone has turned off the default VRF's BGP, or this address family.
	IPv4Unicast Key = "ipv4 unicast"
	// Redistribution is the route map that picks the connected subnets to announce, or Unfiltered.
	Redistribution Key = "route map of connected subnets"
	// StrayRules names what someone has added to the provider's route map and prefix list.
	StrayRules Key = "additions to " + OwnRouteMap
)

// Kind is a BGP setting that a switch has for each address, prefix or neighbour. Each one has its own Key, and so its own owner.
type Kind string

// The kinds, with their values.
const (
	// Loopback is Present for an address that lo has as a /32.
	Loopback Kind = "loopback"
	// Redistribute is Announced for a range that OwnRouteMap lets through.
	Redistribute Kind = "redistribute"
	// Aggregate is SummaryOnly, or WithSpecifics.
	Aggregate Kind = "aggregate"
	// Peer is the neighbour's ASN, or External.
	Peer            Kind = "neighbor"
	PeerDescription Kind = "neighbor description"
	// PeerBFD is as BFDTimers prints it.
	PeerBFD Kind = "neighbor bfd"
	// PeerState, PeerShutdown and PeerIPv4 have a value only where someone has stopped the neighbour in that way.
	PeerState    Kind = "neighbor state"
	PeerShutdown Kind = "neighbor shutdown"
	PeerIPv4     Kind = "neighbor ipv4 unicast"
	// PeerPort is Up in an Edit that adds a neighbour's dormant port to the configuration.
	PeerPort Kind = "neighbor port"
)

// Values of the BGP settings.
const (
	Present       = "on lo"
	Announced     = "announced"
	SummaryOnly   = "summary-only"
	WithSpecifics = "with its specific routes"
	External      = "external"
	Unfiltered    = "none (all are announced)"
	// OwnRouteMap names the provider's route map, and its prefix list.
	OwnRouteMap = "CONNECTX_CONNECTED"
)

// MaxASN is the last one that is not reserved.
const MaxASN = 4294967294

// Of gives the key for one item, as in "aggregate 172.16.0.0/24" or "neighbor swp1 bfd".
func (k Kind) Of(item string) Key {
	noun, detail, _ := strings.Cut(string(k), " ")
	return Key(strings.TrimSpace(noun + " " + item + " " + detail))
}

// Item undoes Kind.Of. Both results are empty for any other key.
func (k Key) Item() (Kind, string) {
	noun, rest, _ := strings.Cut(string(k), " ")
	item, detail, _ := strings.Cut(rest, " ")
	if item == "" || !slices.Contains([]Kind{Loopback, Redistribute, Aggregate, Peer}, Kind(noun)) {
		return "", ""
	}
	return Kind(strings.TrimSpace(noun + " " + detail)), item
}

// Items lists, in order, the items of a kind that have a value.
func (s Settings) Items(kind Kind) (items []string) {
	for _, key := range s.Keys() {
		if is, item := key.Item(); is == kind && s[key] != "" {
			items = append(items, item)
		}
	}
	return items
}

// Routing is a switch's BGP, and what else a change to it must respect.
type Routing struct {
	// Port has the settings. Its Foreign names all else that needs BGP to run, such as a peer group, another VRF or EVPN.
	Port

	// PeerExtras names each neighbour's settings that the provider does not manage.
	PeerExtras map[string][]string
	// Inherited lists the keys whose value comes from a peer group.
	Inherited []Key
	// Networks are the prefixes that network statements announce.
	Networks []string
	// LoopbacksInUse are those that something else sends from, such as a VXLAN tunnel.
	LoopbacksInUse []string
	// SharesBFD is set where BFD has settings that are not the provider's.
	SharesBFD bool
	// Protocols names what else FRR runs, such as "ospf" or "static".
	Protocols []string
}

// BFDTimers say how soon BFD declares a neighbour dead.
type BFDTimers struct{ Multiplier, IntervalMS int64 }

// DefaultBFD is what NVIDIA's reference fabrics use, and the switch's default.
var DefaultBFD = BFDTimers{Multiplier: 3, IntervalMS: 300}

const bfdFormat = "%d x %d ms"

func (t BFDTimers) String() string { return fmt.Sprintf(bfdFormat, t.Multiplier, t.IntervalMS) }

// ParseBFD reads a value of PeerBFD. It is false for one whose two directions differ.
func ParseBFD(value string) (t BFDTimers, ok bool) {
	_, err := fmt.Sscanf(value, bfdFormat, &t.Multiplier, &t.IntervalMS)
	return t, err == nil && t.String() == value
}

// ParseRouterAddress reads a loopback address or a router id. It may end in /32.
func ParseRouterAddress(text string) (string, error) {
	address, err := netip.ParseAddr(strings.TrimSuffix(text, "/32"))
	if err != nil || !address.Is4() || !address.IsGlobalUnicast() {
		return "", fmt.Errorf(`%q is not one IPv4 unicast address, such as "10.255.0.11"`, text)
	}
	return address.String(), nil
}

// ParseRange reads a prefix to announce.
func ParseRange(text string) (string, error) {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil || !prefix.Addr().Is4():
		return "", fmt.Errorf(`%q is not an IPv4 prefix such as "172.16.0.0/12"; the provider sets up BGP for IPv4 only`, text)
	case prefix != prefix.Masked():
		return "", fmt.Errorf("%q has host bits set; write %q", text, prefix.Masked())
	}
	return prefix.String(), nil
}

// CheckPeer wants a neighbour's name in its one spelling, so that two keys of a map cannot mean the same neighbour.
func CheckPeer(text string) error {
	name, err := ParsePort(text)
	if err != nil {
		name, err = ParseRouterAddress(text)
	}
	switch {
	case err != nil:
		return fmt.Errorf(`%q is neither one port, such as "swp33s0", nor an IPv4 unicast address, such as "10.254.0.1"`, text)
	case name != text:
		return fmt.Errorf("write the neighbour %q as %q", text, name)
	}
	return nil
}

// IsNumbered tells a neighbour at an address from one on a port.
func IsNumbered(peer string) bool {
	_, err := netip.ParseAddr(peer)
	return err == nil
}

// PortOfPeer is the port that leads to a neighbour, and empty for an address in no port's subnet.
func (c *Config) PortOfPeer(peer string) string {
	address, err := netip.ParseAddr(peer)
	if err != nil {
		return peer
	}
	for name, port := range c.Ports {
		if port.Role == Data && anyPrefix(port.Settings[Addresses], func(subnet netip.Prefix) bool { return subnet.Contains(address) }) {
			return name
		}
	}
	return ""
}

// Established is the state of a session that carries routes.
const Established = "established"

// Session is one live BGP session. What the switch does not tell is empty or zero.
type Session struct {
	// State is in lower case: "idle", "connect", "active", "established" and so on.
	State                          string
	RemoteAS                       int64
	RemoteHostname, LastReset      string
	PrefixesReceived, PrefixesSent int
}

// ParseASN is zero for a word such as External.
func ParseASN(text string) int64 {
	asn, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0
	}
	return int64(asn)
}
