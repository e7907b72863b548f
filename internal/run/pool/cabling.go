package pool

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/lldp"
)

// warnOfCabling names the rails whose new entry in switch_ports is not where their link leads.
// It lists no change: the cable may be moved before the apply, whose plan must equal this one.
func (n *node) warnOfCabling(ctx context.Context) {
	ends := slices.DeleteFunc(slices.Clone(n.farEnds), func(end *farEnd) bool { return !n.isNewEntry(end) || !end.near.hasEthernetLink() })
	if len(ends) == 0 {
		return
	}
	// The host is asked, since the cable may lead to a switch that the pool does not know.
	neighbours, err := lldp.Read(ctx, n.host)
	if err != nil {
		return // planSteps warns of a host without LLDP.
	}
	var wrong []string
	for _, end := range ends {
		heard := slices.DeleteFunc(slices.Clone(neighbours), func(seen lldp.Neighbour) bool { return seen.Interface != end.near.function.Interface })
		if len(heard) > 0 && !slices.ContainsFunc(heard, end.matches) {
			wrong = append(wrong, fmt.Sprintf("%s: switch_ports says %s, but LLDP shows %s.", end.near.name, end, heard[0]))
		}
	}
	if len(wrong) > 0 {
		n.warn("is not cabled as switch_ports says", strings.Join(wrong, "\n")+
			"\nCorrect switch_ports, or move the cable. Otherwise apply makes its changes, and a changed node then fails verify.")
	}
}

// isNewEntry also counts the entries of a failed node, which the pool remembers although they may be why it failed.
func (n *node) isNewEntry(end *farEnd) bool {
	return n.memory.FarEnds[end.String()].Port != end.near.name || n.memory.History.Failed
}

// hasEthernetLink is false for a port that a new layout has yet to make.
func (p *port) hasEthernetLink() bool {
	return p.function.Address == p.address && p.function.LinkType == inventory.Ethernet && p.function.RateGbps > 0
}

// matches also accepts the same cage before a breakout changes it: swp1 for swp1s0, and the reverse.
func (end *farEnd) matches(seen lldp.Neighbour) bool {
	return seen.IsSystem(end.peer().SystemName) &&
		(seen.IsPort(end.Port) || strings.HasPrefix(end.Port, seen.Port()+"s") || strings.HasPrefix(seen.Port(), end.Port+"s"))
}
