package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/pci"
)

// place is a device or a port. Its id is the real name, which may be sensitive; only its Name is shown.
type place struct {
	id     string
	secret bool
}

type device struct {
	Device
	place

	resources []*resource
	// sensitive lists the resources that have sensitive inputs.
	sensitive []*resource
	ports     map[string]*port
}

type port struct {
	Port
	place

	device    *device
	resources []*resource
	peer      *port
	pairedBy  string
	// uplink is the far end if that is another switch. peer is then nil.
	uplink *port
}

type deviceKey struct {
	kind Kind
	id   string
}

// add stores a resource under its device and port.
func (b *builder) add(r *resource) {
	name := r.now.get(string(r.kind))
	id := strings.TrimSpace(name.text())
	switch {
	case r.is(typeTest):
		id = "traffic tests"
	case r.kind == Fabric && r.known():
		id = "UFM"
	case r.kind == Fabric:
		id = r.source.Address
	case id == "" && r.pool != nil:
		id = fmt.Sprintf("(%s of %s)", r.kind, r.source.Address)
	case id == "":
		id = fmt.Sprintf("(%s of %s)", r.kind, cmp.Or(r.source.ModuleAddress, r.source.Address))
	}
	id = shorten(id, longestValue)
	key := deviceKey{r.kind, id}
	d := b.byKey[key]
	if d == nil {
		d = &device{Device: Device{Kind: r.kind, Ports: []Port{}, Row: -1}, place: place{id: id}, ports: map[string]*port{}}
		b.byKey[key], b.devices = d, append(b.devices, d)
	}
	d.secret = d.secret || name.sensitive()
	r.device, d.resources = d, append(d.resources, r)
	if len(r.secrets) > 0 {
		d.sensitive = append(d.sensitive, r)
	}

	for _, attribute := range map[Kind][]string{Host: {"pci_address", "interface"}, Switch: {"port"}, Fabric: {"pkey"}}[r.kind] {
		if v := r.now.get(attribute); v.text() != "" {
			name := portID(v.text())
			r.port = cmp.Or(d.ports[name], &port{place: place{id: name}, device: d})
			d.ports[name] = r.port
			r.port.secret = r.port.secret || v.sensitive()
			r.port.resources = append(r.port.resources, r)
			return
		}
	}
}

func portID(text string) string {
	if address, err := pci.Parse(text); err == nil {
		return address.String()
	}
	return strings.ToLower(strings.TrimSpace(text))
}

func (d *device) sortedPorts() []*port {
	return slices.SortedFunc(maps.Values(d.ports), func(a, b *port) int {
		return cmp.Or(CompareNames(a.Rail, b.Rail), CompareNames(a.id, b.id))
	})
}

// nameDevices gives every device and port the name that the report shows.
func (b *builder) nameDevices() {
	slices.SortFunc(b.devices, func(x, y *device) int { return cmp.Or(cmp.Compare(x.Kind, y.Kind), CompareNames(x.id, y.id)) })
	secrets := map[Kind]int{}
	for _, d := range b.devices {
		if d.Name = b.quote(d.id); d.secret || strings.Contains(d.Name, hidden) {
			secrets[d.Kind]++
			d.Name = fmt.Sprintf("(sensitive %s %d)", d.Kind, secrets[d.Kind])
		}
		b.namePorts(d)
	}
}

func (b *builder) namePorts(d *device) {
	ports, uses := d.sortedPorts(), map[string]int{}
	for i, p := range ports {
		if p.Name = b.quote(p.id); p.secret || strings.Contains(p.Name, hidden) {
			p.Name = fmt.Sprintf("(sensitive port %d)", i+1)
		}
		p.Rail = cmp.Or(b.quote(p.railKey()), p.Name)
		uses[p.Rail]++
	}
	for _, p := range ports {
		if uses[p.Rail] > 1 {
			p.Rail = p.Name
		}
	}
}

// railKey is the for_each key of a host port's resources, without the host's name if the key has that too.
func (p *port) railKey() string {
	if p.device.Kind != Host {
		return ""
	}
	var ofChip string
	for _, r := range p.resources {
		key := shorten(r.key, longestValue)
		if before, after, found := strings.Cut(key, p.device.id); found && (before == "" || after == "") {
			key = strings.Trim(before+after, " /:._-,|")
		}
		if r.chipWide {
			ofChip = cmp.Or(ofChip, key)
		} else if key != "" && !r.now.get("vlan").isSet() && !r.now.get("pkey").isSet() {
			return key
		}
	}
	return ofChip
}

// affectedPorts lists the ports that a resource's change concerns.
func (r *resource) affectedPorts() (ports []*port) {
	if r.port == nil {
		if r.is(typeSwitchRoCE) || r.is(typeSwitchBGP) {
			return r.device.sortedPorts()
		}
		return nil
	}
	slot, _, _ := strings.Cut(r.port.id, ".")
	affected := r.now.get("affected_ports").texts()
	if !r.chipWide && len(affected) == 0 {
		return []*port{r.port}
	}
	for id, p := range r.device.ports {
		if p == r.port || r.chipWide && strings.HasPrefix(id, slot+".") || slices.Contains(affected, id) {
			ports = append(ports, p)
		}
	}
	return ports
}

func (p *port) rail() string {
	if p == nil {
		return ""
	}
	return p.Rail
}

// find lists the resources of a type that are there after the apply.
func find(resources []*resource, typeName string) (found []*resource) {
	for _, r := range resources {
		if r.is(typeName) && r.remains() {
			found = append(found, r)
		}
	}
	return found
}
