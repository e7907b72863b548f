package adopt

import (
	"slices"

	"terraform.local/fabric/connectx/internal/host/network"
)

// stableNames stands in a pattern for each port's own names, which the pool's stable_names gives.
var stableNames = network.Names{Name: "as its rail"}

// isNamed reports an Ethernet port that a boot file of ours names. Names from anyone else stay theirs.
func (p *port) isNamed() bool {
	return p.have != nil && p.have.Kind == network.RoCE && p.have.Name != ""
}

func namesPattern(p *port) network.Names {
	if p.isNamed() {
		return stableNames
	}
	return network.Names{}
}

// namesUnder gives the names that a pool with the pattern gives a rail's port.
func (n *node) namesUnder(pattern network.Names, k *kind, r rail, index int) network.Names {
	if pattern != stableNames {
		return network.Names{}
	}
	shared := slices.ContainsFunc(r.ports, func(p *port) bool { return n.observed.Status(p.id()).SharedRDMADevice != "" })
	return network.RailNames(k.index(r), index, len(r.ports), shared)
}
