package network

import (
	"cmp"
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/host/network/foreign"
)

// checkForeign refuses an interface that another network manager's file configures.
func (s Status) checkForeign(want Interface) error {
	port := s.foreignPort()
	switch {
	case want.Kind == VFs:
		return s.conflict(port, foreign.VFCount, false)
	case !want.isChild():
		// Another manager may create a named interface such as a bond, unless we give it a NetworkManager profile too.
		return s.conflict(port, want.managed(), !want.Device.Named() || want.Persistence == NetworkManager)
	}
	ofPort := foreign.Enslaves
	if mtu, known := s.live[keyPortMTU].number(); known && want.VLAN != 0 && want.MTU > mtu {
		ofPort |= foreign.MTU
	}
	if err := s.conflict(port, ofPort, false); err != nil {
		return err
	}
	return s.conflict(want.foreignChild(s.plannedName(), port), want.managed(), true)
}

func (i Interface) managed() foreign.Settings {
	managed := foreign.Enslaves
	if i.Addresses != nil {
		managed |= foreign.Addresses | foreign.DHCP
	}
	if i.MTU != 0 {
		managed |= foreign.MTU
	}
	if len(i.routes()) > 0 {
		managed |= foreign.Routes
	}
	return managed
}

// foreignPort has no name while the port runs the other protocol, since the name will change.
func (s Status) foreignPort() foreign.Interface {
	port := foreign.Interface{Driver: s.device.driver, Type: foreign.Ethernet}
	slot := string(RoCE)
	if s.ID.Kind == IPoIB || s.ID.Kind == VFs && s.InfiniBand {
		port.Type, slot = foreign.InfiniBand, string(IPoIB)
	}
	if s.device.isBond {
		port.Type = foreign.Bond
	} else if len(s.Functions) > 0 {
		port.PCIAddress = s.Functions[0].String()
	}
	found := s.device.netdev(slot)
	port.Name, port.AltNames, port.MAC = found.name, found.altNames, found.mac
	return port
}

func (id ID) foreignChild(name string, port foreign.Interface) foreign.Interface {
	child := foreign.Interface{Name: name, Parent: &port, VLAN: id.VLAN}
	if id.PKey != 0 {
		child.Type = foreign.InfiniBand
	}
	return child
}

// foreignChildren lists the port's VLANs or PKey children, whoever made them.
func (s Status) foreignChildren() (children []foreign.Interface) {
	for _, child := range s.device.netdevs {
		if id, err := ParseID(s.ID.Kind, s.ID.Device.String()+"/"+child.slot); err == nil && id.isChild() {
			children = append(children, id.foreignChild(child.name, s.foreignPort()))
		}
	}
	slices.SortFunc(children, func(a, b foreign.Interface) int { return cmp.Compare(a.Name, b.Name) })
	return children
}

// ForeignFile names a file by which another network manager brings the port up, and is empty if there is none.
func (s Status) ForeignFile() string {
	return s.host.foreign.RaisedBy(s.foreignPort(), s.foreignChildren())
}

// conflict names the first file that sets any of managed. With exclusive, any file that matches
// the interface conflicts, except udev's .link files, which only name it.
func (s Status) conflict(target foreign.Interface, managed foreign.Settings, exclusive bool) error {
	for _, found := range s.host.foreign.Conflicts(target) {
		if found.Sets.Has(managed) || exclusive && found.Manager != foreign.Udev {
			return fmt.Errorf("%s (%s) also configures %s, and sets %s; take the interface out of that file, or out of this configuration",
				found.File, found.Manager, cmp.Or(target.Name, "the interface"), found.Sets)
		}
	}
	return nil
}
