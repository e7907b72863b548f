package network

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/base/usertext"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/hardware/pkey"
)

// Device is a port, known by its PCI address or, when Name is set, as an existing interface.
type Device struct {
	PCI  pci.Address
	Name string
}

// ByPCI is the port that a PCI function serves.
func ByPCI(address pci.Address) Device { return Device{PCI: address} }

// ByName is an existing interface, such as a bond.
func ByName(name string) Device { return Device{Name: name} }

// ParseDevice reads a PCI address or an interface name, which never has a colon.
func ParseDevice(text string) (Device, error) {
	if strings.Contains(text, ":") {
		address, err := pci.Parse(text)
		return ByPCI(address), err
	}
	name, err := ParseInterfaceName(text)
	return ByName(name), err
}

// Named tells whether the device is known by its name.
func (d Device) Named() bool { return d.Name != "" }

func (d Device) String() string { return cmp.Or(d.Name, d.PCI.String()) }

// Kind says what an Interface sets up.
type Kind string

// The kinds.
const (
	RoCE  Kind = "roce"
	IPoIB Kind = "ipoib"
	VFs   Kind = "vfs"
)

// Resource is the resource type that owns Interfaces of this kind.
func (k Kind) Resource() string {
	if k == VFs {
		return "connectx_virtual_functions"
	}
	return "connectx_" + string(k) + "_interface"
}

// ID identifies an Interface on its host.
type ID struct {
	Device Device
	Kind   Kind
	// VLAN or PKey, unless zero, makes this a child of the port.
	VLAN int
	PKey uint16
}

// ParseID reads what String wrote.
func ParseID(kind Kind, text string) (ID, error) {
	device, child, isChild := strings.Cut(usertext.Trim(text), "/")
	id := ID{Kind: kind}
	var err error
	if id.Device, err = ParseDevice(device); err != nil {
		return ID{}, err
	}
	child = strings.ToLower(child)
	vlan, isVLAN := strings.CutPrefix(child, "vlan")
	key, isPKey := strings.CutPrefix(child, "pkey")
	switch {
	case isVLAN:
		id.VLAN, err = strconv.Atoi(vlan)
	case isPKey:
		id.PKey, err = pkey.Parse("0x" + strings.TrimPrefix(key, "0x"))
	}
	if err != nil || isChild != id.isChild() {
		return ID{}, fmt.Errorf("%q names no child; use a VLAN, as in %s/vlan100, or a partition, as in %[2]s/pkey8001", text, id.Device)
	}
	return id, id.validate()
}

// String leaves the kind out, since a resource's type gives it.
func (id ID) String() string {
	if id.isChild() {
		return id.Device.String() + "/" + id.slot()
	}
	return id.Device.String()
}

func (id ID) isChild() bool { return id.VLAN != 0 || id.PKey != 0 }

func (id ID) port() ID { return ID{Device: id.Device, Kind: id.Kind} }

// slot names an interface among those of its device, in scripts and file names: roce, ipoib, vfs, vlan100 or pkey8001.
func (id ID) slot() string {
	switch {
	case id.VLAN != 0:
		return fmt.Sprintf("vlan%d", id.VLAN)
	case id.PKey != 0:
		return fmt.Sprintf("pkey%04x", id.PKey)
	}
	return string(id.Kind)
}

// fileStem names the interface's files in other programs' directories.
func (id ID) fileStem() string { return fmt.Sprintf("connectx-%s-%s", id.Device, id.slot()) }

const maxNameLength = 15

// portSuffix can be dropped from a name that is too long: the PCI function in the name identifies the port already.
var portSuffix = regexp.MustCompile(`np[0-9]$`)

// shortStem stands in for a parent's name that is too long. Cutting that name could give two ports' children the same one.
func (id ID) shortStem() string { return "cx" + digest(id.Device.String())[:8] }

// childName is the name that child_name in scripts/names.sh gives a new child.
func (id ID) childName(parent string) string {
	suffix := "." + id.slot()[len("vlan"):]
	for _, stem := range []string{parent, portSuffix.ReplaceAllString(parent, "")} {
		if len(stem+suffix) <= maxNameLength {
			return stem + suffix
		}
	}
	return id.shortStem() + suffix
}
