package adopt

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/host/network"
)

const poolType = "connectx_node_pool"

// variables are the blocks that the pools refer to.
var variables = fields{{"link_type", `
variable "link_type" {
description = "What the rails run: ethernet or infiniband. Setting it converts every node. Null leaves each as it was found."
type = string
default = null

validation {
condition = var.link_type == null || var.link_type == "ethernet" || var.link_type == "infiniband"
error_message = "Use ethernet or infiniband."
}
}
`}, {"drain", `
variable "drain" {
description = "How to empty a host that runs jobs before its reboot, such as { slurm = { run_on = \"login-01\" } }. Without it, apply leaves a busy host alone."
type = any
default = null
}
`}}

// settings are what the pool says of all its rails, besides their mode.
func (p *nodePool) settings() fields {
	var all fields
	if count := p.numVFs(); count != nil {
		all.add("num_vfs", *count)
	}
	all = append(all, p.patterns.fields()...)
	if object := p.switchPortFields(); object != nil {
		all.add("switch_port", object)
	}
	return all
}

func labelOf(name string) string { return strings.ReplaceAll(name, "-", "_") }

func (p *nodePool) write(d, imports *document) {
	label := labelOf(p.name)
	d.printf("\nresource %q %q {\n", poolType, label)
	d.comment("Cards: %s", p.nodes[0].part)
	for _, line := range foldNotes(p.nodes, func(n *node) []string { return n.leftOut }) {
		d.comment("Left out on %s", line)
	}
	d.printf("name = %s\n", quote(p.name))
	p.writeRails(d)
	d.printf("\n")
	if settings := append(p.modeFields(), p.settings()...); settings != nil {
		if strings.Contains(p.patterns.fields().String(), quote(string(network.NoPersistence))) {
			d.comment(`With persistence "none", whatever sets these interfaces up at boot goes on doing so.`)
			d.comment("Remove it before you add or change addresses here, or a reboot loses them.")
		}
		d.printf("%s\n\n", settings.join("\n"))
	}
	if p.needsPowerCycle() {
		d.comment("A change of port_layout needs a power cycle, and so each host's BMC in the provider.")
		d.printf("rollout = { allowed_methods = [\"reboot\", \"power_cycle\"] }\n")
	}
	d.printf("drain = var.drain\n\n")
	if m := p.nodes[0].rails[0].mode; m.converts() && !p.mixed {
		d.comment("To convert a few nodes first, put %s = %s in their entries.", m.attribute, quote(cmp.Or(m.otherValue, m.otherType)))
	}
	d.printf("nodes = %s\n}\n", p.entries(p.modeFields()).block())
	imports.printf("\nimport {\nto = %s.%s\nid = %s\n}\n", poolType, label, quote(p.name))
}

func (p *nodePool) writeRails(d *document) {
	switch platforms := p.kind.platforms; {
	case len(platforms) > 1:
		d.printf("platform = %s # %s has the same rails\n", quote(platforms[0]), strings.Join(platforms[1:], " or "))
	case len(platforms) == 1:
		d.printf("platform = %s\n", quote(platforms[0]))
	default:
		var rails fields
		for i, address := range p.kind.rails {
			rails.add(catalog.RailName(i), quote(address.String()))
		}
		d.printf("rails = %s\n", rails.block())
	}
}

var notInGroup = regexp.MustCompile(`[^\w./:-]+`)

// groupName turns a label such as "Rack 7" into a name that a pool accepts.
// Where more than blanks is lost, a checksum keeps two groups apart.
func groupName(text string) string {
	const longest, checksum = 63, 9
	text = cty.NormalizeString(strings.Join(strings.Fields(text), "-"))
	name := notInGroup.ReplaceAllString(text, "")
	if name == text && len(name) <= longest {
		return name
	}
	return fmt.Sprintf("%.*s-%08x", longest-checksum, cmp.Or(name, "group"), crc32.ChecksumIEEE([]byte(text)))
}

// entries gives a node its own mode where that is not the pool's.
func (p *nodePool) entries(poolMode fields) fields {
	var all fields
	for _, n := range p.nodes {
		var entry fields
		if n.group != "" {
			entry.add("group", quote(groupName(n.group)))
		}
		if n.uniform() && !n.hasProfile() && !sameText(n.modeFields().String(), poolMode.String()) {
			entry = append(entry, n.modeFields()...)
		}
		if byPort := p.portMaps(n); byPort != nil {
			all.add(quote(n.name), append(entry, byPort...).block())
		} else {
			all.add(quote(n.name), entry)
		}
	}
	return all
}

func (p *nodePool) portMaps(n *node) fields {
	values := map[string]fields{}
	for _, r := range n.rails {
		for i, port := range r.ports {
			add := func(attribute string, value fmt.Stringer) {
				values[attribute] = append(values[attribute], field{p.kind.portName(r, i), quote(value.String())})
			}
			want := p.interfaces[port]
			if want.Addresses != nil {
				add(objectOf[want.Kind]+"_addresses", want.Addresses[0])
			}
			if want.Gateway.IsValid() {
				add("roce_gateways", want.Gateway)
			}
			if end, found := p.farEnds[port]; found {
				add("switch_ports", end)
			}
		}
	}
	var all fields
	for _, attribute := range slices.Sorted(maps.Keys(values)) {
		all.add(attribute, values[attribute])
	}
	return all
}

// foldNotes gives each note once, after the hosts that have it.
func foldNotes(nodes []*node, notes func(*node) []string) []string {
	var lines []string
	hosts := map[string][]string{}
	for _, n := range nodes {
		for _, note := range notes(n) {
			if hosts[note] == nil {
				lines = append(lines, note)
			}
			hosts[note] = append(hosts[note], n.name)
		}
	}
	for i, note := range lines {
		lines[i] = hostrange.Compress(slices.Compact(hosts[note])) + ": " + note
	}
	return lines
}
