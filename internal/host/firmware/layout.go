package firmware

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The parameters of a layout, besides LinkType.
const (
	NumPFs    = "NUM_OF_PF"
	numPlanes = "NUM_OF_PLANES"
	laneSplit = "MODULE_SPLIT"
	// planeResources is part only of a multiplane layout.
	planeResources = "LAG_RESOURCE_ALLOCATION"
)

const (
	moduleLanes = 16
	unusedLane  = 0xFF
)

// Layout is one way to divide a card's cage into ports, each with a PCI function. A name stands for the same
// parameter values (its recipe) on every card, because a target depends on the configuration alone.
type Layout struct {
	Name     string
	Ports    int
	LinkType int64
	Gbps     int
	// Multiplane marks hardware multiplane. The firmware then has one port, and what Ports counts are its planes:
	// each has a PCI function, an interface and a cable, but only the first has an RDMA device.
	Multiplane bool

	cage         cage
	lanesPerPort int
	planes       int64
	// published lists the families for which NVIDIA's nic-configuration-operator has the recipe.
	published []string
}

// cage is a kind of card whose one cage can be divided.
type cage int

const (
	osfp cage = iota
	qsfp112
)

const (
	connectX7  = "ConnectX-7"
	connectX8  = "ConnectX-8"
	blueField3 = "BlueField-3"
)

var layouts = []Layout{
	{Name: "1x800G-XDR", Ports: 1, LinkType: LinkInfiniBand, Gbps: 800, cage: osfp, lanesPerPort: 4, planes: 4},
	{Name: "2x400GbE", Ports: 2, LinkType: LinkEthernet, Gbps: 400, cage: osfp, lanesPerPort: 4, published: []string{connectX8}},
	{Name: "4x200GbE", Ports: 4, LinkType: LinkEthernet, Gbps: 200, cage: osfp, lanesPerPort: 2, published: []string{connectX8}},
	{Name: "2x400GbE-hwplb", Ports: 2, LinkType: LinkEthernet, Gbps: 400, Multiplane: true, cage: osfp, lanesPerPort: 8, planes: 2, published: []string{connectX8}},
	{Name: "4x200GbE-hwplb", Ports: 4, LinkType: LinkEthernet, Gbps: 200, Multiplane: true, cage: osfp, lanesPerPort: 8, planes: 4, published: []string{connectX8}},
	{Name: "8x100GbE", Ports: 8, LinkType: LinkEthernet, Gbps: 100, cage: osfp, lanesPerPort: 1},
	{Name: "1x400G-NDR", Ports: 1, LinkType: LinkInfiniBand, Gbps: 400, cage: qsfp112, lanesPerPort: 4},
	{Name: "1x400GbE", Ports: 1, LinkType: LinkEthernet, Gbps: 400, cage: qsfp112, lanesPerPort: 4},
	{Name: "2x200GbE", Ports: 2, LinkType: LinkEthernet, Gbps: 200, cage: qsfp112, lanesPerPort: 2, published: []string{blueField3}},
	{Name: "4x100GbE", Ports: 4, LinkType: LinkEthernet, Gbps: 100, cage: qsfp112, lanesPerPort: 1, published: []string{blueField3}},
}

var (
	layoutSeparators = strings.NewReplacer(" ", "", "\t", "", "-", "", "_", "", "×", "x", "*", "x", "(", "", ")", "")
	layoutSpelling   = regexp.MustCompile(`^(?:(\d)x)?(\d00)?(?:g|gb|gbs|gb/s|gbps)?(e|eth|ethernet|roce)?(ib|infiniband)?(xdr|ndr)?(ib|infiniband)?(hwplb)?$`)
)

// ParseLayout reads a layout's name in any case and usual spelling, and gives the canonical one's recipe.
func ParseLayout(text string) (Layout, error) {
	parts := layoutSpelling.FindStringSubmatch(layoutSeparators.Replace(strings.ToLower(strings.TrimSpace(text))))
	if parts == nil {
		return Layout{}, notALayout(text)
	}
	count, speed, ethernet, rate := parts[1], parts[2], parts[3] != "", parts[5]
	infiniBand := rate != "" || parts[4]+parts[6] != ""
	rateSpeed := map[string]string{"xdr": "800", "ndr": "400"}[rate]
	count, speed = cmp.Or(count, "1"), cmp.Or(speed, rateSpeed)
	if ethernet && infiniBand || rate != "" && speed != rateSpeed {
		return Layout{}, notALayout(text)
	}
	if count+"x"+speed == "1x800" && ethernet {
		return Layout{}, fmt.Errorf("%q does not exist: ConnectX-8 runs 800 Gb/s on one port only as XDR InfiniBand, and its fastest "+
			`Ethernet port is 400GbE. Use "2x400GbE", with a 2x breakout on the switch, or "1x800G-XDR"`, text)
	}
	for _, layout := range layouts {
		// One port can run either protocol, so its name must say which.
		protocol := infiniBand == (layout.LinkType == LinkInfiniBand) && (ethernet || infiniBand || layout.Ports > 1)
		if protocol && layout.Multiplane == (parts[7] != "") && fmt.Sprintf("%dx%d", layout.Ports, layout.Gbps) == count+"x"+speed {
			return layout, nil
		}
	}
	return Layout{}, notALayout(text)
}

func notALayout(text string) error {
	return fmt.Errorf("%q is not a port layout; ConnectX-8 has %s, and ConnectX-7 and BlueField-3 have %s", text, osfp.layoutNames(), qsfp112.layoutNames())
}

func (c cage) layouts() []Layout {
	return slices.DeleteFunc(slices.Clone(layouts), func(layout Layout) bool { return layout.cage != c })
}

func (c cage) layoutNames() string {
	var names []string
	for _, layout := range c.layouts() {
		names = append(names, fmt.Sprintf("%q", layout.Name))
	}
	return strings.Join(names, ", ")
}

func laneName(lane int) string { return fmt.Sprintf("%s_M0[%d]", laneSplit, lane) }

// Values returns the parameters that select the layout.
func (l Layout) Values() Values {
	values := Values{NumPFs: int64(l.Ports)}
	ports := l.Ports
	if l.Multiplane {
		ports, values[planeResources] = 1, 1
	}
	for port := 1; port <= ports; port++ {
		values[PortName(LinkType, port)] = l.LinkType
	}
	for lane := range moduleLanes {
		values[laneName(lane)] = unusedLane
		if port := lane/l.lanesPerPort + 1; port <= ports {
			values[laneName(lane)] = int64(port)
		}
	}
	if l.cage == osfp {
		values[PortName(numPlanes, 1)] = l.planes
	}
	return values
}

// OfItsPorts drops the parameters of the ports that the firmware lacks with hardware multiplane.
func (l Layout) OfItsPorts(values Values) Values {
	return filter(values, func(name string) bool { return !l.Multiplane || portNumber(name) < 2 })
}

// MatchLayout finds the layout that a card's values select. They may lack the link types of ports after the first.
func MatchLayout(values Values) (Layout, bool) {
	kind := qsfp112
	if _, planar := values[PortName(numPlanes, 1)]; planar {
		kind = osfp
	}
	_, counted := values[NumPFs]
	for _, layout := range kind.layouts() {
		if counted && len(Differing(layout.Values().Only(values), values)) == 0 {
			return layout, true
		}
	}
	return Layout{}, false
}

// OfStoredLayout reports a parameter that the layout which the card stores cannot do without.
func (r Rows) OfStoredLayout(toolName string) bool {
	multiplane := r[PortName(numPlanes, 1)].Next > 1 && r[NumPFs].Next > 1
	return OfLayout(toolName) || multiplane && toolName == planeResources
}

// OfLayout reports a parameter that is part of every recipe.
func OfLayout(toolName string) bool {
	parsed, _ := splitName(toolName)
	return slices.Contains([]string{NumPFs, numPlanes, laneSplit, LinkType}, parsed.base)
}
