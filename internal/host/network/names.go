package network

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Names are settings like any other, which the boot file makes again whenever the device appears. It runs once udev
// has settled, so it has the last word over udev's predictable names and rdma-core's rdma_rename. Rules of our own would
// have to outrank those, could not name a child, and would still leave the live rename to these scripts.
const (
	keyName       = "name"
	keyRDMADevice = "rdma_device"
)

// Names are those of an interface and of its port's RDMA device. An empty one is not managed.
type Names struct{ Name, RDMADevice string }

// RailNames gives NVIDIA's names for an Ethernet port of a rail. Planes count from 0.
// With hardware multiplane only the first has an RDMA device, which serves them all.
func RailNames(rail, plane, planes int, hardwareMultiplane bool) Names {
	place := fmt.Sprintf("_r%d", rail)
	if planes <= 1 {
		return Names{"eth" + place, "roce" + place}
	}
	names := Names{Name: fmt.Sprintf("eth%s_p%d", place, plane)}
	if !hardwareMultiplane {
		names.RDMADevice = fmt.Sprintf("roce%s_p%d", place, plane)
	} else if plane == 0 {
		names.RDMADevice = "roce" + place
	}
	return names
}

// OnVLAN gives the names for a port's VLAN. Zero is the port itself.
func (n Names) OnVLAN(vlan int) Names {
	if vlan != 0 {
		n.Name = fmt.Sprintf("%s.%d", n.Name, vlan)
	}
	return n
}

// ParseNewName reads a name to give an interface. It takes no other spelling, since the host reports the name back.
func ParseNewName(text string) (string, error) {
	if len(text) > maxNameLength {
		return "", fmt.Errorf("%q has %d characters, and Linux allows an interface's name %d; shorten it", text, len(text), maxNameLength)
	}
	return strings.Clone(text), canonical(text, ParseInterfaceName)
}

// A comma, a colon or a leading "^" would mean something in NCCL_IB_HCA. The kernel allows 63 characters.
var rdmaNamePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,62}$`)

// ParseRDMAName reads a name to give an RDMA device.
func ParseRDMAName(text string) (string, error) {
	if !rdmaNamePattern.MatchString(text) {
		return "", fmt.Errorf("%q is not an RDMA device's name; use a letter and then up to 62 letters, digits, dots, dashes and underscores, as in roce_r0", text)
	}
	if strings.HasPrefix(text, "smi") {
		return "", fmt.Errorf("%q starts with smi, which marks a device for subnet management only; use another name", text)
	}
	return strings.Clone(text), nil
}

func (i Interface) validateNames(p *problems) {
	if i.Name != "" {
		p.check(keyName, canonical(i.Name, ParseNewName))
	}
	if i.RDMADevice != "" {
		p.check(keyRDMADevice, canonical(i.RDMADevice, ParseRDMAName))
	}
	p.refuse(i.Kind == VFs && i.Names != Names{}, keyName, "%s has no names", i.Kind.Resource())
	if i.choosesName() && i.Device.Named() && !i.isChild() {
		p.refuse(!i.SoftRoCE, keyName, "give a ConnectX port by its pci_address to rename it; a bond keeps the name that its creator gave it")
		p.refuse(i.Persistence == NetworkManager, keyName, "a NetworkManager profile finds %s by that name, so it cannot have another; use persistence %q", i.Device, Systemd)
	}
}

// choosesName is false where Name only repeats the device's, as in a configuration that Terraform generated.
func (i Interface) choosesName() bool { return i.Name != "" && i.Name != i.Device.Name }

// clashOfNames is for two Interfaces of one host that can be live at the same time.
func (i Interface) clashOfNames(other Interface, p *problems) {
	p.refuse(i.Name != "" && i.Name == other.Name, keyName, "%s and %s are both named %s; give each its own name", i.ID, other.ID, i.Name)
	if i.RDMADevice == "" || other.RDMADevice == "" {
		return
	}
	samePort, sameName := i.Device == other.Device, i.RDMADevice == other.RDMADevice
	p.refuse(sameName && !samePort, keyRDMADevice, "%s and %s both name their RDMA device %s; give each its own name", i.ID, other.ID, i.RDMADevice)
	p.refuse(samePort && !sameName, keyRDMADevice, "%s and %s have one RDMA device, and name it %s and %s; set it in only one of them",
		i.ID, other.ID, i.RDMADevice, other.RDMADevice)
}

func isName(key string) bool { return key == keyName || key == keyRDMADevice }

// softRoCEName is what put_soft_roce in scripts/link.sh names a device, unless it has a name of its own.
func (id ID) softRoCEName() string { return "rxe_" + id.Device.String() }

// namedByUs tells whether one of the port's Interfaces gave its RDMA device the name that it has.
func (s Status) namedByUs() bool {
	return s.RDMADevice != "" && slices.ContainsFunc(slices.Collect(maps.Values(s.device.records)), func(record *Interface) bool {
		return record.RDMADevice == s.RDMADevice
	})
}

// softRoCENameRemoval gives our Soft-RoCE device its usual name back, since a destroy knows it by that.
func (s Status) softRoCENameRemoval(want Interface) []setting {
	if want.SoftRoCE && want.RDMADevice == "" && s.record != nil && s.record.RDMADevice != "" && s.record.RDMADevice == s.RDMADevice {
		return []setting{set(keyRDMADevice, want.softRoCEName())}
	}
	return nil
}

// followingChildren lists the children of ours that follow_port in scripts/names.sh renames along with this port.
func (s Status) followingChildren() (children []netdev) {
	for _, child := range s.device.netdevs {
		record := s.device.records[child.slot]
		if !s.ID.isChild() && record != nil && record.isChild() && record.Name == "" && child.name == record.childName(s.Name) {
			children = append(children, child)
		}
	}
	slices.SortFunc(children, func(a, b netdev) int { return strings.Compare(a.name, b.name) })
	return children
}

// renamedChildren words what the port's new name makes of its children's.
func (s Status) renamedChildren(want setting) (renamed []string) {
	for _, child := range s.followingChildren() {
		renamed = append(renamed, child.name+" to "+s.device.records[child.slot].childName(want.value.argument()))
	}
	return renamed
}

// PortName is the name that the port has now, which after a rename is not the one in its Device.
func (s Status) PortName() string { return s.device.name }

// KeptNames says what becomes of the names that have gave and want does not, and is empty if there are none.
// They are not taken back at once, because that would interrupt the link.
func KeptNames(have, want Interface) string {
	var kept []string
	if have.Name != "" && want.Name == "" {
		kept = append(kept, have.Name)
	}
	if have.RDMADevice != "" && want.RDMADevice == "" && !have.SoftRoCE {
		kept = append(kept, have.RDMADevice)
	}
	switch len(kept) {
	case 0:
		return ""
	case 1:
		return "the name " + kept[0] + " stays until the next boot or driver reload"
	}
	return "the names " + strings.Join(kept, " and ") + " stay until the next boot or driver reload"
}

// NamesLeftBy is KeptNames for a removal, which deletes a child along with its name.
func NamesLeftBy(have Interface) string {
	if have.isChild() {
		have.Name = ""
	}
	return KeptNames(have, Interface{})
}

// The kernel numbers new devices like this, so at boot another may get such a name first.
var kernelName = regexp.MustCompile(`^(eth|ib|mlx5_|mlx5_bond_)[0-9]+$`)

func (n Names) addNotes(all *notes) {
	for _, name := range []string{n.Name, n.RDMADevice} {
		all.add(kernelName.MatchString(name), "At boot the kernel may give the name %s to another device first. Use a name that it never gives, such as eth_r0 or roce_r0.", name)
	}
}
