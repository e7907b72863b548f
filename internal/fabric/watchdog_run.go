package fabric

import (
	"slices"
	"strings"
)

// watchdogRun is what a run's writes have settled about the PFC watchdog. The switch's resource and those of its
// ports are applied in any order, and must come to the same end.
type watchdogRun struct {
	// everyPort is set once a plan has promised the watchdog to every port in use.
	everyPort bool
	// shut has the ports that must be down, and so far are only because nothing is configured on them.
	shut []string
}

// with adds what a batch settles.
func (r watchdogRun) with(base *Config, jobs []*job) watchdogRun {
	for _, j := range jobs {
		r.everyPort = r.everyPort || strings.HasPrefix(j.plan.Pending[string(WatchdogPorts)], everyPortUsed)
		if j.Want[State] == Down && len(j.plan.Edits) == 0 && base.Ports[j.Port].Settings[State] == "" {
			r.shut = append(slices.Clone(r.shut), j.Port)
		}
	}
	return r
}

// complete gives the watchdog to the ports that a batch puts into use, and keeps it from bringing up those that must be down.
func (r watchdogRun) complete(base *Config, jobs []*job, edits []Edit) []Edit {
	var used []string
	for _, j := range jobs {
		if _, splits := j.Want[Breakout]; r.everyPort && !splits && !j.Removal && len(j.plan.Edits) > 0 {
			used = append(used, j.plan.Ports...)
		}
	}
	watched := base.watched()
	used = slices.DeleteFunc(without(used, watched), func(name string) bool { return base.Ports[name].Role != Data })
	if len(used) > 0 {
		edits = append(edits, Edit{WholeSwitch, Settings{WatchdogPorts: FormatPorts(used)}})
	}
	for _, edit := range edits {
		watched = append(watched, Items(edit.Values[WatchdogPorts])...)
	}
	for _, name := range r.shut {
		if slices.Contains(watched, name) && base.Ports[name].Settings[State] == "" {
			edits = append(edits, Edit{name, Settings{State: Down}})
		}
	}
	return edits
}
