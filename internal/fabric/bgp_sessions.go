package fabric

import (
	"slices"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// planDroppedSessions names the BGP sessions that run over the ports which a plan interrupts.
func (c *Config) planDroppedSessions(plan *Plan) {
	if plan.Impact == impact.None || c.Routing.Settings[BGPService] != On {
		return
	}
	plan.NeedsFarEnd = slices.ContainsFunc(plan.Edits, c.needsFarEnd)
	for _, peer := range c.Routing.Settings.Items(Peer) {
		port := c.PortOfPeer(peer)
		// No plan could have listed a session that this run has set up.
		isNew := c.beforeRun != nil && (c.beforeRun.Routing.Settings[BGPService] != On ||
			c.beforeRun.Routing.Settings[Peer.Of(peer)] == "" || c.beforeRun.PortOfPeer(peer) != port)
		if port == "" || isNew || !slices.Contains(plan.Ports, port) {
			continue
		}
		change := "drops with " + port
		if plan.NeedsFarEnd {
			change += ", and apply does not wait for it to return"
		}
		plan.Pending["BGP session with "+peer], plan.DroppedPeers = change, append(plan.DroppedPeers, peer)
	}
}

// needsFarEnd is false only for an edit after which the port's sessions return whatever the far end does.
// A port that is left with no setting may go down.
func (c *Config) needsFarEnd(edit Edit) bool {
	after := c.Ports[edit.Port].Settings.With(edit.Values)
	return !slices.ContainsFunc(after.Keys(), func(key Key) bool { return after[key] != "" }) ||
		slices.ContainsFunc(edit.Values.Keys(), func(key Key) bool { return key != MTU && key != AdaptiveRouting && key != Description })
}

// DropsSessions reports whether a plan can interrupt one of the switch's BGP sessions.
func (c *Config) DropsSessions(plan Plan) bool {
	return len(plan.DroppedPeers) > 0 || plan.EveryPort && c.Routing.carriesRoutes()
}
