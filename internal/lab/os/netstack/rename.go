package netstack

import (
	"cmp"
	"slices"
)

// renameLink also takes an interface that is up, as Linux does from 6.2 on.
func (s *Stack) renameLink(l *link, name string) error {
	switch {
	case !validName(name):
		return wrongArgument(name, `"name" not a valid ifname`)
	case name == l.name:
		return nil
	case s.link(name) != nil:
		return errExists
	}
	s.wrote(l.name, true, "name %s", name)
	s.flap(l) // the link stays up, but whatever knows it by its name loses it
	l.firstName, l.name, l.files = cmp.Or(l.firstName, l.name), name, nil
	if d := s.softRoCE(l); d != nil {
		d.files = nil
	}
	s.appeared = append(s.appeared, l.device()) // udev's "move" event
	return nil
}

// linkProperty is `ip link property add|del dev NAME altname NAME`.
func (c *ipCall) linkProperty() error {
	verb := c.next()
	var name, altName string
	if err := c.parse(grammar{implied: "dev", values: map[string]func(string) error{"dev": intoText(&name), "altname": intoText(&altName)}}); err != nil {
		return err
	}
	l, err := c.device(name)
	switch {
	case err != nil:
		return err
	case !c.root:
		return errPermission
	case verb == "add" && c.link(altName) != nil:
		return errExists
	case verb == "add":
		l.altNames = append(l.altNames, altName)
	case verb != "del":
		return fail(1, `The lab models only "add" and "del".`)
	case !slices.Contains(l.altNames, altName):
		return errNoEntry
	default:
		l.altNames = without(l.altNames, altName)
	}
	c.wrote(l.name, true, "property %s altname %s", verb, altName)
	return nil
}

func (l *link) hasName(name string) bool { return l.name == name || slices.Contains(l.altNames, name) }

// rdmaRename is `rdma dev set OLD name NEW`.
func (c *ipCall) rdmaRename() error {
	if c.next() != "set" {
		return fail(1, `Of "rdma dev", the lab models only "set DEVICE name NAME".`)
	}
	d, word, name := c.rdmaDevice(c.next()), c.next(), c.next()
	switch {
	case d == nil:
		return errWrongDevice
	case word != "name":
		return fail(1, "Unknown parameter '%s'.", word)
	case name == "":
		return fail(1, "Please provide device new name.")
	case !c.root:
		return rdmaError(errPermission)
	case name == d.Name:
		return nil
	case c.rdmaDevice(name) != nil:
		return rdmaError(errExists)
	}
	c.wrote(d.owner(), true, "rdma dev name %s", name)
	if d.link != nil {
		c.flap(d.link) // a job cannot open the device by its old name
	}
	d.Name, d.files = name, nil
	c.appeared = append(c.appeared, Device{Subsystem: "infiniband", Name: name, PCI: d.function.PCI})
	return nil
}
