package review

import (
	"maps"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// loss is what a destroy takes from the devices behind a switch. Unlike a flap, it outlasts the apply.
type loss struct{ what, cause string }

var (
	lostLinks   = loss{"links", "the breakout is removed, and its sub-ports with it"}
	lostRoutes  = loss{"routes", "BGP is removed from this switch"}
	lostGateway = loss{"routes", "the port's addresses are removed"}
	lostBridge  = loss{"links", "the port leaves its bridge"}
)

// listLosses names the hosts and switches that destroys leave without links or routes.
func (f *farEnds) listLosses() {
	found, ofDevice := remarks{}, map[*device][]string{}
	var all []string
	for _, d := range f.devices {
		ends, rails := map[loss][]string{}, map[loss][]string{}
		for _, r := range d.resources {
			if l, ok := r.loss(); ok && !f.exhausted() {
				names := f.losers(r)
				f.take(names...)
				ends[l], rails[l] = append(ends[l], names...), append(rails[l], r.port.rail())
			}
		}
		for l := range rails {
			hosts, switches := f.hostsAndSwitches(ends[l])
			all = append(all, hosts...)
			for _, name := range ends[l] {
				if host := f.inPlan[deviceKey{Host, shortName(name)}]; host != nil {
					ofDevice[host] = append(ofDevice[host], l.what)
				}
			}
			text := l.describe(hosts, switches)
			for _, rail := range rails[l] {
				found.add(d.Name, rail, text)
			}
		}
	}
	for d, what := range ofDevice {
		d.Loses = strings.Join(distinct(what), " and ")
	}
	f.report.Losses = found.fold()
	f.report.LosingHosts = distinct(all)
}

// describe names switches only where no host is concerned, or they lose a link of their own.
func (l loss) describe(hosts, switches []string) string {
	var who []string
	if len(hosts) > 0 {
		who = append(who, ranges(hosts))
	}
	if len(switches) > 0 && (len(hosts) == 0 || l != lostRoutes) {
		who = append(who, "switch "+ranges(switches))
	}
	if len(who) == 0 {
		who = []string{"whatever is cabled there (the plan names nothing)"}
	}
	return strings.Join(who, " and ") + " will lose the " + l.what + " through here, as " + l.cause
}

// loss tells what a destroy takes away, unless another resource of the plan provides it.
func (r *resource) loss() (loss, bool) {
	if r.action != actionDestroy || r.impact == impact.None || r.pool != nil {
		return loss{}, false
	}
	drops := func(attribute string) bool {
		sets := func(other *resource) bool {
			v := other.now.get(attribute)
			return other.port == r.port && (v.text() != "" || len(v.items()) > 0 || v.unknown())
		}
		return sets(r) && !slices.ContainsFunc(find(r.device.resources, r.role), sets)
	}
	switch {
	case r.is(typeSwitchBGP):
		return lostRoutes, drops("asn")
	case r.is(typeBreakout):
		return lostLinks, len(r.subPorts()) > 0 && drops("mode")
	case r.is(typeSwitchPort) && drops("addresses"):
		return lostGateway, true
	case r.is(typeSwitchPort):
		return lostBridge, drops("bridge") || drops("access_vlan") || drops("trunk_vlans")
	}
	return loss{}, false
}

// subPorts is empty for a breakout that keeps its port whole.
func (r *resource) subPorts() []string {
	return slices.DeleteFunc(r.now.get("ports").texts(), func(name string) bool { return r.port != nil && portID(name) == r.port.id })
}

// losers lists the devices behind a resource. For BGP that includes those of the next switches, since a spine has no hosts of its own.
func (f *farEnds) losers(r *resource) (names []string) {
	known := f.hostOnPort[shortName(r.device.id)]
	switch {
	case r.is(typeSwitchBGP):
		for _, name := range slices.Compact(slices.Sorted(maps.Values(known))) {
			names = slices.AppendSeq(append(names, name), maps.Values(f.hostOnPort[shortName(name)]))
		}
	case r.is(typeBreakout):
		for _, name := range r.subPorts() {
			names = append(names, known[portID(name)])
		}
	case r.port != nil:
		names = []string{known[r.port.id]}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || shortName(name) == shortName(r.device.id) })
	return distinct(names)
}

// lossPhrase starts the headline. It is empty if nothing is lost.
func (r *Report) lossPhrase() string {
	switch {
	case len(r.LosingHosts) > 0:
		return Plural(len(r.LosingHosts), "host loses", "hosts lose") + " links or routes for good"
	case len(r.Losses) > 0:
		return "links or routes are removed for good"
	}
	return ""
}

// Loss is a phrase to follow the row's impact, such as ", but loses links for good". It is empty if nothing is lost.
func (r Row) Loss() string {
	switch {
	case r.Loses == "":
		return ""
	case r.Impact == impact.None:
		return ", but loses " + r.Loses + " for good"
	}
	return ", and loses " + r.Loses + " for good"
}
