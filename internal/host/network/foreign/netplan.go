package foreign

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// netplan holds the definitions by id, merged over all files.
type netplan map[string]*definition

type definition struct {
	id, section, file, renderer string

	hasMatch           bool
	name, mac, setName string
	drivers            []string

	link, vlanID string
	// vlanFile is the file that gives the VLAN its id.
	vlanFile string
	// dormant marks a definition that is not activated at boot, or that is a NetworkManager profile of ours.
	dormant bool
	members []member
	claims  claims
}

type member struct{ id, file string }

var netplanTypes = map[string]string{"ethernets": Ethernet, "vlans": VLAN, "bonds": Bond, "bridges": Bridge, "vrfs": "vrf"}

func parseNetplan(r *reading) netplan {
	plan, renderer := netplan{}, ""
	for _, f := range effective(r.files("netplan")) {
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(strings.Join(f.lines, "\n")), &document); err != nil {
			// The error's line number would count only the lines that were sent.
			r.problem(f.path, "not readable as YAML")
			continue
		}
		if tooManyNodes(&document) {
			r.problem(f.path, fmt.Sprintf("more than %d YAML values with its aliases spelled out, which is the limit", maxNodes))
			continue
		}
		if len(document.Content) == 0 {
			continue
		}
		network := child(document.Content[0], "network")
		renderer = cmp.Or(child(network, "renderer").Value, renderer)
		for section, definitions := range pairs(network) {
			if netplanTypes[section] == "" {
				continue
			}
			for id, node := range pairs(definitions) {
				if id == "renderer" {
					continue
				}
				if plan[id] == nil {
					plan[id] = &definition{id: id, section: section, file: f.path, claims: claims{}}
				}
				plan[id].renderer = cmp.Or(child(definitions, "renderer").Value, plan[id].renderer)
				plan[id].merge(f.path, node)
			}
		}
	}
	for _, d := range plan {
		d.renderer = cmp.Or(d.renderer, renderer)
		for _, m := range d.members {
			if port := plan[m.id]; port != nil {
				port.claims.add("member", Conflict{m.file, Netplan, Enslaves})
			}
		}
		// An Ethernet with a link is a virtual function, which netplan creates.
		if port := plan[d.link]; port != nil && d.section == "ethernets" {
			port.claims.add("function", Conflict{d.file, Netplan, VFCount})
		}
	}
	return plan
}

// merge follows netplan: a later scalar overrides, and a later list adds.
func (d *definition) merge(path string, node *yaml.Node) {
	for key, value := range pairs(node) {
		filled := value.Kind != yaml.SequenceNode || len(value.Content) > 0
		switch key {
		case "renderer":
			d.renderer = value.Value
		case "match":
			d.hasMatch = true
			d.name = cmp.Or(child(value, "name").Value, d.name)
			d.mac = cmp.Or(child(value, "macaddress").Value, d.mac)
			if drivers := scalars(child(value, "driver")); len(drivers) > 0 {
				d.drivers = drivers
			}
		case "set-name":
			d.setName = value.Value
		case "link":
			d.link = value.Value
		case "id":
			d.vlanID, d.vlanFile = value.Value, path
		case "interfaces":
			for _, id := range scalars(value) {
				d.members = append(d.members, member{id, path})
			}
		case "activation-mode":
			d.dormant = true
		case "networkmanager":
			d.dormant = d.dormant || strings.HasPrefix(child(value, "name").Value, ownPrefix) ||
				isNo(child(child(value, "passthrough"), "connection.autoconnect").Value)
		case "addresses":
			d.claims.add(key, Conflict{path, Netplan, Addresses.when(filled)})
		case "routes", "routing-policy":
			d.claims.add(key, Conflict{path, Netplan, Routes.when(filled)})
		case "gateway4", "gateway6":
			d.claims.replace(key, Conflict{path, Netplan, Routes})
		case "dhcp4", "dhcp6":
			d.claims.replace(key, Conflict{path, Netplan, DHCP.when(isYes(value.Value))})
		case "mtu":
			d.claims.replace(key, Conflict{path, Netplan, MTU.when(value.Value != "0")})
		case "virtual-function-count":
			d.claims.replace(key, Conflict{path, Netplan, VFCount})
		}
	}
}

func (d *definition) forNetworkManager() bool { return d.renderer == "NetworkManager" }

func (d *definition) matches(iface Interface) bool {
	names := iface.names()
	if !d.forNetworkManager() {
		names = slices.Concat(names, iface.AltNames)
	} else if d.section == "ethernets" && !iface.isPort() {
		return false
	}
	switch {
	case !d.hasMatch:
		return glob(d.id, names...)
	case d.mac != "" && !iface.hasPermanentMAC(d.mac):
		return false
	case len(d.drivers) > 0 && !slices.ContainsFunc(d.drivers, func(driver string) bool { return glob(driver, iface.Driver) }):
		return false
	case d.setName != "" && slices.Contains(names, d.setName):
		return true
	case d.setName != "":
		// Only one device can take the name, so a pattern does not say which.
		return d.name == "" && d.mac != "" || slices.Contains(names, d.name)
	case d.name != "":
		return glob(d.name, names...)
	}
	return d.mac != "" || len(d.drivers) > 0
}

func (d *definition) conflicts() []Conflict { return d.claims.listOr(Conflict{d.file, Netplan, 0}) }

// creates tells whether the definition is the interface's VLAN.
func (n netplan) creates(d *definition, iface Interface) bool {
	return d.section == "vlans" && iface.hasVLANID(d.vlanID) && n[d.link] != nil && n[d.link].matches(*iface.Parent)
}

// profileConflicts covers the definitions that become NetworkManager's profiles.
func (n netplan) profileConflicts(iface Interface) []Conflict {
	var found []Conflict
	for _, d := range n {
		switch {
		case !d.forNetworkManager() || d.dormant:
		case n.creates(d, iface):
			found = append(append(found, Conflict{d.vlanFile, Netplan, CreatesVLAN}), d.conflicts()...)
		case d.matches(iface):
			found = append(found, d.conflicts()...)
		}
	}
	return found
}

// maxNodes is more than a file without aliases can have in one report.
const maxNodes = 1 << 19

// tooManyNodes counts an alias as all that it stands for.
func tooManyNodes(document *yaml.Node) bool {
	queue := []*yaml.Node{document}
	for next := 0; next < len(queue) && len(queue) <= maxNodes; next++ {
		queue = append(queue, resolve(queue[next]).Content...)
	}
	return len(queue) > maxNodes
}

func resolve(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// pairs walks a mapping. Unlike decoding, it allows a repeated key, as netplan does.
func pairs(node *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i].Value, resolve(node.Content[i+1])) {
				return
			}
		}
	}
}

// child is the key's value, or an empty node.
func child(node *yaml.Node, wanted string) *yaml.Node {
	found := &yaml.Node{}
	for key, value := range pairs(node) {
		if key == wanted {
			found = value
		}
	}
	return found
}

// scalars reads a list, or a single value.
func scalars(node *yaml.Node) []string {
	if node.Value != "" {
		return []string{node.Value}
	}
	var values []string
	for _, item := range node.Content {
		values = append(values, resolve(item).Value)
	}
	return values
}
