package nvue

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/catalog"
)

// dialect is how one family of releases spells the settings.
type dialect struct {
	os       string
	protocol catalog.Protocol
	system   fabric.System
	// toggle is the key that turns a feature on, and switched the words that it takes.
	toggle   string
	switched words
	// fields has the settings that are one key of an interface each.
	fields map[fabric.Key]field
	// ipv4 and ipv6 hold an interface's addresses and gateways, and can be the same place.
	ipv4, ipv6 path
	defaults   fabric.Settings

	dataType string
	dataName *regexp.Regexp

	// speedForces is a release on which a port with a speed does not negotiate.
	speedForces bool
	// pluggable is set where a module is listed under its interface instead of under the platform.
	pluggable bool
	// safeToPoll is a release for which no crash of switchd on reading modules is listed.
	safeToPoll bool
}

// field is a setting's place below its interface, and its spelling there.
type field struct {
	at path
	codec
}

// codec turns a value into the switch's spelling, where nil unsets the key, and back.
type codec interface {
	encode(value string) (any, error)
	decode(value scalar) string
}

var (
	interfaces   = dotted("interface")
	bridgeDomain = dotted("bridge.domain")
	breakout     = dotted("link.breakout")
	roce         = dotted("qos.roce")
	adaptive     = dotted("router.adaptive-routing")

	cumulus514 = cumulus("enable", words{fabric.On: "on", fabric.Off: "off"}, "ip.vrf", "ip", "ip")
	cumulus515 = cumulus("state", words{fabric.On: "enabled", fabric.Off: "disabled"}, "vrf", "ipv4", "ipv6")

	nvos = &dialect{
		os: NVOS, protocol: catalog.InfiniBand, system: nvosSystem,
		fields: map[fabric.Key]field{
			fabric.State:       {dotted("link.state"), choice{}},
			fabric.Description: {dotted("description"), text{}},
			fabric.Speed:       {dotted("link.ib-speed"), generation{}},
			fabric.MTU:         {dotted("link.mtu"), number{}},
			fabric.Width:       {dotted("link.lanes"), widths{}},
			fabric.VLs:         {dotted("link.op-vls"), words{"1": "VL0", "2": "VL0-VL1", "4": "VL0-VL3", "8": "VL0-VL7"}},
		},
		defaults:   fabric.Settings{fabric.State: fabric.Up, fabric.MTU: "4096", fabric.Width: "1x,2x,4x", fabric.VLs: "8"},
		safeToPoll: true,
		dataType:   "ib", dataName: regexp.MustCompile(`^sw[A-Z]?\d+p\d+(s\d+)?$`),
	}

	// ipLists lie below a dialect's ipv4 and ipv6.
	ipLists = map[fabric.Key]string{fabric.Addresses: "address", fabric.Gateways: "gateway"}

	// vlanFields lie below the port's entry for its bridge.
	vlanFields = map[fabric.Key]field{
		fabric.AccessVLAN: {dotted("access"), vlan{}},
		fabric.NativeVLAN: {dotted("untagged"), vlan{}},
		fabric.TrunkVLANs: {dotted("vlan"), vlanSet{}},
	}
)

func cumulus(toggle string, switched words, vrf, ipv4, ipv6 string) *dialect {
	system := cumulusSystem
	// Both came with Cumulus Linux 5.15.
	system.BFDHasService = toggle == "state"
	return &dialect{
		os: Cumulus, protocol: catalog.Ethernet, system: system, toggle: toggle, switched: switched,
		fields: map[fabric.Key]field{
			fabric.State:           {dotted("link.state"), choice{}},
			fabric.Description:     {dotted("description"), text{}},
			fabric.Speed:           {dotted("link.speed"), text{}},
			fabric.MTU:             {dotted("link.mtu"), number{}},
			fabric.Lanes:           {dotted("link.lanes"), number{}},
			fabric.FEC:             {dotted("link.fec"), fec{}},
			fabric.AutoNegotiate:   {dotted("link.auto-negotiate"), switched},
			fabric.VRF:             {dotted(vrf), text{}},
			fabric.AdaptiveRouting: {adaptive.to(toggle), switched},
		},
		ipv4: dotted(ipv4), ipv6: dotted(ipv6),
		defaults: fabric.Settings{
			fabric.State: fabric.Up, fabric.Speed: "auto", fabric.MTU: "9216", fabric.FEC: "auto",
			fabric.AutoNegotiate: fabric.On, fabric.VRF: "default", fabric.AdaptiveRouting: fabric.Off,
		},
		dataType: "swp", dataName: regexp.MustCompile(`^swp\d+(s\d+)?$`),
	}
}

func (d *dialect) ethernet() bool { return d.protocol == catalog.Ethernet }

type text struct{}

func (text) encode(value string) (any, error) { return value, nil }
func (text) decode(value scalar) string       { return string(value) }

type number struct{ text }

func (number) encode(value string) (any, error) {
	n, err := strconv.Atoi(value)
	if err != nil {
		return nil, fmt.Errorf("%q is not a number", value)
	}
	return n, nil
}

// choice is an object with one member, such as {"up":{}}.
type choice struct{ text }

func (choice) encode(value string) (any, error) { return setOf(value), nil }

func setOf(members ...string) document {
	set := document{}
	for _, member := range members {
		set[member] = document{}
	}
	return set
}

// fec has "auto" as the absence of the key.
type fec struct{ text }

func (fec) encode(value string) (any, error) {
	if value == "auto" {
		return nil, nil
	}
	return value, nil
}

// words maps each value to the switch's word for it.
type words map[string]string

func (w words) encode(value string) (any, error) {
	if word, ok := w[value]; ok {
		return word, nil
	}
	return nil, fmt.Errorf("%q is not one of the values that the switch takes", value)
}

func (w words) decode(word scalar) string {
	for value := range w {
		if strings.EqualFold(w[value], string(word)) {
			return value
		}
	}
	return string(word)
}

type generation struct{}

func (generation) encode(value string) (any, error) {
	return value, checkNVOSValue(fabric.Speed, value)
}

func (generation) decode(value scalar) string { return fabric.FormatGenerations(value.items()) }

type widths struct{}

func (widths) encode(value string) (any, error) { return strings.ToUpper(value), nil }

func (widths) decode(value scalar) string {
	return strings.Join(slices.Sorted(slices.Values(value.lower().items())), ",")
}

// vlan is a number or "none". The switch's "auto" is the same as no value.
type vlan struct{}

func (vlan) encode(value string) (any, error) {
	if value == "none" {
		return value, nil
	}
	return number{}.encode(value)
}

func (vlan) decode(value scalar) string {
	if value == "auto" {
		return ""
	}
	return string(value)
}

type vlanSet struct{}

func (vlanSet) encode(value string) (any, error) { return setOf(fabric.Items(value)...), nil }
func (vlanSet) decode(value scalar) string       { return fabric.FormatVLANs(fabric.Numbers(string(value))) }
