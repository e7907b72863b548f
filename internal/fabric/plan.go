package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// WholeSwitch stands where a port's name would, for the settings of the switch itself.
const WholeSwitch = ""

// Plan is what it takes to give a port, or the whole switch, its settings.
type Plan struct {
	Edits []Edit
	// Pending maps what changes to "before -> after".
	Pending map[string]string
	Impact  impact.Level
	// Ports lists those that the edits change. EveryPort marks edits that can interrupt all others too.
	Ports     []string
	EveryPort bool
	Lost      []Loss
	// Notes say why the switch may refuse the edits.
	Notes    []string
	Warnings []Warning
	// UnwrittenSpeed is a wanted speed that is left to negotiation, because writing it would force the port.
	UnwrittenSpeed string
	// RestartsSwitchd marks edits that reset every port.
	RestartsSwitchd bool
	// RestartsFRR marks edits that are listed and rated with a restart of FRR.
	RestartsFRR bool
	// DroppedPeers are the BGP neighbours on Ports. With NeedsFarEnd, their sessions may stay down until the far end has changed too.
	DroppedPeers []string
	NeedsFarEnd  bool
}

// Warning is an outcome that the user may not expect. Summary follows the switch's name.
type Warning struct{ Summary, Detail string }

// Loss is a setting that goes with a port that ceases to exist, or leaves its bridge. Change is the key of Pending that names it.
type Loss struct{ Change, Setting string }

// Plan compares the wanted settings with the switch's. The empty value takes a key off, and an absent key is left alone.
func (c *Config) Plan(name string, want Settings) (Plan, error) {
	switch name {
	case WholeSwitch:
		return c.planSwitch(want)
	case BGP:
		return c.planBGP(want)
	}
	planner := c.planSettings
	if _, splits := want[Breakout]; splits {
		planner = c.planSplit
	}
	plan, err := planner(name, want)
	c.planDroppedSessions(&plan)
	return plan, err
}

func (c *Config) planSettings(name string, want Settings) (Plan, error) {
	port, err := c.Find(name)
	if err != nil {
		return Plan{}, err
	}
	if err := cmp.Or(c.check(name, port, want), c.checkLink(name, port, want)); err != nil {
		return Plan{}, err
	}
	requested := want
	port = c.beforePeer(name, c.beforeWatchdog(name, port))
	want = c.withImplied(name, port, want)

	plan := Plan{Pending: map[string]string{}, Ports: []string{name}, Warnings: c.linkWarnings(name, port.with(want), requested)}
	if c.leavesSpeedUnwritten(name, port, requested) {
		plan.UnwrittenSpeed = requested[Speed]
	}
	edit := Settings{}
	for key, value := range want {
		before, after := port.Value(key), cmp.Or(value, port.Defaults[key])
		if value == "" && port.Settings[key] == "" || value != "" && before == value {
			continue
		}
		edit[key] = value
		plan.Pending[string(key)] = describe(key, before) + " -> " + describe(key, after)
		if port.Value(State) != Down && disturbs(key, before, after) {
			plan.Impact = impact.LinkFlap
		}
	}
	plan.planNegotiation(port, want, edit)
	c.planAdaptiveRouting(&plan, name, port, port.with(edit))
	c.planBridge(&plan, port, want, edit)
	plan.leaveBridge(port, edit)
	c.planBridgeMTU(&plan, port.with(edit))
	if name == WholeSwitch && plan.Impact > impact.None {
		plan.EveryPort = true
	}
	if len(edit) == 0 && port.Dormant && want[State] != Down {
		// A dormant port comes up only when something is written to it, so write the wanted values although they are defaults.
		maps.Copy(edit, want)
		maps.DeleteFunc(edit, func(_ Key, value string) bool { return value == "" })
	}
	switch {
	case len(edit) == 0:
		return plan, nil
	case port.Dormant && want[State] == Down:
		edit[State] = Down
	case port.Dormant:
		plan.Pending[string(State)] = Down + " -> " + Up
	}
	plan.Edits, plan.Notes = []Edit{{name, edit}}, c.doubts(name, port, edit)
	return plan, nil
}

// PlanRemoval is Plan for a destroy. A port that no longer exists, or that keeps all its settings, needs no change.
func (c *Config) PlanRemoval(name string, want Settings) (Plan, error) {
	plan, err := c.Plan(name, want)
	if len(want) == 0 || errors.Is(err, ErrNoPort) {
		return Plan{}, nil
	}
	return plan, err
}

// withImplied adds what the wanted settings imply.
func (c *Config) withImplied(name string, port Port, want Settings) Settings {
	want = want.With(nil)
	if !c.Ethernet() && want[Speed] == auto {
		want[Speed] = ""
	}
	if c.leavesSpeedUnwritten(name, port, want) {
		want[Speed] = auto
	}
	dropUnreachableGateways(port, want)
	// A port is an access port or a trunk, never both.
	switch {
	case want[AccessVLAN] != "":
		want[TrunkVLANs], want[NativeVLAN] = "", ""
	case want.HasVLANs():
		want[AccessVLAN] = ""
	}
	switch {
	case want[Bridge] != "":
	case want.HasVLANs():
		want[Bridge] = cmp.Or(port.Settings[Bridge], DefaultBridge)
	case port.Settings.HasVLANs() && !port.Settings.With(want).HasVLANs():
		// Left in the bridge with no VLAN of its own, the port would carry them all.
		want[Bridge] = ""
	}
	return want
}

// planBridge sends a VLAN key again where the port moves to another bridge, or its bridge lacks the VLAN.
func (c *Config) planBridge(plan *Plan, port Port, want, edit Settings) {
	bridge := want[Bridge]
	var missing []int
	for _, key := range vlanKeys {
		value := port.Settings.With(want)[key]
		if edit[Bridge] != "" && value != "" {
			edit[key] = value
		}
		for _, vlan := range Numbers(want[key]) {
			if !slices.Contains(c.Bridges[bridge], vlan) {
				missing, edit[key] = append(missing, vlan), value
			}
		}
	}
	if len(missing) > 0 {
		plan.Pending["VLANs of "+bridge] = addsVLANs + describe(TrunkVLANs, FormatVLANs(missing))
	}
}

// leaveBridge lists the bridge settings that a port loses when it leaves its bridge.
func (p *Plan) leaveBridge(port Port, edit Settings) {
	if _, leaves := edit[Bridge]; !leaves || port.Settings[Bridge] == "" {
		return
	}
	var lost []string
	for _, key := range vlanKeys {
		if _, edited := edit[key]; !edited && port.Settings[key] != "" {
			lost = append(lost, string(key))
		}
	}
	for _, setting := range port.Foreign {
		if strings.HasPrefix(setting, "bridge.") {
			lost = append(lost, setting)
		}
	}
	p.addLosses(string(Bridge), lost)
}

// addLosses adds to a pending change the settings that it also removes.
func (p *Plan) addLosses(change string, settings []string) {
	if len(settings) > 0 {
		p.Pending[change] += withIts + strings.Join(settings, ", ")
	}
	for _, setting := range settings {
		p.Lost = append(p.Lost, Loss{change, setting})
	}
}

// disturbs reports whether a change can interrupt the traffic of a port that is up.
func disturbs(key Key, before, after string) bool {
	onlyAdds := subset(Items(before), Items(after))
	switch key {
	case Description, WatchdogInterval, WatchdogRobustness:
		return false
	case Addresses:
		return !onlyAdds || !keepsPrimaryAddress(before, after)
	case TrunkVLANs:
		// A trunk that lists none carries all.
		return !onlyAdds || before == ""
	}
	return before != after
}

// describe prints a value for a reviewer.
func describe(key Key, value string) string {
	switch {
	case value == "" && key == RoCE:
		return "off"
	case value == "":
		return "(unset)"
	case key == Description:
		return strconv.Quote(value)
	case key == TrunkVLANs:
		return strings.Join(VLANRanges(value), ",")
	}
	return value
}

// VLANRanges shortens a value of TrunkVLANs: "10,11,12,20" is "10-12" and "20".
func VLANRanges(value string) []string {
	var ranges []string
	for vlans := Numbers(value); len(vlans) > 0; {
		run := 1
		for run < len(vlans) && vlans[run] == vlans[0]+run {
			run++
		}
		if run < 3 {
			ranges, vlans = append(ranges, strconv.Itoa(vlans[0])), vlans[1:]
		} else {
			ranges, vlans = append(ranges, fmt.Sprintf("%d-%d", vlans[0], vlans[run-1])), vlans[run:]
		}
	}
	return ranges
}

// WithConsent raises the plan's impact if the user has given any consent, since the switch may then reset every port.
func (p Plan) WithConsent(consent Consent) Plan {
	if len(p.Edits) > 0 && consent != (Consent{}) {
		p.Impact, p.EveryPort = max(p.Impact, impact.LinkFlap), true
	}
	return p
}

// WithPort is the configuration with one port's settings put back to what an earlier read saw.
func (c *Config) WithPort(name string, settings Settings, dormant bool) *Config {
	changed := *c
	if port, exists := c.Ports[name]; exists {
		port.Settings, port.Dormant = settings, dormant
		changed.Ports = maps.Clone(c.Ports)
		changed.Ports[name] = port
	} else if name == WholeSwitch {
		changed.Global.Settings = settings
	} else if name == BGP {
		changed.Routing.Settings = settings
	}
	return &changed
}

// dropUnreachableGateways takes a gateway off with the address that led to it. Cumulus Linux fails the apply otherwise.
func dropUnreachableGateways(port Port, want Settings) {
	addresses, given := want[Addresses]
	if !given {
		return
	}
	gateways := Items(port.Settings[Gateways])
	kept := slices.DeleteFunc(slices.Clone(gateways), func(text string) bool {
		gateway, err := netip.ParseAddr(text)
		if err != nil || gateway.IsLinkLocalUnicast() {
			return false
		}
		inSubnet := func(prefix netip.Prefix) bool { return prefix.Contains(gateway) }
		// A gateway outside the port's subnets still needs some address of its family.
		inFamily := func(prefix netip.Prefix) bool { return prefix.Addr().Is4() == gateway.Is4() }
		lost := func(leads func(netip.Prefix) bool) bool {
			return anyPrefix(port.Settings[Addresses], leads) && !anyPrefix(addresses, leads)
		}
		return lost(inSubnet) || lost(inFamily)
	})
	if len(kept) < len(gateways) {
		want[Gateways] = strings.Join(kept, ",")
	}
}

func anyPrefix(addresses string, matches func(netip.Prefix) bool) bool {
	return slices.ContainsFunc(Items(addresses), func(address string) bool {
		prefix, err := netip.ParsePrefix(address)
		return err == nil && matches(prefix)
	})
}
