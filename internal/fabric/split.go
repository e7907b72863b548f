package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/hardware/impact"
)

const unsplit = "1x"

// splitCount is 1 for a value of Breakout that makes no sub-ports.
func splitCount(mode string) int {
	count, _, _ := strings.Cut(mode, "x")
	number, _ := strconv.Atoi(count)
	return max(number, 1)
}

var digits = regexp.MustCompile(`\d+`)

// cageOf is the number of an Ethernet port or sub-port.
func cageOf(name string) int {
	cage, _ := strconv.Atoi(digits.FindString(name))
	return cage
}

// SubPorts names the ports that a mode makes of a port. Unsplit, that is the port itself.
func (s System) SubPorts(name, mode string) []string {
	if splitCount(mode) == 1 {
		return []string{name}
	}
	names := make([]string, splitCount(mode))
	for i := range names {
		names[i] = name + s.SubPortSeparator + strconv.Itoa(s.FirstSubPort+i)
	}
	return names
}

func (s System) cageName(cage int) string { return s.CagePrefix + strconv.Itoa(cage) }

// Disables names the neighbour that a mode takes the lanes of, if there is one.
func (c *Config) Disables(name, mode string) []string {
	if model, known := catalog.FindEthernetSwitch(c.Model); known && splitCount(mode) > model.MaxFreeSplit {
		return []string{c.cageName(cageOf(name) + 1)}
	}
	return nil
}

func (c *Config) disabledBy(name string) string {
	before := c.cageName(cageOf(name) - 1)
	if slices.Contains(c.Disables(before, c.Ports[before].Settings[Breakout]), name) {
		return before
	}
	return ""
}

// Affected lists a port, the sub-ports that a mode makes of it, and the neighbour that it disables.
func (c *Config) Affected(name, mode string) []string {
	return slices.Compact(slices.Concat([]string{name}, c.SubPorts(name, mode), c.Disables(name, mode)))
}

// normalizeSplit spells the wanted mode as the OS does. If the port's present mode means the same, it returns that one.
func (c *Config) normalizeSplit(port Port, want Settings) Settings {
	has, mode := port.Settings[Breakout], want[Breakout]
	switch {
	case mode == unsplit && has != unsplit && want[LanesPerPort] == "":
		mode = ""
	case c.SplitsByGeneration && mode == "2x" && splitCount(has) == 2:
		mode = has
	case c.SplitsByGeneration && mode == "2x" && len(port.Speeds) > 0:
		mode += "-" + port.Speeds[len(port.Speeds)-1]
	}
	want = Settings{LanesPerPort: port.Settings[LanesPerPort]}.With(want)
	if want[Breakout] = mode; mode == "" {
		want[LanesPerPort] = ""
	}
	return want
}

func (c *Config) planSplit(name string, want Settings) (Plan, error) {
	port, err := c.dataPort(name)
	if err != nil {
		return Plan{}, err
	}
	if port.Parent != "" {
		return Plan{}, fmt.Errorf("%s is a sub-port; split %s itself", name, port.Parent)
	}
	want = c.normalizeSplit(port, want)
	was, mode := port.Settings[Breakout], want[Breakout]
	plan := Plan{Pending: map[string]string{}}
	if was == mode && port.Settings[LanesPerPort] == want[LanesPerPort] {
		return plan, nil
	}
	if err := cmp.Or(c.check(name, port, want), c.checkSplit(name, port, want)); err != nil {
		return Plan{}, err
	}

	plan.Impact, plan.Ports = impact.LinkFlap, slices.Concat(c.Affected(name, was), c.Affected(name, mode))
	c.planReload(&plan)
	edit := Settings{Breakout: mode}
	if was != mode {
		plan.Pending[string(Breakout)] = cmp.Or(was, unsplit) + " -> " + cmp.Or(mode, unsplit)
	}
	if before, after := port.Settings[LanesPerPort], want[LanesPerPort]; before != "" || after != "" {
		if edit[LanesPerPort] = after; before != after {
			plan.Pending[string(LanesPerPort)] = describe(LanesPerPort, before) + " -> " + describe(LanesPerPort, after)
		}
	}
	plan.Edits = []Edit{{name, edit}}
	c.planPortsOfSplit(&plan, name, want)
	return plan, c.planNeighbour(&plan, name, was, mode)
}

// planPortsOfSplit says what becomes of each port that there is now.
func (c *Config) planPortsOfSplit(plan *Plan, name string, want Settings) {
	after := c.AfterSplit(name, want)
	for _, old := range c.SubPorts(name, c.Ports[name].Settings[Breakout]) {
		if !slices.Contains(c.SubPorts(name, want[Breakout]), old) {
			c.planPortLoss(plan, old, c.Ports[old], "removed")
			continue
		}
		cleared := Settings{}
		for _, key := range []Key{Speed, Lanes} {
			if value := c.Ports[old].Settings[key]; value != after.Ports[old].Settings[key] {
				cleared[key], plan.Pending[old+" "+string(key)] = "", value+" -> "+describe(key, "")
			}
		}
		if len(cleared) > 0 {
			plan.Edits = append(plan.Edits, Edit{old, cleared})
		}
	}
}

// planPortLoss records that a port ceases to exist, and what goes with it.
func (c *Config) planPortLoss(plan *Plan, name string, port Port, newState string) {
	plan.Pending[name] = port.Value(State) + " -> " + newState
	plan.addLosses(name, c.beforeWatchdog(name, port).configuredNames())
	c.planAdaptiveRouting(plan, name, port, Port{})
}

// configuredNames lists what is configured on a port, but for its split.
func (p Port) configuredNames() []string {
	var names []string
	for _, key := range p.Settings.Keys() {
		if key != Breakout && key != LanesPerPort && p.Settings[key] != p.Defaults[key] {
			names = append(names, string(key))
		}
	}
	if p.Bond != "" {
		names = append(names, "place in "+p.Bond)
	}
	return append(names, p.Foreign...)
}

func (c *Config) planNeighbour(plan *Plan, name, was, mode string) error {
	before, after := c.Disables(name, was), c.Disables(name, mode)
	switch {
	case len(before) > len(after):
		plan.Pending[before[0]] = Disabled + " -> usable"
		plan.Edits = append(plan.Edits, Edit{before[0], Settings{Breakout: ""}})
	case len(before) < len(after):
		neighbour, port := after[0], c.Ports[after[0]]
		if port.Role == Management || splitCount(port.Settings[Breakout]) > 1 {
			return SettingError{Breakout, fmt.Errorf("splitting %s %s would disable %s, which is split itself or carries management", name, mode, neighbour)}
		}
		c.planPortLoss(plan, neighbour, port, Disabled)
		plan.Edits = append(plan.Edits, Edit{neighbour, Settings{Breakout: Disabled}})
	}
	return nil
}

func (c *Config) checkSplit(name string, port Port, want Settings) error {
	mode, count := want[Breakout], splitCount(want[Breakout])
	model, known := catalog.FindEthernetSwitch(c.Model)
	_, generation, _ := strings.Cut(mode, "-")
	var err error
	switch lanes, _ := strconv.Atoi(want[LanesPerPort]); {
	case slices.ContainsFunc(c.SubPorts(name, port.Settings[Breakout]), func(sub string) bool { return c.Ports[sub].Role == Management }):
		err = fmt.Errorf("a sub-port of %s is a management port, which the provider never changes", name)
	case mode == "":
	case generation != "" && !c.SplitsByGeneration:
		err = fmt.Errorf(`this %s has no mode %s; write "2x"`, c.describe(), mode)
	case !c.Ethernet() && count != 2:
		err = fmt.Errorf(`this %s is an InfiniBand switch, whose ports split only in two; write "2x"`, c.describe())
	case c.SplitsByGeneration && generation == "":
		err = errors.New(`the switch does not say which speeds the port has; write "2x-hdr", "2x-ndr" or "2x-xdr"`)
	case generation != "" && len(port.Speeds) > 0 && !slices.Contains(port.Speeds, generation):
		err = fmt.Errorf("%s of this %s cannot run %s; it offers %s", name, c.describe(), generation, strings.Join(port.Speeds, ", "))
	case c.NeedsSplitProfile:
		err = errors.New(c.SplitProfileAdvice)
	case !known:
	case cageOf(name) > model.Cages:
		err = fmt.Errorf("%s of this %s has one lane, and cannot be split", name, c.describe())
	case count > model.MaxSplit:
		err = fmt.Errorf("the ports of this %s split into at most %d", c.describe(), model.MaxSplit)
	case count > model.MaxFreeSplit && cageOf(name)%2 == 0:
		err = fmt.Errorf("on this %s only an odd port splits %s, and that disables the even one after it", c.describe(), mode)
	case lanes*count > model.LanesPerCage:
		return SettingError{LanesPerPort, fmt.Errorf("%s has %d lanes, too few for %d ports of %d", name, model.LanesPerCage, count, lanes)}
	}
	if err != nil {
		return SettingError{Breakout, err}
	}
	return nil
}

// AfterSplit is the configuration once a port has been split as wanted, so that its sub-ports can be planned in the same run.
func (c *Config) AfterSplit(name string, want Settings) *Config {
	port := c.Ports[name]
	want = c.normalizeSplit(port, want)
	old, future := c.SubPorts(name, port.Settings[Breakout]), c.SubPorts(name, want[Breakout])

	after := *c
	after.Ports = maps.Clone(c.Ports)
	for _, gone := range old {
		delete(after.Ports, gone)
	}
	for _, neighbour := range c.Disables(name, port.Settings[Breakout]) {
		after.Ports[neighbour] = Port{Role: Data, Dormant: true, Defaults: port.Defaults, SpeedForces: port.SpeedForces}
	}
	port.Settings = port.Settings.With(want)
	after.Ports[name] = port
	for _, sub := range future {
		switch {
		case sub == name:
		case slices.Contains(old, sub):
			after.Ports[sub] = c.Ports[sub]
		case c.Ethernet():
			after.Ports[sub] = Port{Role: Data, Parent: name, Dormant: true, Defaults: port.Defaults, SpeedForces: port.SpeedForces}
		default:
			// Its defaults are not its parent's, so every setting counts as a change.
			after.Ports[sub] = Port{Role: Data, Parent: name, Defaults: Settings{State: Up}, Speeds: port.Speeds}
		}
		if kept := after.Ports[sub]; after.checkRate(sub, kept.Settings) != nil {
			kept.Settings = kept.Settings.With(Settings{Speed: "", Lanes: ""})
			after.Ports[sub] = kept
		}
	}
	return &after
}
