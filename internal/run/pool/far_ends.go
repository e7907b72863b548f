package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/lldp"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/rollout/verify"
	"terraform.local/fabric/connectx/internal/run/advice"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// farEnd is the switch port of one of a node's ports, while both run the same protocol.
type farEnd struct {
	SwitchPort

	near   *port
	device *fleet.Switch
	config *fabric.Config
	// values is what the pool holds. want also has the empty value for each key that it takes off.
	values, want fabric.Settings
	// applied is what the pool has written before.
	applied fabric.Applied
	// listed has no pending change if the switch is not written.
	listed fabric.Listed
}

func (n *node) planFarEnds(ctx context.Context) error {
	for _, p := range n.ports {
		if p.farEnd == (SwitchPort{}) {
			continue
		}
		end := &farEnd{SwitchPort: p.farEnd, near: p, device: n.pool.Fleet.Switch(p.farEnd.Switch), applied: n.memory.FarEnds[p.farEnd.String()].Applied}
		var err error
		switch end.config, err = end.device.Config(ctx); {
		case err != nil:
			return &skipError{"switch " + end.Switch + " cannot be read", fmt.Errorf("%s leads to %s: %w", p.name, end.Switch, err)}
		case end.config.Ethernet() && p.linkType != inventory.Ethernet:
			continue // The node is not converted yet.
		case !end.config.Ethernet() && p.linkType == inventory.Ethernet:
			err = errors.New("that is an InfiniBand switch, and the rail runs Ethernet; give the port of an Ethernet switch")
		default:
			err = n.planFarEnd(ctx, end)
		}
		if err != nil {
			return &SpecError{Attribute: "switch_ports", Node: n.name, Port: p.name, Err: fmt.Errorf("%s: %w", end, err)}
		}
		n.farEnds = append(n.farEnds, end)
	}
	n.warnOfQoS()
	return nil
}

func (n *node) planFarEnd(ctx context.Context, end *farEnd) error {
	end.values = n.spec.farSettings(end.near)
	end.want = n.droppedKeys(end).With(end.values)
	// A breakout that this run plans has made its sub-ports before the pool's turn, if the pool depends on it.
	config := end.device.AfterSplits(end.config)
	plan, err := config.Plan(end.Port, end.want)
	if err != nil {
		return err
	}
	if err := cmp.Or(n.checkLink(end, config.Lookup(end.Port)), n.ownFarEnd(ctx, end)); err != nil {
		return err
	}
	if len(plan.Edits) > 0 {
		if err := n.permitFarChange(ctx, end, plan); err != nil {
			return err
		}
		advice.SwitchPlan(n.warn, end.near.name+"'s switch port", plan)
	} else if n.isUnsaved(ctx, end) {
		plan.Pending["startup configuration"] = "not saved -> saved"
	}
	end.listed = fabric.Listed{Impact: n.atLeast, Pending: plan.Pending}
	for setting, text := range plan.Pending {
		change := newChange(end.near.name, setting, text)
		change.OnSwitch, change.OfNode = true, setting == string(fabric.Addresses) && end.near.farAddress.IsValid()
		n.list(change)
	}
	n.warnOfLink(ctx, end, plan)
	return nil
}

// checkLink compares the host's end with what the switch port will run, also in the keys that the pool leaves alone.
func (n *node) checkLink(end *farEnd, far fabric.Port) error {
	roce := n.spec.ipInterface(end.near, end.near.linkType)
	if roce == nil || roce.Kind != network.RoCE {
		return nil
	}
	far.Settings = far.Settings.With(end.want)
	return checkEnds(*roce, end.SwitchPort, func(key fabric.Key) string {
		if key == fabric.MTU {
			return far.Value(key)
		}
		return far.Settings[key]
	})
}

// permitFarChange refuses a change that would disturb more than this node, which is the only one that is drained for it.
func (n *node) permitFarChange(ctx context.Context, end *farEnd, plan fabric.Plan) error {
	if plan.EveryPort || plan.RestartsSwitchd {
		return fmt.Errorf("this change can interrupt every port of the switch, and a pool drains one node at a time. "+
			"Make it with a connectx_switch_port, in a maintenance window:%s", impact.List(plan.Pending))
	}
	if err := n.checkCabling(ctx, end); err != nil {
		return fmt.Errorf("%w, which would not be drained for the change; correct switch_ports, or the cabling", err)
	}
	n.atLeast = max(n.atLeast, impact.LinkFlap)
	return n.pool.Fleet.PermitOn(end.near.function, impact.LinkFlap, n.spec.OptIns)
}

// checkCabling fails if the switch shows something other than this node on the port. One that cannot tell passes.
func (n *node) checkCabling(ctx context.Context, end *farEnd) error {
	neighbours, _ := end.device.FarEnds(ctx)
	name, linked := neighbours[end.Port]
	switch seen := (lldp.Neighbour{SystemName: name}); {
	case linked && end.config.Ethernet() && end.near.function.LinkType == inventory.InfiniBand:
		return fmt.Errorf("that Ethernet port has a link while the rail still runs InfiniBand, so it leads to %s", cmp.Or(name, "another device"))
	case name != "" && !seen.IsSystem(n.name) && !seen.IsSystem(n.inventory.Machine.Hostname):
		return fmt.Errorf("the switch sees %s on that port", name)
	}
	return nil
}

// isUnsaved finds the only trace of a run that was killed between a change and its save. What an import finds unsaved is someone else's.
func (n *node) isUnsaved(ctx context.Context, end *farEnd) bool {
	if n.memory.Imported || len(end.want) == 0 {
		return false
	}
	keys, err := end.device.Unsaved(ctx, end.Port)
	if err != nil {
		n.warn("has switch ports whose settings may not be saved", fmt.Sprintf("The plan cannot show those of %s: %v", end.Switch, err))
	}
	return slices.ContainsFunc(keys, func(key fabric.Key) bool {
		_, managed := end.want[key]
		return managed
	})
}

func (n *node) warnOfLink(ctx context.Context, end *farEnd, plan fabric.Plan) {
	if len(end.want) == 0 && end.config.Lookup(end.Port).Dormant {
		n.warn("has switch ports that are down", `They were never configured. To bring them up, set switch_port = { state = "up" }.`)
	}
	if revision := end.device.RolledBack(); revision != "" {
		n.warn("is on a switch that has rolled back an unconfirmed change", fmt.Sprintf("%s has taken back %s. The plan starts from what it runs after that.", end.Switch, revision))
	}
	if speed := end.values[fabric.Speed]; len(plan.Edits) == 0 && end.config.PromisesSpeed(end.Port, speed) {
		if status, err := end.device.FirstStatus(ctx); err == nil {
			if wrong := end.config.WrongSpeed(end.Port, speed, status.Ports[end.Port]); wrong != nil {
				n.warn("is on a switch that "+wrong.Summary, end.Switch+": "+wrong.Detail)
			}
		}
	}
}

// expectedPeers has the far end of each port that the pool brings up on Ethernet.
func (n *node) expectedPeers() map[pci.Address]verify.Peer {
	peers := map[pci.Address]verify.Peer{}
	for _, end := range n.farEnds {
		if end.config.Ethernet() && end.values[fabric.State] != fabric.Down && n.spec.ipInterface(end.near, inventory.Ethernet) != nil {
			peers[end.near.address] = end.peer()
		}
	}
	return peers
}

// peer is what LLDP shows on a rail that is cabled as switch_ports says.
func (end *farEnd) peer() verify.Peer {
	return verify.Peer{SystemName: cmp.Or(end.config.Hostname, end.Switch), Port: end.Port, Attribute: "switch_ports"}
}
