package cabling

import (
	"cmp"
	"fmt"
	"strings"

	"terraform.local/fabric/connectx/internal/base/sheet"
)

// end is one end of a cable, as the sheet has it.
type end struct{ node, port, kind string }

func (h header) end(row sheet.Row, node, port, kind column) (end, error) {
	e := end{h.cell(row, node), h.cell(row, port), strings.ToLower(h.cell(row, kind))}
	for _, c := range []column{node, port} {
		if h.cell(row, c) == "" {
			return e, fmt.Errorf("the cell under %q is empty; fill it in, or delete the row if it is no cable. "+
				"A merged cell is saved in its first row only, so unmerge it and fill it down. If the row is a title or a remark, start it with #", h.heading(c))
		}
	}
	switch {
	case !nodeName.MatchString(e.node):
		return e, fmt.Errorf("%+.60q under %q is not the name of one host or switch; use letters, digits, dots, hyphens and underscores", e.node, h.heading(node))
	case date.MatchString(e.port):
		return e, fmt.Errorf("%.60q under %q looks like a date, which a spreadsheet makes of a port such as 1/2; "+
			"format the column as text, and type the port again", e.port, h.heading(port))
	}
	return e, nil
}

// switchness is higher the surer it is that the end is a switch's. A bare number can be a port of either.
func (e end) switchness() int {
	_, isNumber := wholeNumber(e.port)
	_, isSwitchPort := switchPort(e.port)
	switch {
	case e.kind == "host":
		return surelyHost
	case e.kind == "switch":
		return surelySwitch
	case isNumber:
		return hostOrSwitch
	case isSwitchPort:
		return surelySwitch
	}
	return surelyHost
}

const (
	surelyHost = iota
	hostOrSwitch
	surelySwitch
)

func (h header) link(row sheet.Row) (Link, error) {
	a, errA := h.end(row, aNode, aPort, aType)
	z, errZ := h.end(row, zNode, zPort, zType)
	if err := cmp.Or(errA, errZ); err != nil {
		return Link{}, err
	}
	if h.eitherWay {
		if a.switchness() == hostOrSwitch && z.switchness() == hostOrSwitch {
			return Link{}, fmt.Errorf("the ports %s and %s do not tell whether %s or %s is a host; add the columns A-Type and Z-Type, with Host or Switch",
				a.port, z.port, a.node, z.node)
		}
		if a.switchness() > z.switchness() {
			a, z = z, a
		}
	}
	link := Link{Row: row.Number}
	port, err := z.switchPort()
	if err != nil {
		return Link{}, err
	}
	if a.switchness() == surelySwitch {
		link.Switch, link.PeerSwitch, link.PeerPort = a.node, z.node, port
		link.Port, err = a.switchPort()
		return link, err
	}
	link.Switch, link.Port, link.Host = z.node, port, a.node
	return link, link.readHostPort(a.port, h.cell(row, railColumn), h.cell(row, planeColumn))
}

func (e end) switchPort() (string, error) {
	if e.kind == "host" {
		return "", fmt.Errorf("both ends are hosts; a cable to %s must come from a switch", e.node)
	}
	port, ok := switchPort(e.port)
	if !ok {
		return "", fmt.Errorf("%+.60q on %s is not the name of one switch port, such as swp1, swp1s0, sw1p1 or 1/1", e.port, e.node)
	}
	return port, nil
}

// readHostPort takes the rail and the plane from the port's name and from their own cells, which must agree.
func (l *Link) readHostPort(port, railCell, planeCell string) error {
	named, err := parseHostPort(port)
	if err != nil {
		return err
	}
	given, err := parseHostPort(railCell)
	if err != nil {
		return err
	}
	plane, err := parsePlane(planeCell)
	if err != nil {
		return err
	}
	// In a column of its own, the rail overrules a port's bare number.
	if _, isNumber := wholeNumber(port); isNumber && given.rail != nil {
		named.rail = nil
	}
	l.HostPort, l.Rail, l.Plane = named.name, cmp.Or(named.rail, given.rail), cmp.Or(named.plane, given.plane, plane)
	if given.rail != nil && *given.rail != *l.Rail {
		return fmt.Errorf("%s is on rail %d, but the rail column has %d; correct one of them", port, *l.Rail, *given.rail)
	}
	for _, other := range []*int{given.plane, plane} {
		if other != nil && *other != *l.Plane {
			return fmt.Errorf("%s is on plane %d, counted from 0, but the row also gives plane %d; correct one of them", port, *l.Plane, *other)
		}
	}
	return nil
}
