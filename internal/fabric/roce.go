package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// The settings of the whole switch that tune lossless RoCE.
const (
	// WatchdogPorts lists ports that have the PFC watchdog, as FormatPorts does. As a wanted value it can be PortsInUse,
	// and says nothing about other ports. In an Edit it lists those that get the watchdog.
	WatchdogPorts Key = "pfc_watchdog.ports"
	// WatchdogReleased, among wanted values, is the resource's earlier WatchdogPorts: only those ports can lose the
	// watchdog. In an Edit it lists those that do. A switch never reports it.
	WatchdogReleased   Key = "pfc_watchdog.released"
	WatchdogInterval   Key = "pfc_watchdog.polling_interval_ms"
	WatchdogRobustness Key = "pfc_watchdog.robustness"
	// LosslessShare and LossyShare are percentages of the buffer memory.
	LosslessShare Key = "buffer_shares.lossless"
	LossyShare    Key = "buffer_shares.lossy"
)

// PortsInUse stands for every data port that is in the switch's configuration.
const PortsInUse = "*"

// WatchdogSetting is the watchdog's name in a port's Foreign: it belongs to the whole switch's resource.
const WatchdogSetting = "qos.pfc-watchdog"

var losslessKeys = []Key{WatchdogPorts, WatchdogInterval, WatchdogRobustness, LosslessShare, LossyShare}

// The parts of the watchdog's pending changes.
const (
	wokenPorts    = "unconfigured ports"
	everyPortUsed = "off -> on: every port in use that lacks it"
)

// FormatPorts spells a list of ports.
func FormatPorts(names []string) string {
	return strings.Join(slices.Compact(slices.SortedFunc(slices.Values(names), hostrange.Compare)), ",")
}

func parseWatchdogPorts(text string) (string, error) {
	if text == PortsInUse {
		return text, nil
	}
	names := strings.Split(text, ",")
	for i, name := range names {
		var err error
		if names[i], err = ParsePort(name); err != nil {
			return "", fmt.Errorf(`%q is not the name of one port, such as "swp1" or "swp1s0"`, name)
		}
	}
	return FormatPorts(names), nil
}

// Releasing lets the wanted settings take the watchdog off the ports that a resource has held so far.
func (s Settings) Releasing(held Settings) Settings {
	if _, manages := s[WatchdogPorts]; !manages || held[WatchdogPorts] == "" {
		return s
	}
	return s.With(Settings{WatchdogReleased: held[WatchdogPorts]})
}

// portsOf spells out a wanted value of WatchdogPorts.
func (c *Config) portsOf(value string) []string {
	if value != PortsInUse {
		return Items(value)
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(c.Ports)), func(name string) bool {
		port, err := c.Find(name)
		return err != nil || port.Dormant
	})
}

func (c *Config) watched() []string { return Items(c.Global.Settings[WatchdogPorts]) }

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// watchesAny reports whether one of the ports in a wanted value has the watchdog.
func (c *Config) watchesAny(value string) bool {
	ports := c.portsOf(value)
	return len(without(ports, c.watched())) < len(ports)
}

func checkLossless(want Settings) error {
	for _, key := range losslessKeys {
		if attribute, _, _ := strings.Cut(string(key), "."); want[key] != "" && want[RoCE] == "lossy" {
			return SettingError{key, fmt.Errorf(`%s needs mode = "lossless": a lossy switch has neither PFC nor a lossless pool`, attribute)}
		}
	}
	lossless, errLossless := strconv.Atoi(want[LosslessShare])
	lossy, errLossy := strconv.Atoi(want[LossyShare])
	if errors.Join(errLossless, errLossy) == nil && lossless+lossy != 100 {
		return SettingError{LosslessShare, fmt.Errorf("the buffer shares %d and %d add up to %d; make that 100", lossless, lossy, lossless+lossy)}
	}
	return nil
}

// dropOtherTuning leaves out what no configuration can describe: tuning without lossless RoCE, and shares among other pools.
func dropOtherTuning(settings Settings) {
	if settings[RoCE] != "lossless" {
		maps.DeleteFunc(settings, func(key Key, _ string) bool { return slices.Contains(losslessKeys, key) })
	}
	if settings[LosslessShare] == "" || settings[LossyShare] == "" || checkLossless(settings) != nil {
		delete(settings, LosslessShare)
		delete(settings, LossyShare)
	}
}

// planSwitch is Plan for the whole switch, whose PFC watchdog is set port by port.
func (c *Config) planSwitch(want Settings) (Plan, error) {
	plain := want.With(nil)
	delete(plain, WatchdogPorts)
	delete(plain, WatchdogReleased)
	plan, err := c.planSettings(WholeSwitch, plain)
	if err := cmp.Or(err, checkLossless(want)); err != nil {
		return Plan{}, err
	}
	wanted := c.portsOf(want[WatchdogPorts])
	for _, name := range wanted {
		if _, err := c.Find(name); err != nil {
			return Plan{}, SettingError{WatchdogPorts, err}
		}
	}
	others := without(c.watched(), slices.Concat(wanted, c.portsOf(want[WatchdogReleased])))
	if _, changes := plan.Pending[string(RoCE)]; changes && want[RoCE] != "lossless" && len(others) > 0 {
		plan.Notes = append(plan.Notes, "The PFC watchdog needs lossless RoCE, and stays on "+hostrange.Compress(others)+", where this resource did not set it.")
	}
	c.planWatchdog(&plan, want, without(wanted, c.watched()), without(c.watched(), slices.Concat(wanted, others)))

	// The watchdog changes no buffer, so it takes only a reload of switchd.
	if c.NonAtomicACLs && slices.ContainsFunc(losslessKeys, func(key Key) bool { return plan.Pending[string(key)] != "" }) {
		plan.Impact = impact.LinkFlap
		c.planReload(&plan)
	}
	return plan, nil
}

func (c *Config) planWatchdog(plan *Plan, want Settings, on, off []string) {
	var changes []string
	switch {
	case want[WatchdogPorts] == PortsInUse && (len(on) > 0 || len(plan.Pending) > 0 || want[WatchdogReleased] != PortsInUse):
		// Listed with any write, since the run's other resources may put ports into use before it.
		changes = append(changes, everyPortUsed)
	case len(on) > 0:
		changes = append(changes, "off -> on: "+hostrange.Compress(on))
	}
	if len(off) > 0 {
		changes = append(changes, "on -> off: "+hostrange.Compress(off))
	}
	if len(changes) > 0 {
		plan.Pending[string(WatchdogPorts)] = strings.Join(changes, "; ")
	}
	if dormant := slices.DeleteFunc(slices.Clone(on), func(name string) bool { return !c.Ports[name].Dormant }); len(dormant) > 0 {
		plan.Pending[wokenPorts] = Down + arrow + Up + ": " + hostrange.Compress(dormant)
	}
	if len(on)+len(off) > 0 {
		plan.Edits = append(plan.Edits, Edit{WholeSwitch, Settings{WatchdogPorts: FormatPorts(on), WatchdogReleased: FormatPorts(off)}})
	}
}

// portChanges spells out a pending change such as "off -> on: swp[1-2]; on -> off: swp3", one item a port.
func portChanges(pending string) (items []string) {
	for part := range strings.SplitSeq(pending, "; ") {
		change, list, _ := strings.Cut(part, ": ")
		ports, err := hostrange.Expand(list)
		if err != nil || part == everyPortUsed {
			ports = []string{list}
		}
		for _, port := range ports {
			items = append(items, change+" "+port)
		}
	}
	return items
}

// beforeWatchdog is a port as the run's plan saw it, if the run has since given it the watchdog. That alone brings an
// unconfigured port up, but no traffic relies on it before it has its settings.
func (c *Config) beforeWatchdog(name string, port Port) Port {
	if c.beforeRun == nil || !slices.Contains(c.watched(), name) || slices.Contains(c.beforeRun.watched(), name) {
		return port
	}
	port.Foreign = without(port.Foreign, []string{WatchdogSetting})
	if was, existed := c.beforeRun.Ports[name]; (was.Dormant || !existed) && len(port.Settings) == 0 {
		port.Dormant = true
	}
	return port
}
