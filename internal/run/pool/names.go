package pool

import (
	"slices"

	"terraform.local/fabric/connectx/internal/host/network"
)

// names is empty without StableNames, and for InfiniBand, which NVIDIA's scheme does not cover.
func (s Spec) names(p *port, want network.Interface) network.Names {
	if !s.StableNames || want.Kind != network.RoCE {
		return network.Names{}
	}
	return network.RailNames(p.rail.Index, p.position-1, p.ofRail.count(), p.ofRail.multiplane()).OnVLAN(want.VLAN)
}

// namesToCome lists the names of an interface that exists only once its port is converted.
func namesToCome(want network.Interface) network.Changes {
	all := network.Changes{{Key: "name", From: "none", To: want.Name}, {Key: "rdma_device", From: "none", To: want.RDMADevice}}
	return slices.DeleteFunc(all, func(change network.Change) bool { return change.To == "" })
}

// keptNames is a remark for the removal of an interface. A conversion takes its names with it.
func (n *node) keptNames(have network.Interface) string {
	if kept := network.NamesLeftBy(have); kept != "" && !n.converts(have) {
		return " (" + kept + ")"
	}
	return ""
}
