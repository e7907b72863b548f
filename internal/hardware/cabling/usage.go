package cabling

import (
	"cmp"
	"fmt"
	"strings"
)

// usage remembers which row first used each node and port, to find rows that contradict each other.
type usage struct {
	nodes map[string]nodeUse
	ports map[nodePort]int
	// splits has a sub-port of each cage that is split.
	splits map[nodePort]string
}

type nodeUse struct {
	name, kind string
	row        int
}

type nodePort struct{ node, port string }

func newUsage() usage {
	return usage{map[string]nodeUse{}, map[nodePort]int{}, map[nodePort]string{}}
}

func (u usage) add(l Link) error {
	err := u.addSwitchPort(l.Row, l.Switch, l.Port)
	if l.Host == "" {
		return cmp.Or(err, u.addSwitchPort(l.Row, l.PeerSwitch, l.PeerPort))
	}
	return cmp.Or(err, u.addHostPort(l))
}

func (u usage) addNode(use nodeUse) error {
	key := strings.ToLower(use.name)
	switch first, known := u.nodes[key]; {
	case !known:
		u.nodes[key] = use
	case first.name != use.name:
		return fmt.Errorf("%s is spelt %s in row %d; spell it one way", use.name, first.name, first.row)
	case first.kind != use.kind:
		return fmt.Errorf("%s is a %s here, but a %s in row %d; check the ports of both rows", use.name, use.kind, first.kind, first.row)
	}
	return nil
}

func (u usage) addPort(row int, node, port string) error {
	key := nodePort{node, strings.ToLower(port)}
	if first, used := u.ports[key]; used {
		return fmt.Errorf("%s %s is also used in row %d; a port takes one cable", node, port, first)
	}
	u.ports[key] = row
	return nil
}

func (u usage) addSwitchPort(row int, name, port string) error {
	if err := cmp.Or(u.addNode(nodeUse{name, "switch", row}), u.addPort(row, name, port)); err != nil {
		return err
	}
	rowOf := func(port string) int { return u.ports[nodePort{name, strings.ToLower(port)}] }
	if subPort, isSplit := u.splits[nodePort{name, port}]; isSplit {
		return fmt.Errorf("%s %s is used whole, but row %d splits it, as %s; use the port or its sub-ports", name, port, rowOf(subPort), subPort)
	}
	if cage := cageOf(port); cage != port {
		if whole := rowOf(cage); whole != 0 {
			return fmt.Errorf("%s %s splits %s, which row %d uses whole; use the port or its sub-ports", name, port, cage, whole)
		}
		u.splits[nodePort{name, cage}] = port
	}
	return nil
}

// addHostPort goes by the rail as well as by the name, since 0, rail0 and eth_r0 are one port.
func (u usage) addHostPort(l Link) error {
	err := u.addNode(nodeUse{l.Host, "host", l.Row})
	var plane string
	if l.Plane != nil && *l.Plane > 0 {
		plane = fmt.Sprintf(", plane %d,", *l.Plane)
	}
	if l.Rail != nil {
		err = cmp.Or(err, u.addPort(l.Row, l.Host, fmt.Sprintf("rail %d%s", *l.Rail, plane)))
	}
	return cmp.Or(err, u.addPort(l.Row, l.Host, "port "+l.HostPort+plane))
}
