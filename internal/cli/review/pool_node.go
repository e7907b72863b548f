package review

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/hardware/spectrumx"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/run/pool"
)

// nodeView reads a node's configuration, before or after the apply, as the attributes of per-port resources.
type nodeView struct {
	pool, entry, host value
	// linkType is empty if the node keeps what it runs.
	linkType string
	// portsOfRail is above one on a split card.
	portsOfRail int
	// profile is spectrum_x, unless the node has a link type or layout of its own.
	profile value
	// multiplane gives the far end of every plane the gateway of the first.
	multiplane bool
}

const ethernet, infiniBand = "ethernet", "infiniband"

func viewNode(attributes value, name string) nodeView {
	nodes := attributes.get("nodes")
	n := nodeView{pool: attributes, entry: nodes.get(name), host: value{data: name, sensitiveMask: nodes.sensitiveMask == true}, portsOfRail: 1}
	from := attributes
	if n.entry.get("link_type").isSet() || n.entry.get("port_layout").isSet() {
		from = n.entry
	}
	n.linkType = word(from.get("link_type"))
	if layout, err := firmware.ParseLayout(from.get("port_layout").text()); err == nil {
		n.linkType, n.portsOfRail, n.multiplane = infiniBand, layout.Ports, layout.Multiplane
		if layout.LinkType == firmware.LinkEthernet {
			n.linkType = ethernet
		}
	}
	if n.profile = from.get("spectrum_x"); n.profile.isSet() {
		mode, _ := spectrumx.ParseMultiplane(n.profile.get("multiplane").text())
		planes, err := strconv.Atoi(fmt.Sprint(n.profile.get("planes").data))
		if err != nil {
			planes = mode.UsualPlanes()
		}
		n.linkType, n.portsOfRail, n.multiplane = ethernet, min(max(planes, 1), firmware.MaxPorts), mode == spectrumx.Hardware
	}
	return n
}

var portOfRail = regexp.MustCompile(`^(.+)_p([1-8])$`)

// railOf reads "rail0_p2" as port 2 of rail0.
func (n nodeView) railOf(port string) (rail string, number int) {
	if n.pool.get("rails").get(port).data == nil {
		if parts := portOfRail.FindStringSubmatch(port); parts != nil {
			number, _ = strconv.Atoi(parts[2])
			return parts[1], number
		}
	}
	return port, 1
}

// portName picks one of the two names of a rail's first port: "rail0_p1" on a split card, and else "rail0".
func (n nodeView) portName(port string) string {
	switch rail, number := n.railOf(port); {
	case number > 1 || n.pool.get("rails").get(rail).data == nil:
		return port
	case n.portsOfRail > 1:
		return rail + "_p1"
	default:
		return rail
	}
}

// ports lists the ports of the node's rails, those that its entry names, and some more.
func (n nodeView) ports(more []string) []string {
	names := more
	for _, rail := range n.pool.get("rails").keys() {
		names = append(names, n.portName(rail))
		for number := 2; number <= n.portsOfRail; number++ {
			names = append(names, fmt.Sprintf("%s_p%d", rail, number))
		}
	}
	for _, attribute := range []string{"roce_addresses", "ipoib_addresses", "switch_ports"} {
		for _, port := range n.entry.get(attribute).keys() {
			// An unconverted node may have addresses for ports that only a split will make.
			if _, number := n.railOf(port); number <= n.portsOfRail {
				names = append(names, n.portName(port))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// at gives a port's value in one of the node's maps.
func (n nodeView) at(attribute, port string) value {
	values := n.entry.get(attribute)
	rail, number := n.railOf(port)
	if v := values.get(rail); number == 1 && v.isSet() {
		return v
	}
	return values.get(rail + "_p" + strconv.Itoa(number))
}

// kindOfInterface is the pool's object for each kind of interface, and the prefix of a node's maps for it.
var kindOfInterface = map[string]string{typeRoCE: "roce", typeIPoIB: "ipoib"}

func (n nodeView) has(role, port string) bool {
	rail, _ := n.railOf(port)
	kind := kindOfInterface[role]
	fits := role == typeRoCE && n.linkType != infiniBand || role == typeIPoIB && n.linkType != ethernet
	// Only RoCE is set up on a rail without an address.
	everyRail := role == typeRoCE && (n.pool.get(kind).isSet() || n.profile.isSet() || n.hasStableNames()) && n.pool.get("rails").get(rail).isSet()
	return fits && n.entry.isSet() && (everyRail || n.at(kind+"_addresses", port).isSet())
}

// roles lists the types that a port acts as. Without a link type, the plan does not say which kind of interface it gets.
func (n nodeView) roles(port string, leaves bool) []string {
	roles := slices.DeleteFunc([]string{typeIPoIB, typeRoCE}, func(role string) bool { return leaves || !n.has(role, port) })
	if len(roles) == 0 {
		return []string{typePortConfig}
	}
	return roles
}

func (n nodeView) hostPort(role, port string) value {
	attributes := map[string]value{}
	if kind := kindOfInterface[role]; kind != "" {
		attributes = settingsIn(n.pool.get(kind))
		attributes["addresses"] = asList(n.at(kind+"_addresses", port))
	}
	if role == typeRoCE {
		attributes["spectrum_x"] = n.profile
		attributes["gateway"], attributes["stable_names"] = n.at("roce_gateways", port), n.pool.get("stable_names")
	}
	attributes["host"], attributes["pci_address"] = n.host, n.address(port)
	return objectOf(attributes)
}

// interfaceOf gives the port's interface of that kind, or else of the other, which a conversion replaces. It is null without one.
func (n nodeView) interfaceOf(role, port string) value {
	for _, each := range []string{role, typeRoCE, typeIPoIB} {
		if n.has(each, port) {
			return n.hostPort(each, port)
		}
	}
	return value{}
}

// address falls back on the port's name, which for a card that is no rail is its address.
func (n nodeView) address(port string) value {
	rail, number := n.railOf(port)
	given := n.pool.get("rails").get(rail)
	address, err := pci.Parse(given.text())
	if err != nil {
		return value{data: port}
	}
	for range number - 1 {
		address.Function++
	}
	return value{data: address.String(), sensitiveMask: given.sensitive()}
}

// switchPort is null if the port names no far end.
func (n nodeView) switchPort(port string) value {
	far := n.at("switch_ports", port)
	if !far.isSet() {
		return value{}
	}
	attributes := settingsIn(n.pool.get("switch_port"))
	name, portName, _ := strings.Cut(far.text(), "/")
	attributes["switch"], attributes["port"] = value{name, nil, far.sensitive()}, value{portName, nil, far.sensitive()}
	attributes["addresses"] = asList(n.switchAddress(port))
	return objectOf(attributes)
}

// switchPortIfAt is null if the port was cabled elsewhere, or was not Ethernet and so had left its far end alone.
func (n nodeView) switchPortIfAt(now value, port string) value {
	before := n.switchPort(port)
	if n.linkType == infiniBand || before.get("switch").text() != now.get("switch").text() || before.get("port").text() != now.get("port").text() {
		return value{}
	}
	return before
}

// switchAddress is the port's gateway, with the length of the port's own prefix.
func (n nodeView) switchAddress(port string) value {
	if n.multiplane {
		port, _ = n.railOf(port)
	}
	gateway, own := n.at("roce_gateways", port), n.at("roce_addresses", port)
	if !gateway.isSet() || n.linkType == infiniBand {
		return value{}
	}
	address := value{unknownMask: gateway.unknown() || own.unknown(), sensitiveMask: gateway.sensitive() || own.sensitive()}
	if prefix, err := netip.ParsePrefix(word(own)); err == nil && !address.unknown() {
		address.data = word(gateway) + "/" + strconv.Itoa(prefix.Bits())
	}
	return address
}

// settingsIn gives the attributes of one of the pool's objects. The MTU stands for them all if the whole object is unknown.
func settingsIn(object value) map[string]value {
	attributes := map[string]value{}
	for _, name := range append(object.keys(), "mtu") {
		attributes[name] = object.get(name)
	}
	return attributes
}

// resolve writes a change with the node's own values in place of the words that stand for them.
func (n nodeView) resolve(change pool.Change) string {
	if change.From == pool.AsInNodes {
		change.From = cmp.Or(n.ownValue(change), pool.AsInNodes)
	}
	if change.To == pool.AsInNodes {
		change.To = cmp.Or(n.ownValue(change), pool.AsInNodes)
	}
	return changeLine(change)
}

// ownValue finds the value of a setting such as "roce addresses" in the node's entry. It is empty if the entry has none.
func (n nodeView) ownValue(change pool.Change) string {
	if change.OnSwitch {
		return n.switchAddress(change.Port).text()
	}
	kind, setting, _ := strings.Cut(change.Setting, " ")
	address, gateway := n.at(kind+"_addresses", change.Port).text(), n.at(kind+"_gateways", change.Port).text()
	switch {
	case setting == "addresses" || address == "":
		return address
	case gateway == "":
		return "for " + address
	}
	// Routes, rules and profiles are made from both.
	return "for " + address + " via " + gateway
}
