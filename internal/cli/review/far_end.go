package review

import (
	"maps"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/fabric/ufm"
	"terraform.local/fabric/connectx/internal/hardware/impact"
)

const (
	notNamed   = "not named in the saved plan; see the warnings of terraform plan, or give review its --plan-log"
	notWarned  = "not all known: neither the saved plan nor its log names them; look at the cabling"
	notRead    = "not known: the provider could not read them, and the plan's warning says why"
	noName     = "a linked neighbour that gives no name; the plan's warning has its port"
	noneSeen   = "no host was seen there when the plan was made"
	perhapsAll = "all other hosts of the switch too if its ACL mode is non-atomic; see the warnings of terraform plan"
	// takeover is the key of pending_changes that shows a new owner, and changes nothing.
	takeover = "owner"
	// mostFarEnds bounds the names that a plan's ranges are expanded to.
	mostFarEnds = 1 << 20
)

// farEnds names the hosts that changes to switches and partitions disturb.
type farEnds struct {
	*builder

	// hostOnPort goes by a switch's short name and then its port.
	hostOnPort map[string]map[string]string
	hostOfGUID map[string]string
	// listed marks the switches whose ports a data source lists.
	listed map[string]bool
	// inPlan finds a device by its short name.
	inPlan map[deviceKey]*device
	budget int
	log    *PlanLog
}

func (b *builder) findFarEnds(log *PlanLog) *farEnds {
	f := &farEnds{
		builder: b, hostOnPort: map[string]map[string]string{}, hostOfGUID: map[string]string{}, listed: map[string]bool{},
		inPlan: map[deviceKey]*device{}, budget: mostFarEnds, log: log,
	}
	for _, d := range b.devices {
		if key := (deviceKey{d.Kind, shortName(d.id)}); f.inPlan[key] == nil || d.secret {
			f.inPlan[key] = d
		}
	}
	f.gather()
	return f
}

// hostsAndSwitches sorts neighbours by kind, under the names that the report shows. One that the plan does not know counts as a host.
func (f *farEnds) hostsAndSwitches(names []string) (hosts, switches []string) {
	for _, name := range names {
		short := shortName(name)
		if f.inPlan[deviceKey{Host, short}] == nil && (f.inPlan[deviceKey{Switch, short}] != nil || f.listed[short]) {
			switches = append(switches, f.shownName(name))
		} else {
			hosts = append(hosts, f.shownName(name))
		}
	}
	return hosts, switches
}

// shownName masks the name of a sensitive device.
func (f *farEnds) shownName(name string) string {
	for _, kind := range []Kind{Host, Switch} {
		if d := f.inPlan[deviceKey{kind, shortName(name)}]; d != nil && d.secret {
			return f.quote(d.Name)
		}
	}
	return f.quote(name)
}

func (f *farEnds) list() {
	found := remarks{}
	var allHosts, allSwitches []string
	for _, d := range f.devices {
		var hosts, switches []string
		var toHosts, toSwitches []*port
		for _, r := range d.resources {
			if r.impact == impact.None || f.exhausted() || r.kind == Host || !r.known() || r.is(typeTest) {
				continue
			}
			// A pool changes a switch port in the slot of the node behind it, and refuses a change that reaches further.
			if r.pool != nil {
				continue
			}
			names, caveats := f.describe(r)
			itsHosts, itsSwitches := f.hostsAndSwitches(names)
			if len(itsHosts) > 0 {
				hosts, toHosts = append(hosts, itsHosts...), append(toHosts, r.port)
			}
			if len(itsSwitches) > 0 {
				switches, toSwitches = append(switches, itsSwitches...), append(toSwitches, r.port)
			}
			for _, caveat := range caveats {
				found.add(d.Name, r.port.rail(), caveat)
			}
		}
		found.addPorts(d, toHosts, ranges(hosts))
		found.addPorts(d, toSwitches, "the traffic to and from switch "+ranges(switches))
		allHosts, allSwitches = append(allHosts, distinct(hosts)...), append(allSwitches, distinct(switches)...)
	}
	f.report.FarEnds, f.report.AffectedHosts, f.report.AffectedSwitches = found.fold(), distinct(allHosts), distinct(allSwitches)
}

// addPorts names no port if one of them is nil, which stands for the whole device.
func (r remarks) addPorts(d *device, ports []*port, text string) {
	if slices.Contains(ports, nil) {
		ports = []*port{nil}
	}
	for _, p := range ports {
		r.add(d.Name, p.rail(), text)
	}
}

// distinct is sorted, and never nil.
func distinct(names []string) []string {
	return append([]string{}, slices.Compact(slices.SortedFunc(slices.Values(names), CompareNames))...)
}

// describe gives the hosts that a change disturbs, and caveats on what that list may lack. At least one of the two is not empty.
func (f *farEnds) describe(r *resource) (hosts, caveats []string) {
	hosts, complete := f.hostsOf(r)
	warned, logged, whole := f.fromLog(r)
	// The provider has looked at the links. The rest of the plan also has hosts that are not linked there yet.
	if whole && !logged.unnamed {
		hosts = nil
	}
	hosts = append(hosts, warned...)
	if logged.unnamed {
		caveats = append(caveats, noName)
	}
	switch {
	case whole && len(hosts)+len(caveats) == 0:
		return nil, []string{noneSeen}
	case whole:
		return hosts, caveats
	case logged.unreadable:
		caveats = append(caveats, notRead)
	case complete && len(hosts) > 0:
	case f.log != nil:
		caveats = append(caveats, notWarned)
	default:
		caveats = append(caveats, notNamed)
	}
	if r.mayReloadSwitchd() {
		caveats = append(caveats, perhapsAll)
	}
	return hosts, caveats
}

// fromLog gives the hosts that a resource's warnings name, and whether those are all that the provider could see.
func (f *farEnds) fromLog(r *resource) (hosts []string, logged loggedFarEnds, whole bool) {
	if f.log == nil {
		return nil, logged, false
	}
	logged, whole = f.log.farEnds[r.source.Address]
	for _, list := range logged.lists {
		names, ok := f.expand(list)
		hosts, whole = append(hosts, names...), whole && ok
	}
	// With unknown inputs, the provider warns only of the resource's own ports.
	return hosts, logged, whole && !logged.unreadable && !r.now.get("impact").unknown()
}

// expand refuses a list that may have been cut short, which would lose hosts.
func (f *farEnds) expand(list string) (hosts []string, ok bool) {
	if list == "" || len(list) >= longestValue || f.budget <= 0 {
		return nil, false
	}
	hosts, err := hostrange.Expand(list)
	f.budget -= len(hosts)
	return hosts, err == nil
}

// hostsOf prefers the provider's own answer. A create and a destroy have none, so it works them out from the rest of the plan.
func (f *farEnds) hostsOf(r *resource) (hosts []string, complete bool) {
	if r.remains() {
		if hosts, ok := f.expand(r.now.get("affected_hosts").text()); ok {
			return hosts, true
		}
	}
	known, ports := f.hostOnPort[shortName(r.device.id)], r.now.get("affected_ports").texts()
	switch {
	case r.kind == Fabric:
		return f.hostsOfPartition(r)
	case r.port == nil || r.reachesEveryPort():
		return slices.Collect(maps.Values(known)), f.knowsAllFarEnds(r)
	}
	ports = append(ports, r.port.id)
	for _, name := range ports {
		if host := known[name]; host != "" {
			hosts = append(hosts, host)
		}
	}
	return hosts, len(hosts) > 0 && (len(ports) == 1 || f.knowsAllFarEnds(r))
}

func (f *farEnds) hostsOfPartition(r *resource) (hosts []string, complete bool) {
	guids, changesSetting := r.disturbedMembers()
	for _, guid := range guids {
		if host := f.hostOfGUID[guid]; host != "" {
			hosts = append(hosts, host)
		}
	}
	// A partition's setting affects all its members, and a resource that is not authoritative lists only its own.
	reachesOthers := changesSetting && r.remains() && r.now.get("authoritative").data == false
	return hosts, len(hosts) == len(guids) && !reachesOthers
}

// knowsAllFarEnds tells whether the plan has the far ends of all of a resource's ports, and not only of those that other resources manage.
func (f *farEnds) knowsAllFarEnds(r *resource) bool {
	if r.before.get("far_ends").isSet() && !r.reachesEveryPort() {
		return true
	}
	return len(f.hostOnPort[shortName(r.device.id)]) > 0 && f.listed[shortName(r.device.id)]
}

func (r *resource) reachesEveryPort() bool {
	pending := r.now.get("pending_changes").keys()
	return r.port != nil && (r.now.get("allow_switchd_restart").data == true || r.now.get("allow_file_overwrite").data == true ||
		slices.ContainsFunc(pending, func(key string) bool { return key == "switchd" || strings.HasPrefix(key, "MTU of ") }))
}

// mayReloadSwitchd marks a change that reloads switchd, and has no attribute that says how far that reaches.
// In non-atomic ACL mode it reaches every port, and a saved plan does not have the mode.
func (r *resource) mayReloadSwitchd() bool {
	switch {
	case r.port == nil || r.reachesEveryPort():
		return false
	case r.is(typeBreakout):
		// InfiniBand switches have no switchd, and no port named swp.
		return !r.remains() && strings.HasPrefix(r.port.id, "swp")
	case r.remains():
		return r.now.get("affected_hosts").text() == "" && slices.Contains(r.now.get("pending_changes").keys(), "adaptive_routing")
	}
	return r.now.get("adaptive_routing").data == true
}

// disturbedMembers lists a partition's members, except new ones and those that the change does not touch.
func (r *resource) disturbedMembers() (guids []string, changesSetting bool) {
	pending := r.now.get("pending_changes")
	for _, key := range pending.keys() {
		change := pending.get(key).text()
		joins := strings.HasPrefix(change, "absent ->") && !strings.HasSuffix(change, "index0")
		switch guid := portGUID(key); {
		case joins || key == takeover:
		case guid != "":
			guids = append(guids, guid)
		default:
			changesSetting = true
		}
	}
	if changesSetting || !r.remains() || r.action == actionReplace || pending.unknown() {
		for _, key := range slices.Concat(r.before.get("members").keys(), r.now.get("members").keys()) {
			guids = append(guids, portGUID(key))
		}
	}
	return guids, changesSetting
}

func portGUID(text string) string {
	guid, err := ufm.ParseGUID(text)
	if err != nil {
		return ""
	}
	return guid.String()
}

// gather collects what the plan knows of cabling. Each source overrides the one before: pools, paired ports, data sources, and the refresh.
func (f *farEnds) gather() {
	note := func(name, port, host string) {
		if name = shortName(name); f.hostOnPort[name] == nil {
			f.hostOnPort[name] = map[string]string{}
		}
		if host != "" {
			f.hostOnPort[name][portID(port)] = host
		}
	}
	// A node that leaves its pool has no paired ports, and is still cabled.
	for _, p := range f.pools {
		nodes := p.before.get("nodes")
		for _, node := range nodes.keys() {
			ends := nodes.get(node).get("switch_ports")
			for _, rail := range ends.keys() {
				if name, port, ok := strings.Cut(ends.get(rail).text(), "/"); ok && !ends.get(rail).sensitive() {
					note(name, port, node)
				}
			}
		}
	}
	for _, d := range f.devices {
		for _, p := range d.ports {
			if d.Kind == Switch && p.peer != nil {
				note(d.id, p.id, p.peer.device.id)
			}
		}
	}
	for _, facts := range f.dataSources("connectx_switch") {
		ports := facts.get("ports")
		for _, name := range ports.keys() {
			f.listed[shortName(facts.get("switch").text())] = true
			note(facts.get("switch").text(), name, ports.get(name).get("neighbor").get("system_name").text())
		}
	}
	for _, facts := range f.dataSources("connectx_adapters") {
		ports := facts.get("ports")
		for _, key := range ports.keys() {
			if guid := portGUID(ports.get(key).get("guid").text()); guid != "" {
				f.hostOfGUID[guid] = facts.get("host").text()
			}
		}
	}
	for _, d := range f.devices {
		for _, r := range d.resources {
			ends := r.before.get("far_ends")
			for _, key := range ends.keys() {
				if r.kind == Fabric {
					f.hostOfGUID[key] = ends.get(key).text()
				} else {
					note(r.before.get("switch").text(), key, ends.get(key).text())
				}
			}
		}
	}
}
