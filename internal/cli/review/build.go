package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

type builder struct {
	censor

	plan    *planFile
	report  *Report
	devices []*device
	byKey   map[deviceKey]*device
	pools   []*nodePool

	staged, also, unpaired remarks
}

func build(plan *planFile, options Options) (*Report, error) {
	b := &builder{censor: newCensor(plan), plan: plan, byKey: map[deviceKey]*device{}}
	b.staged, b.also, b.unpaired = remarks{}, remarks{}, remarks{}
	b.report = &Report{
		FormatVersion: FormatVersion, CLIVersion: b.quote(plan.TerraformVersion), PlannedAt: b.quote(plan.Timestamp),
		Rows: []Row{}, Mismatches: []Mismatch{}, UplinkMismatches: []Finding{}, Notes: []string{}, Hosts: []Device{}, Switches: []Device{},
	}
	b.collect(options.AttributeNames)
	for _, d := range b.devices {
		if d.Kind != Fabric && len(d.resources) > mostOnADevice {
			return nil, tooLarge("one %s has %d resources, and the limit is %d", d.Kind, len(d.resources), mostOnADevice)
		}
	}
	b.nameDevices()
	for _, d := range b.devices {
		b.matchActivations(d)
	}
	b.compareLinks()
	ends := b.findFarEnds(options.Log)
	ends.listLosses()
	b.foldRows()
	b.listInterfaces()
	b.countWaves(options)
	b.listPools(options)
	b.listSkipped()
	b.listDevices()
	ends.list()
	b.listBusy(options.Log)
	if b.exhausted() {
		return nil, tooLarge("its report would pass the limit of %d MiB", reportMiB)
	}
	b.report.Staged, b.report.AlsoActivates, b.report.Unpaired = b.staged.fold(), b.also.fold(), b.unpaired.fold()
	b.report.Headline = b.headline()
	return b.report, nil
}

func (b *builder) note(format string, arguments ...any) {
	b.report.Notes = append(b.report.Notes, fmt.Sprintf(format, arguments...))
}

func (b *builder) collect(attributeNames map[string][]string) {
	foreign := map[string]bool{}
	for _, source := range b.plan.ResourceChanges {
		action := actionOf(source.Change)
		switch {
		case source.Mode == tfjson.DataResourceMode:
		case strings.HasPrefix(source.Type, typePrefix):
			b.report.Counts.add(action, source.Change.Importing != nil)
			for _, r := range resourcesOf(source) {
				r.assess(attributeNames[source.Type])
				if r.is(typePool) {
					b.addPool(r)
				} else {
					b.add(r)
				}
			}
		case action != actionNone:
			b.report.Counts.Other++
			foreign[source.Type] = true
		}
	}
	if len(foreign) > 0 {
		b.note("Changes of other providers are not reviewed, and may disturb anything: %s.",
			b.quote(strings.Join(slices.Sorted(maps.Keys(foreign)), ", ")))
	}
	if len(b.plan.ActionInvocations) > 0 {
		b.note("The plan invokes actions, which are not reviewed and may disturb anything.")
	}
	if len(b.plan.DeferredChanges) > 0 || b.plan.Complete != nil && !*b.plan.Complete {
		b.note("The plan is partial, as with -target: what it leaves out is not reviewed.")
	}
}

func (c *Counts) add(action string, importing bool) {
	if importing {
		c.Import++
	}
	counters := map[string]*int{
		actionCreate: &c.Create, actionUpdate: &c.Update, actionOther: &c.Update,
		actionReplace: &c.Replace, actionDestroy: &c.Destroy, actionForget: &c.Forget,
	}
	if counter := counters[action]; counter != nil {
		*counter++
	}
}

func (b *builder) listDevices() {
	var down []string
	for _, d := range b.devices {
		for _, p := range d.sortedPorts() {
			d.Ports = append(d.Ports, p.Port)
		}
		b.report.Impact = max(b.report.Impact, d.Impact)
		switch d.Kind {
		case Host:
			b.report.Hosts = append(b.report.Hosts, d.Device)
		case Switch:
			b.report.Switches = append(b.report.Switches, d.Device)
		}
		if slices.ContainsFunc(d.resources, func(r *resource) bool { return r.now.get("reachable").data == false }) {
			down = append(down, d.Name)
		}
	}
	if len(down) > 0 {
		b.note("Not reachable when the plan was made, so it may miss their changes: %s.", ranges(down))
	}
}

var verbs = map[impact.Level][2]string{
	impact.LinkFlap:   {"flaps links", "flap links"},
	impact.VFReset:    {"resets cards or virtual functions", "reset cards or virtual functions"},
	impact.Reboot:     {"reboots", "reboot"},
	impact.PowerCycle: {"power-cycles", "power-cycle"},
}

// headline counts a device by what this apply does to it, which leaves out what is only staged.
func (b *builder) headline() string {
	counts, waiting, skipped, guessed := map[Kind]map[impact.Level]int{Host: {}, Switch: {}, Fabric: {}}, 0, 0, false
	for _, d := range b.devices {
		level, waits := impact.None, false
		for _, r := range d.resources {
			if waits = waits || r.unloaded; !r.unloaded {
				level, guessed = max(level, r.impact), guessed || r.worst != "" && r.impact > impact.None
			}
		}
		counts[d.Kind][level]++
		if waits {
			waiting++
		}
		if d.Skipped != "" {
			skipped++
		}
	}
	var parts []string
	for _, kind := range []Kind{Host, Switch, Fabric} {
		for level := impact.PowerCycle; level > impact.None; level-- {
			if n := counts[kind][level]; n > 0 && kind == Fabric {
				parts = append(parts, "a change to the fabric counts as "+level.String())
			} else if n > 0 {
				parts = append(parts, kind.count(n)+" "+verbs[level][min(n-1, 1)])
			}
		}
	}
	if guessed {
		parts[0] = "at worst, " + parts[0]
	}
	if len(parts) == 0 {
		parts = []string{"no host or switch is disturbed"}
		if b.report.Counts.Other > 0 {
			parts[0] += " by this provider"
		}
	}
	if lost := b.report.lossPhrase(); lost != "" {
		parts[0] = lost + "; besides that, " + parts[0]
	}
	if n := b.report.Waves.Count; n > 0 {
		parts = append(parts, "activation takes "+Plural(n, "wave", "waves"))
	}
	if skipped > 0 {
		parts = append(parts, Plural(skipped, "node is", "nodes are")+" skipped")
	}
	if waiting > 0 {
		parts = append(parts, Plural(waiting, "host has", "hosts have")+" changes staged with no activation")
	}
	if n := len(b.report.Mismatches); n > 0 {
		parts = append(parts, Plural(n, "setting differs", "settings differ")+" between host and switch")
	}
	if n := len(b.report.UplinkMismatches); n > 0 {
		parts = append(parts, Plural(n, "setting differs", "settings differ")+" between switches")
	}
	text := strings.Join(parts, "; ") + "."
	return strings.ToUpper(text[:1]) + text[1:]
}

// Plural gives a number with its noun, such as "1 host" or "2 hosts".
func Plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func (k Kind) count(n int) string {
	switch k {
	case Host:
		return Plural(n, "host", "hosts")
	case Switch:
		return Plural(n, "switch", "switches")
	}
	return string(k)
}
