package nvued

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// dialect is the vocabulary of one operating system and release.
type dialect struct {
	nvos         bool
	major, minor int

	// A feature is turned on by setting the key named toggle to the word on.
	toggle, on, off string
	vrf             []string
	addresses       [][]string
	schema          *node
}

var releaseNumber = regexp.MustCompile(`^(\d+)\.(\d+)`)

func newDialect(nvos bool, version string) (*dialect, bool) {
	match := releaseNumber.FindStringSubmatch(version)
	if match == nil {
		return nil, false
	}
	d := &dialect{nvos: nvos, toggle: "enable", on: "on", off: "off",
		vrf: []string{"ip", "vrf"}, addresses: [][]string{{"ip", "address"}}}
	d.major, _ = strconv.Atoi(match[1])
	d.minor, _ = strconv.Atoi(match[2])
	if d.renamed() {
		d.toggle, d.on, d.off = "state", "enabled", "disabled"
		d.vrf, d.addresses = []string{"vrf"}, [][]string{{"ipv4", "address"}, {"ipv6", "address"}}
	}
	if nvos {
		d.schema = d.nvosSchema()
	} else {
		d.schema = d.cumulusSchema()
	}
	return d, true
}

func (d *dialect) from(major, minor int) bool {
	return d.major > major || d.major == major && d.minor >= minor
}

// renamed reports whether the release says enabled and disabled for on and off.
func (d *dialect) renamed() bool {
	if d.nvos {
		return d.from(25, 3)
	}
	return d.from(5, 15)
}

func (d *dialect) word(on bool) string {
	if on {
		return d.on
	}
	return d.off
}

func (d *dialect) onOff() *node { return words(d.on, d.off) }

// feature is an open object with the dialect's own toggle and not the other's.
func (d *dialect) feature(members fields) *node {
	members[d.toggle] = d.onOff().withDefault(d.off)
	return open(members, "enable", "state")
}

var (
	nothing       = closed(nil)
	linkState     = oneOf(nothing, "up", "down").withDefault(object{"up": object{}})
	interfaceName = format("interface-name", regexp.MustCompile(`^[a-zA-Z][\w.-]{0,14}$`).MatchString)
)

func prefixes(name string, valid func(netip.Addr) bool) *node {
	return collection(format(name, func(word string) bool {
		prefix, err := netip.ParsePrefix(word)
		return word == "dhcp" || err == nil && valid(prefix.Addr())
	}), nothing)
}

// storedAsGiven adds keys whose contents the lab neither checks nor acts on.
func storedAsGiven(n *node, names string) *node {
	for name := range strings.FieldsSeq(names) {
		n.fields[name] = anything
	}
	return n
}

var anything = open(nil)

func (d *dialect) cumulusSchema() *node {
	service := open(nil)
	system := open(fields{"api": d.apiSchema()}, "lldp")
	if d.renamed() {
		service.foreign, system.foreign = []string{"lldp"}, nil
	}
	return storedAsGiven(closed(fields{
		"interface": rangeCollection(interfaceName, d.cumulusInterface()),
		"bridge": closed(fields{"domain": collection(interfaceName, open(fields{
			"untagged": integer(1, 4094, "none").withDefault(1),
			"vlan":     rangeCollection(format("vid", isVLAN), nil),
		}))}),
		"qos":     d.qosSchema(),
		"router":  d.routerSchema(),
		"vrf":     collection(interfaceName, d.vrfSchema()),
		"service": service,
		"system":  system,
	}), "header acl evpn maintenance mlag nve platform")
}

func (d *dialect) apiSchema() *node {
	port := 8765
	if d.nvos {
		port = 443
	}
	return open(fields{
		"certificate":       text(64).withDefault("self-signed"),
		"listening-address": anything,
		"port":              integer(1, 65535).withDefault(port),
		"state":             words("enabled", "disabled").withDefault("enabled"),
		"token-expiration":  integer(0, 10080).withDefault(defaultTokenMinutes),
	})
}

func (d *dialect) cumulusInterface() *node {
	link := storedAsGiven(closed(fields{
		"state":          linkState,
		"speed":          words("auto", "10M", "100M", "1G", "10G", "25G", "40G", "50G", "100G", "200G", "400G", "800G").withDefault("auto"),
		"mtu":            integer(552, 9216).withDefault(9216),
		"fec":            words("auto", "baser", "off", "rs", "driver-auto").withDefault("auto"),
		"auto-negotiate": d.onOff().withDefault(d.on),
		"fast-linkup":    d.onOff(),
		"duplex":         words("half", "full").withDefault("full"),
		"lanes":          enum(1, 2, 4, 8),
		"mac-address":    format("mac", func(word string) bool { _, err := net.ParseMAC(word); return err == nil }),
		"breakout":       oneOf(closed(fields{"lanes-per-port": words("1", "2", "4", "8")}), "1x", "2x", "4x", "8x", "disabled", "loopback"),
	}), "flap-protection")
	member := closed(fields{
		"learning": d.onOff().withDefault(d.on),
		"access":   integer(1, 4094, "auto").withDefault("auto"),
		"untagged": integer(1, 4094, "none", "auto").withDefault("auto"),
		"vlan":     rangeCollection(format("vid", func(word string) bool { return word == "all" || isVLAN(word) }), nil),
		"stp":      open(fields{"admin-edge": d.onOff(), "bpdu-guard": d.onOff()}),
	})
	port := storedAsGiven(closed(fields{
		"type":        words("swp", "eth", "loopback", "bond", "svi", "sub", "peerlink", "tunnel", "bridge", "vrf"),
		"description": text(255),
		"link":        link,
		"bridge":      closed(fields{"domain": collection(interfaceName, member)}),
		"router":      open(fields{"adaptive-routing": d.feature(fields{"link-utilization-threshold": integer(1, 100)})}),
		"vlan":        integer(1, 4094),
		"qos":         interfaceQoS,

		"base-interface": interfaceName,
	}), "acl bond dot1x evpn lldp neighbor port-security ptp sflow storm-control synce telemetry tunnel")
	vrf := text(15).withDefault("default")
	if d.renamed() {
		port.fields["vrf"] = vrf
		port.fields["ipv4"] = open(fields{"address": prefixes("ipv4-prefix", netip.Addr.Is4)})
		port.fields["ipv6"] = open(fields{"address": prefixes("ipv6-prefix", netip.Addr.Is6)})
		return port
	}
	port.fields["ip"] = open(fields{
		"vrf":     vrf,
		"address": prefixes("ip-prefix", netip.Addr.IsValid),
		"ipv4":    open(fields{"forward": d.onOff().withDefault(d.on)}),
		"ipv6":    open(fields{"enable": d.onOff().withDefault(d.on), "forward": d.onOff().withDefault(d.on)}),
	})
	return port
}

func (d *dialect) nvosSchema() *node {
	port := storedAsGiven(closed(fields{
		"type":        words("ib", "eth", "loopback", "ipoib", "fnm"),
		"description": text(255),
		"link": closed(fields{
			"state":           linkState,
			"ib-speed":        words("sdr", "qdr", "fdr", "edr", "hdr", "ndr", "xdr"),
			"mtu":             enum(256, 512, 1024, 2048, 4096).withDefault(4096),
			"lanes":           words("1X", "1X,2X", "1X,4X", "1X,2X,4X").withDefault("1X,2X,4X"),
			"op-vls":          words("VL0", "VL0-VL1", "VL0-VL3", "VL0-VL7").withDefault("VL0-VL7"),
			"breakout":        words("2x-hdr", "2x-ndr", "2x-xdr"),
			"connection-mode": words("ndr", "xdr"),
			"auto-negotiate":  d.onOff(),
		}),
	}), "acl ip ipv4 ipv6")
	return storedAsGiven(closed(fields{
		"interface": rangeCollection(interfaceName, port),
		"system":    open(fields{"api": d.apiSchema()}, "profile"),
	}), "header acl ib platform vrf")
}

var interfaceTypes = []struct {
	name *regexp.Regexp
	kind string
}{
	{regexp.MustCompile(`\.\d+$`), "sub"},
	{regexp.MustCompile(`^swp\d`), "swp"},
	{regexp.MustCompile(`^sw[A-Z]?\d+p\d`), "ib"},
	{regexp.MustCompile(`^eth\d`), "eth"},
	{regexp.MustCompile(`^lo$`), "loopback"},
	{regexp.MustCompile(`^vlan\d`), "svi"},
	{regexp.MustCompile(`^bond`), "bond"},
	{regexp.MustCompile(`^peerlink$`), "peerlink"},
	{regexp.MustCompile(`^ib\d`), "ipoib"},
	{regexp.MustCompile(`^fnm\d`), "fnm"},
}

// typeOf is the type that NVUE infers from an interface's name, or "".
func typeOf(name string) string {
	for _, candidate := range interfaceTypes {
		if candidate.name.MatchString(name) {
			return candidate.kind
		}
	}
	return ""
}
