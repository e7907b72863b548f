package review

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform.local/fabric/connectx/internal/base/hostrange"
)

// pairing finds the switch port at the far end of each host port. The first match for a port wins.
type pairing struct {
	*builder

	// named finds a device by its name in lower case, with or without its domain.
	named map[deviceKey][]*device
}

func (b *builder) pair() {
	p := pairing{b, map[deviceKey][]*device{}}
	for _, d := range b.devices {
		key := deviceKey{d.Kind, shortName(d.id)}
		p.named[key] = append(p.named[key], d)
	}
	p.byPools()
	p.byLinks()
	p.bySwitchNeighbours()
	p.byExpectedPeers()
	p.bySubnet()
	p.byDescription()
	p.uplinks()
}

func shortName(name string) string {
	return hostrange.WithoutDomain(strings.ToLower(strings.TrimSpace(name)))
}

func (p pairing) device(kind Kind, name string) *device {
	if found := p.named[deviceKey{kind, shortName(name)}]; len(found) == 1 {
		return found[0]
	}
	return p.byKey[deviceKey{kind, name}]
}

func (p pairing) port(kind Kind, device, name string) *port {
	if d := p.device(kind, device); d != nil {
		return d.ports[portID(name)]
	}
	return nil
}

func pairPorts(host, far *port, by string) {
	if host != nil && far != nil && host.peer == nil && far.peer == nil {
		host.peer, far.peer, host.pairedBy = far, host, by
		host.Peer, far.Peer = far.device.Name+" "+far.Name, host.device.Name+" "+host.Rail
	}
}

// dataSources lists those that the plan has read, after those that it will read during apply.
func (b *builder) dataSources(typeName string) (found []value) {
	for _, source := range b.plan.ResourceChanges {
		if source.Mode == tfjson.DataResourceMode && source.Type == typeName {
			_, after := sides(source.Change)
			found = append(found, after)
		}
	}
	return append(found, b.plan.PriorState.Values.RootModule.dataSources(typeName)...)
}

func (p pairing) byPools() {
	for _, d := range p.devices {
		for _, r := range d.resources {
			if r.near != nil {
				pairPorts(r.near.port, r.port, "neighbour")
			}
		}
	}
}

func (p pairing) byLinks() {
	for _, link := range p.dataSources("connectx_link") {
		far := cmp.Or(link.get("switch_port").text(), link.get("evidence").get("switch").get("port").text())
		pairPorts(p.port(Host, link.get("host").text(), link.get("pci_address").text()), p.port(Switch, link.get("switch").text(), far), "neighbour")
	}
}

func (p pairing) bySwitchNeighbours() {
	for _, facts := range p.dataSources("connectx_switch") {
		ports := facts.get("ports")
		for _, name := range ports.keys() {
			neighbour := ports.get(name).get("neighbor")
			if host := p.device(Host, neighbour.get("system_name").text()); host != nil {
				mentioned := words(neighbour.get("port").text() + " " + neighbour.get("port_description").text())
				pairPorts(host.portNamedIn(mentioned), p.port(Switch, facts.get("switch").text(), name), "neighbour")
			}
		}
	}
}

func (p pairing) byExpectedPeers() {
	for _, d := range p.devices {
		for _, activation := range find(d.resources, typeActivation) {
			peers := activation.now.get("verify").get("lldp_peers")
			for _, address := range peers.keys() {
				peer := peers.get(address)
				pairPorts(d.ports[portID(address)], p.port(Switch, peer.get("system_name").text(), peer.get("port").text()), "neighbour")
			}
		}
	}
}

// bySubnet uses only subnets with exactly two members: a larger one says nothing about cables.
func (p pairing) bySubnet() {
	var order []netip.Prefix
	members := map[netip.Prefix][]*port{}
	for _, d := range p.devices {
		for _, r := range slices.Concat(find(d.resources, typeRoCE), find(d.resources, typeSwitchPort)) {
			for _, text := range r.now.get("addresses").texts() {
				prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
				if subnet := prefix.Masked(); err == nil && r.port != nil && len(members[subnet]) < 3 && p.take(text) && !slices.Contains(members[subnet], r.port) {
					order, members[subnet] = append(order, subnet), append(members[subnet], r.port)
				}
			}
		}
	}
	for _, subnet := range order {
		if ends := members[subnet]; len(ends) == 2 && ends[0].device.Kind == Host && ends[1].device.Kind == Switch {
			pairPorts(ends[0], ends[1], "subnet")
		}
	}
}

func (p pairing) byDescription() {
	for _, d := range p.devices {
		for _, r := range find(d.resources, typeSwitchPort) {
			mentioned := words(r.now.get("description").text())
			for _, name := range mentioned {
				if host := p.device(Host, name); host != nil {
					pairPorts(host.portNamedIn(mentioned), r.port, "description")
				}
			}
		}
	}
}

var (
	wordPattern = regexp.MustCompile(`(?:[[:xdigit:]]+:)?[[:xdigit:]]{2}:[[:xdigit:]]{2}\.[0-7]|[\pL\d][\pL\d._-]*`)
	railPattern = regexp.MustCompile(`\brail[ _-]*(\d)`)
)

// words reads "GPU-01: rail 3" as gpu-01 and rail3.
func words(text string) []string {
	found := wordPattern.FindAllString(railPattern.ReplaceAllString(strings.ToLower(text), "rail$1"), -1)
	for i, text := range found {
		found[i] = portID(strings.TrimRight(text, "._-"))
	}
	return found
}

// portNamedIn finds the one port that is named by its address, its rail or its interface.
func (d *device) portNamedIn(mentioned []string) *port {
	var found []*port
	for _, p := range d.ports {
		names := append(words(p.railKey()), p.id)
		if len(names) > 2 {
			names = []string{p.id}
		}
		for _, r := range find(p.resources, typeRoCE) {
			names = append(names, cmp.Or(word(r.now.get("name")), word(r.before.get("name"))))
		}
		if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(mentioned, name) }) {
			found = append(found, p)
		}
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}
