package fabric

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// The parts of a pending change that Within reads back.
const (
	arrow     = " -> "
	withIts   = ", with its "
	addsVLANs = "adds "
	bridgeMTU = "MTU of "
)

// Listed is what a plan has shown of a change.
type Listed struct {
	Impact  impact.Level      `json:"impact"`
	Pending map[string]string `json:"pending"`
}

// Listed is what the plan shows.
func (p Plan) Listed() Listed { return Listed{p.Impact, p.Pending} }

// Within fails if the plan makes a change that was not listed, also one that the listed impact would cover.
func (p Plan) Within(listed Listed) error {
	unlisted := maps.Clone(p.Pending)
	maps.DeleteFunc(unlisted, func(name, change string) bool { return p.covers(name, listed.Pending[name], change) })
	switch {
	case len(unlisted) > 0:
		return staleError("make changes that the plan did not list", unlisted)
	case p.Impact > listed.Impact:
		return staleError(fmt.Sprintf("have impact %q, which is more than was planned", p.Impact), p.Pending)
	}
	return nil
}

func staleError(consequence string, changes map[string]string) error {
	return fmt.Errorf("the switch has changed since it was last refreshed, and this would now %s:%s\n"+
		"Nothing was written; plan again, with a refresh", consequence, impact.List(changes))
}

// covers accepts the listed change, or a part of it: the run's other resources may have done the rest.
func (p Plan) covers(name, listed, change string) bool {
	if listed == change {
		return true
	}
	if vlans, adds := strings.CutPrefix(change, addsVLANs); adds {
		needed, _ := Parse(TrunkVLANs, vlans)
		shown, _ := Parse(TrunkVLANs, strings.TrimPrefix(listed, addsVLANs))
		return subset(Items(needed), Items(shown))
	}
	if name == string(WatchdogPorts) || name == wokenPorts {
		return subset(portChanges(change), portChanges(listed))
	}
	if name == string(Description) {
		// It is the user's text, and may hold anything.
		return false
	}
	change, lost := cutLost(change)
	listed, shown := cutLost(listed)
	if slices.Contains(p.Ports, name) || strings.HasPrefix(name, bridgeMTU) {
		// Only the outcome counts: a port that goes may have been reset first, and another port may have lowered the bridge's MTU.
		_, change, _ = strings.Cut(change, arrow)
		_, listed, _ = strings.Cut(listed, arrow)
	}
	return change == listed && subset(lost, shown)
}

// cutLost splits a pending change from the list of settings that it also removes.
func cutLost(text string) (change string, lost []string) {
	change, settings, loses := strings.Cut(text, withIts)
	if loses {
		lost = strings.Split(settings, ", ")
	}
	return change, lost
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(item string) bool { return !slices.Contains(all, item) })
}

// CageSettings names the settings of each port that a change of a port's split could remove.
type CageSettings map[string][]string

// CageSettings covers the port itself, its sub-ports, and the neighbour that some splits disable.
func (c *Config) CageSettings(name string) CageSettings {
	cage := CageSettings{}
	for _, port := range append(c.Affected(name, c.Ports[name].Settings[Breakout]), c.cageName(cageOf(name)+1)) {
		if held := c.Ports[port].configuredNames(); len(held) > 0 {
			cage[port] = held
		}
	}
	return cage
}

// Covers fails if a split would remove a setting that was not there at the earlier read.
func (s CageSettings) Covers(split Plan) error {
	unlisted := map[string]string{}
	for _, lost := range split.Lost {
		if !slices.Contains(s[lost.Change], lost.Setting) {
			unlisted[lost.Change] = split.Pending[lost.Change]
		}
	}
	if len(unlisted) > 0 {
		return staleError("remove settings that the plan did not list", unlisted)
	}
	return nil
}
