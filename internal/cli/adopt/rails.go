package adopt

import (
	"fmt"

	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/lldp"
	"terraform.local/fabric/connectx/internal/host/network"
)

// rail is one port, or all the ports of a card that has a layout.
type rail struct {
	ports []*port
	mode  mode
	// numVFs is nil unless the card runs a count other than its default.
	numVFs *int64
	staged []string
	survey firmware.Survey
}

func (r rail) address() pci.Address  { return r.ports[0].function.Address }
func (r rail) chip() *inventory.Chip { return r.ports[0].function.Chip }

type port struct {
	function *inventory.Function
	// have is its interface, and nil if it has none that can be read.
	have *network.Interface
	// up is the interface's administrative state, whatever the cable does.
	up   bool
	peer lldp.Neighbour
	// firstPlane is set on a further plane of hardware multiplane.
	firstPlane *port
}

// mode is a link type or a layout. It is zero for a port that shows no choice.
type mode struct {
	// attribute is link_type or port_layout.
	attribute, value string
	// otherType is the link type that the rail can be converted to, if any, and otherValue what attribute then is.
	otherType, otherValue string
}

func (m mode) converts() bool { return m.otherType != "" }

// fields makes the rail follow var.link_type, and stay as it is while that is null.
func (m mode) fields() fields {
	switch {
	case m.attribute == "":
		return nil
	case !m.converts():
		return fields{{m.attribute, quote(m.value)}}
	case m.attribute == "link_type":
		return fields{{m.attribute, "coalesce(var.link_type, " + quote(m.value) + ")"}}
	}
	return fields{{m.attribute, fmt.Sprintf("var.link_type == %s ? %s : %s", quote(m.otherType), quote(m.otherValue), quote(m.value))}}
}

func (n *node) addChip(card firmware.Card, survey firmware.Survey) {
	rows := survey.Rows(card.Chip.Address())
	layout, named := layoutOf(card, rows)
	var other *firmware.Layout
	if named {
		other = otherLayout(card, layout, rows)
	}
	if !named || layout.Ports == 1 && other == nil {
		n.addPorts(card, survey)
		return
	}
	r := newRail(card, survey, layout.Values())
	r.mode = mode{attribute: "port_layout", value: layout.Name}
	if other != nil {
		r.mode.otherType, r.mode.otherValue = firmware.LinkTypeName(other.LinkType), other.Name
	}
	// The functions on a Socket Direct card's second bus serve the same ports again.
	for _, function := range card.Chip.Functions {
		if function.Address.Slot() == card.Chip.Address().Slot() && len(r.ports) < layout.Ports {
			added := &port{function: function}
			if layout.Multiplane && len(r.ports) > 0 {
				added.firstPlane = r.ports[0]
			}
			r.ports = append(r.ports, added)
		}
	}
	n.rails = append(n.rails, r)
}

// addPorts makes a rail of each port, at its first function: a Socket Direct card has two.
func (n *node) addPorts(card firmware.Card, survey firmware.Survey) {
	rows, taken := survey.Rows(card.Chip.Address()), map[int]bool{}
	for _, function := range card.Chip.Functions {
		number, err := function.KnownPort()
		if err != nil {
			n.leaveOut("%v; write its connectx_port_config by hand, with port", err)
			continue
		}
		if taken[number] {
			continue
		}
		taken[number] = true
		r := newRail(card, survey, nil)
		name := firmware.PortName(firmware.LinkType, number)
		if stored := rows[name].Next; rows.Has(name) && (stored == firmware.LinkEthernet || stored == firmware.LinkInfiniBand) {
			r = newRail(card, survey, firmware.Values{name: stored})
			r.mode = mode{attribute: "link_type", value: firmware.LinkTypeName(stored)}
			if other := firmware.LinkEthernet + firmware.LinkInfiniBand - stored; card.Check(rows, firmware.Values{name: other}, nil) == nil {
				r.mode.otherType = firmware.LinkTypeName(other)
			}
		}
		r.ports = []*port{{function: function}}
		n.rails = append(n.rails, r)
	}
}

// newRail takes stored, the values of the rail's mode, and notes those that the card does not run.
func newRail(card firmware.Card, survey firmware.Survey, stored firmware.Values) rail {
	rows := survey.Rows(card.Chip.Address())
	waiting := func(values firmware.Values) (texts []string) {
		pending := firmware.Assess(values, rows.Running(values, nil)).Pending
		for _, name := range values.Names() {
			if change, waits := pending[name]; waits {
				texts = append(texts, fmt.Sprintf("%s %s %s", card.Address, name, change))
			}
		}
		return texts
	}
	r := rail{staged: waiting(stored), survey: survey}
	if names := firmware.VFValues(1); rows.Has(firmware.NumVFs) && rows.Has(firmware.SRIOVEnable) {
		if count := rows.Stored(names).VFCount(); count != rows.Defaults(names).VFCount() && waiting(firmware.VFValues(count)) == nil {
			r.numVFs = &count
		}
	}
	return r
}

func layoutOf(card firmware.Card, rows firmware.Rows) (firmware.Layout, bool) {
	layout, named := firmware.MatchLayout(rows.Stored(card.LayoutNames()))
	if !named || card.CheckLayout(layout, rows) != nil {
		return layout, false
	}
	recipe := layout.Values()
	return layout, len(firmware.Differing(recipe, rows.Stored(recipe).With(rows.Waiting(recipe)))) == 0
}

// otherLayout gives the layout for the other link type. It is nil if the card needs none, or cannot be converted.
func otherLayout(card firmware.Card, layout firmware.Layout, rows firmware.Rows) *firmware.Layout {
	const xdr = "1x800G-XDR"
	var names []string
	switch {
	case layout.Name == xdr:
		names = []string{"2x400GbE"}
	case layout.Ports > 1:
		names = []string{xdr, "1x400G-NDR"}
	}
	for _, name := range names {
		if other, err := firmware.ParseLayout(name); err == nil && card.CheckLayout(other, rows) == nil {
			return &other
		}
	}
	return nil
}
