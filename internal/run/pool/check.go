package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
)

// Check finds what is wrong with the pool as a whole, without a device. Its error is a *SpecError.
func (s Spec) Check() error { return s.check(firstUses{}) }

// check fills used in.
func (s Spec) check(used firstUses) error {
	if len(s.Nodes) > MaxNodes {
		return &SpecError{Attribute: "nodes", Err: fmt.Errorf("there are %d nodes, and a pool takes at most %d; make a pool for each pod", len(s.Nodes), MaxNodes)}
	}
	if err := cmp.Or(s.checkRails(), s.checkOnly(), s.checkValues(s.Ports), s.checkVFCount()); err != nil {
		return err
	}
	for _, name := range sortedNames(s.Nodes) {
		if err := s.checkNode(name, used); err != nil {
			return err
		}
	}
	return nil
}

func (s Spec) checkRails() error {
	for i, rail := range s.Rails {
		for _, other := range s.Rails[:i] {
			if rail.Address == other.Address {
				return &SpecError{Attribute: "rails", Err: fmt.Errorf("%s and %s are both at %s; give each rail its own function", other.Name, rail.Name, rail.Address)}
			}
		}
	}
	return nil
}

func (s Spec) checkOnly() error {
	for _, name := range s.Rollout.Only {
		if _, found := s.Nodes[name]; !found {
			return &SpecError{Attribute: "rollout", Err: fmt.Errorf("only names %s, which is not in nodes; the pool has %s", name, hostrange.Compress(sortedNames(s.Nodes)))}
		}
	}
	return nil
}

func (s Spec) checkVFCount() error {
	if s.NumVFs == nil || s.VirtualFunctions == nil || int64(s.VirtualFunctions.NumVFs) <= *s.NumVFs {
		return nil
	}
	return &SpecError{Attribute: "virtual_functions", Err: fmt.Errorf("%d virtual functions are more than the %d that num_vfs lets the firmware allow; raise num_vfs",
		s.VirtualFunctions.NumVFs, *s.NumVFs)}
}

// checkValues checks a profile for each family of cards that it has.
func (s Spec) checkValues(ports Ports) error {
	if ports.SpectrumX.IsZero() {
		return s.checkRecipe(ports, "")
	}
	recipes, err := ports.SpectrumX.Recipes()
	if err == nil {
		_, err = s.rocePattern(ports)
	}
	if err != nil {
		return &SpecError{Attribute: "spectrum_x", Err: err}
	}
	for _, each := range recipes {
		if err := s.checkRecipe(ports, each.Family); err != nil {
			return err
		}
	}
	return nil
}

// checkRecipe accepts parameters that fit either port of a card without a layout, since only the host knows which a rail is.
func (s Spec) checkRecipe(ports Ports, family string) error {
	r, err := s.recipeFor(ports, family)
	if err != nil {
		return err
	}
	_, err = r.port(1)
	if _, onSecond := r.port(2); r.Layout == nil && onSecond == nil {
		err = nil
	} else if ports.count() > 1 {
		err = cmp.Or(err, onSecond)
	}
	if err != nil {
		return &SpecError{Attribute: "parameters", Err: err}
	}
	attribute := "port_layout"
	if r.profile.Layout != nil {
		attribute = "spectrum_x"
	}
	for _, rail := range s.Rails {
		if r.Layout != nil && rail.Address != rail.Address.Slot() {
			return &SpecError{Attribute: attribute, Err: fmt.Errorf("a layout divides a whole card, and %s is at %s; give the card's first function, %s",
				rail.Name, rail.Address, rail.Address.Slot())}
		}
	}
	return nil
}

func (s Spec) checkNode(name string, used firstUses) error {
	node := s.Nodes[name]
	if node.Ports != (Ports{}) {
		if err := s.checkValues(node.Ports); err != nil {
			return &SpecError{Node: name, Err: err}
		}
	}
	fault := cmp.Or(
		checkKeys(s, node, "roce_addresses", node.RoCEAddresses, inventory.Ethernet),
		checkKeys(s, node, "roce_gateways", node.RoCEGateways, inventory.Ethernet),
		checkKeys(s, node, "ipoib_addresses", node.IPoIBAddresses, inventory.InfiniBand),
		checkKeys(s, node, "switch_ports", node.SwitchPorts, inventory.Ethernet),
	)
	// The entries of a node that is not converted yet are checked as the pool will use them, so that a fault shows before its turn.
	widest := node
	if s.count() > s.portsOf(node).count() {
		widest.Ports = s.Ports
	}
	ports := s.listPorts(widest)
	for i, p := range ports {
		if fault == nil {
			fault = cmp.Or(checkPlane(node, p, ports[i+1-p.position:i]), s.checkPort(name, p, used))
		}
	}
	if fault == nil {
		return nil
	}
	fault.Node = name
	return fault
}

// checkKeys refuses a key that names no port. While the node runs the other protocol, the entries may be for any layout.
func checkKeys[T any](s Spec, node Node, attribute string, entries map[string]T, protocol inventory.LinkType) *SpecError {
	ports := s.portsOf(node)
	for _, key := range sortedNames(entries) {
		rail, position := s.splitKey(key)
		_, alsoShort := entries[rail]
		var err error
		switch {
		case rail == "":
			var names []string
			for _, each := range s.Rails {
				names = append(names, each.Name)
			}
			err = fmt.Errorf("%s has an entry for it, and the pool has no such rail; it has %s", attribute, hostrange.Compress(names))
		case position == 1 && key != rail && alsoShort:
			err = fmt.Errorf("%s also has %s, which is the same port; keep one", attribute, rail)
		case position > ports.count() && cmp.Or(ports.linkType(), protocol) == protocol:
			err = fmt.Errorf("%s has an entry for it, and the rail has no port %d; set a port_layout, or planes in spectrum_x, that has it", attribute, position)
		}
		if err != nil {
			return &SpecError{Attribute: attribute, Port: key, Err: err}
		}
	}
	return nil
}

// splitKey reads "rail0" or "rail0_p2". The rail is empty if there is none of that name.
func (s Spec) splitKey(key string) (rail string, position int) {
	if slices.ContainsFunc(s.Rails, func(each Rail) bool { return each.Name == key }) {
		return key, 1
	}
	for _, each := range s.Rails {
		digit, fits := strings.CutPrefix(key, each.Name+"_p")
		if position, _ := strconv.Atoi(digit); fits && len(digit) == 1 && position >= 1 && position <= firmware.MaxPorts {
			return each.Name, position
		}
	}
	return "", 0
}
