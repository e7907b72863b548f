package fabric

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// planBGP is Plan for the BGP settings.
func (c *Config) planBGP(want Settings) (Plan, error) {
	if !c.Ethernet() {
		return Plan{}, fmt.Errorf("this %s is an InfiniBand switch, which a subnet manager routes; BGP is for Ethernet switches", c.describe())
	}
	r, plan := c.Routing, Plan{Pending: map[string]string{}}
	edit := want.With(nil)
	maps.DeleteFunc(edit, func(key Key, value string) bool { return r.Settings[key] == value || r.Value(key) == value })
	r.keepLoopbacksInUse(&plan, edit)
	r.planRedistribution(&plan, want, edit)
	r.keepWhatOthersNeed(&plan, edit)
	c.planServices(want, edit)
	r.undoHandEdits(want, edit)
	if err := c.planPeerPorts(&plan, want, edit); err != nil {
		return Plan{}, err
	}
	if len(edit) == 0 {
		return plan, nil
	}
	for _, key := range edit.Keys() {
		c.planBGPKey(&plan, key, edit[key])
	}
	r.planRestart(&plan, edit)
	// Any host behind the switch may have used a route that goes.
	plan.Edits, plan.EveryPort = []Edit{{BGP, edit}}, plan.Impact > impact.None
	return plan, nil
}

// carriesRoutes is false where BGP has nobody to talk to, so that no change to it can disturb traffic.
func (r Routing) carriesRoutes() bool {
	return r.Settings[BGPService] == On && len(r.Settings.Items(Peer))+len(r.Foreign) > 0
}

// planRedistribution puts the provider's route map in place with the first range, and takes it away with the last.
func (r Routing) planRedistribution(plan *Plan, want, edit Settings) {
	current := r.Settings[Redistribution]
	theirs := current != "" && current != OwnRouteMap
	for _, address := range want.Items(Loopback) {
		// The loopback alone is no reason to replace how someone else announces the switch's subnets.
		own := address + "/32"
		if slices.Equal(want.Items(Redistribute), []string{own}) && (theirs || slices.Contains(r.Networks, own)) {
			delete(edit, Redistribute.Of(own))
		}
	}
	left := r.Settings.With(edit).Items(Redistribute)
	switch {
	case len(left) > 0 && len(r.Settings.Items(Redistribute)) == 0:
		edit[Redistribution] = OwnRouteMap
	case len(left) == 0 && len(r.Settings.Items(Redistribute)) > 0:
		edit[Redistribution] = ""
	}
	if theirs && edit[Redistribution] != "" {
		plan.Warnings = append(plan.Warnings, Warning{"will announce other subnets than before", fmt.Sprintf(
			"The route map of its connected subnets is %s. %s takes its place, so only the loopback and the subnets in redistribute stay announced, "+
				"and a destroy does not put the old one back. To keep it, leave redistribute out.", current, OwnRouteMap)})
	}
}

func (r Routing) keepLoopbacksInUse(plan *Plan, edit Settings) {
	for _, address := range r.LoopbacksInUse {
		if edit.removes(Loopback.Of(address)) {
			delete(edit, Loopback.Of(address))
			delete(edit, Redistribute.Of(address+"/32"))
			plan.Warnings = append(plan.Warnings, Warning{"keeps a loopback address", address + " stays on lo, and announced, because other settings of the switch use it."})
		}
	}
}

// keepWhatOthersNeed drops the removals that would break someone else's configuration.
func (r Routing) keepWhatOthersNeed(plan *Plan, edit Settings) {
	for _, key := range r.Inherited {
		if _, peer := key.Item(); edit.removes(key) && !edit.removes(Peer.Of(peer)) {
			delete(edit, key)
		}
	}
	if !edit.removes(ASN) {
		return
	}
	users, after := slices.Clone(r.Foreign), r.Settings.With(edit)
	for _, key := range after.Keys() {
		if kind, _ := key.Item(); after[key] != "" && (slices.Contains([]Kind{Peer, Aggregate}, kind) || slices.Contains([]Key{Redistribution, MaxPaths, IgnoreASPath}, key)) {
			users = append(users, string(key))
		}
	}
	if len(users) > 0 {
		delete(edit, ASN)
		delete(edit, RouterID)
		plan.Warnings = append(plan.Warnings, Warning{"keeps running BGP",
			"It stays on, with its ASN and router id, for what this resource does not own: " + strings.Join(users, ", ") + "."})
	}
}

func (s Settings) removes(key Key) bool {
	value, listed := s[key]
	return listed && value == ""
}

// planServices turns on what the wanted settings need. BFD's daemon goes only with BGP's, since stopping it restarts FRR.
func (c *Config) planServices(want, edit Settings) {
	has := c.Routing.Settings
	switch {
	case want[ASN] != "" && has[BGPService] != On:
		edit[BGPService] = On
	case edit.removes(ASN):
		edit[BGPService] = ""
		if has[BFDService] == On && len(edit.keysOf(PeerBFD)) > 0 && !c.Routing.SharesBFD {
			edit[BFDService] = ""
		}
	}
	if want[ASN] != "" && has[IPv4Unicast] == Disabled {
		edit[IPv4Unicast] = On
	}
	if c.BFDHasService && has[BFDService] != On && len(want.Items(PeerBFD)) > 0 {
		edit[BFDService] = On
	}
}

// undoHandEdits takes off what keeps a wanted neighbour or range from working, although its own key is in place.
func (r Routing) undoHandEdits(want, edit Settings) {
	var keys []Key
	for _, peer := range want.Items(Peer) {
		keys = append(keys, PeerState.Of(peer), PeerShutdown.Of(peer), PeerIPv4.Of(peer))
	}
	if len(want.Items(Redistribute)) > 0 {
		keys = append(keys, StrayRules)
	}
	for _, key := range keys {
		if r.Settings[key] != "" {
			edit[key] = ""
		}
	}
}

func (s Settings) keysOf(kind Kind) []Key {
	return slices.DeleteFunc(s.Keys(), func(key Key) bool {
		is, _ := key.Item()
		return is != kind
	})
}

// planPeerPorts refuses a new neighbour that could never connect, and brings up the ports that are down only for want of any setting.
func (c *Config) planPeerPorts(plan *Plan, want, edit Settings) error {
	for _, peer := range want.Items(Peer) {
		if c.Routing.Settings[Peer.Of(peer)] == "" {
			if err := c.checkPeer(peer, want); err != nil {
				return SettingError{Peer.Of(peer), err}
			}
		}
		if port, err := c.Find(peer); err == nil && port.Dormant {
			edit[PeerPort.Of(peer)], plan.Ports = Up, append(plan.Ports, peer)
		}
	}
	return nil
}

func (c *Config) checkPeer(peer string, want Settings) error {
	if IsNumbered(peer) {
		isOwn := func(port Port) bool { return strings.Contains(","+port.Settings[Addresses], ","+peer+"/") }
		if want[Loopback.Of(peer)] != "" || slices.ContainsFunc(slices.Collect(maps.Values(c.Ports)), isOwn) {
			return fmt.Errorf("the neighbour %s is an address of this switch; give that of the far end", peer)
		}
		return nil
	}
	port, err := c.Find(peer)
	switch {
	case err != nil:
		return err
	case port.Settings[Bridge] != "":
		return fmt.Errorf("%s is in bridge %s, and a BGP neighbour needs a routed port; take it out of the bridge first", peer, port.Settings[Bridge])
	case port.Bond != "":
		return fmt.Errorf("%s is a member of %s, and a BGP neighbour needs a routed port; take it out of the bond, or name the neighbour by its address", peer, port.Bond)
	case cmp.Or(port.Settings[VRF], "default") != "default":
		return fmt.Errorf("%s is in VRF %s, and this resource sets up BGP in the default VRF only", peer, port.Settings[VRF])
	}
	return nil
}

// planBGPKey lists and rates one change.
func (c *Config) planBGPKey(plan *Plan, key Key, after string) {
	r := c.Routing
	before := r.Settings[key]
	kind, item := key.Item()
	plan.Pending[string(key)] = describeBGP(key, before) + arrow + describeBGP(key, after)
	if kind == Peer && after == "" {
		plan.addLosses(string(key), r.PeerExtras[item])
	}
	if kind == Peer && after != "" && slices.Contains(r.Inherited, key) {
		plan.Notes = append(plan.Notes, item+" has its remote AS from a peer group, which FRR may not let a member override.")
	}
	disturbs := r.carriesRoutes() && disturbsRouting(key, r.Value(key), cmp.Or(after, r.Defaults[key]))
	if kind == Loopback {
		addresses := c.Ports["lo"].Settings[Addresses]
		disturbs = after == "" || !keepsPrimaryAddress(addresses, addresses+","+item+"/32")
	}
	if disturbs {
		plan.Impact = impact.LinkFlap
	}
}

// disturbsRouting reports whether a change resets a session, or takes a route or a path away.
func disturbsRouting(key Key, before, after string) bool {
	kind, _ := key.Item()
	switch {
	case kind == PeerDescription, kind == PeerPort, kind == PeerState, kind == PeerShutdown:
		return false
	case key == MaxPaths:
		was, _ := strconv.Atoi(before)
		is, _ := strconv.Atoi(after)
		return is < was
	case key == RouterID, kind == Aggregate:
		// FRR had picked a router id of its own, and a new summary withdraws the routes inside it.
		return true
	}
	return before != ""
}

// planRestart covers the restart of FRR that comes with starting or stopping one of its daemons, and with a new ASN.
// While FRR is down its routes are gone, but not the kernel's connected ones, so a switch that has no others loses nothing.
func (r Routing) planRestart(plan *Plan, edit Settings) {
	_, bgp := edit[BGPService]
	_, bfd := edit[BFDService]
	if plan.RestartsFRR = bgp || bfd || edit[ASN] != ""; !plan.RestartsFRR {
		return
	}
	interrupted := slices.Clone(r.Protocols)
	if r.carriesRoutes() {
		interrupted = append(interrupted, "bgp")
	}
	plan.Pending["FRR"] = "restarts, and has no routes to lose"
	if len(interrupted) > 0 {
		plan.Impact, plan.Pending["FRR"] = impact.LinkFlap, "restarts, which interrupts the routes of "+strings.Join(interrupted, ", ")
	}
}

func describeBGP(key Key, value string) string {
	switch kind, _ := key.Item(); {
	case kind == PeerDescription:
		return describe(Description, value)
	case kind == PeerPort:
		return cmp.Or(value, Down)
	case kind == PeerShutdown && value == "":
		return "off"
	case value == On, value == "" && (kind == PeerState || kind == PeerIPv4):
		return "on"
	}
	return describe(key, value)
}

// beforePeer is a port as the run's plan saw it, if the run has since brought it up for a neighbour. No traffic relies on it before it has its settings.
func (c *Config) beforePeer(name string, port Port) Port {
	if c.beforeRun != nil && c.Routing.Settings[Peer.Of(name)] != "" && len(port.Settings) == 0 {
		was, existed := c.beforeRun.Ports[name]
		port.Dormant = port.Dormant || was.Dormant || !existed
	}
	return port
}
