package review

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/host/network"
)

const (
	unset      = "(unset)"
	afterApply = "(known after apply)"
)

var (
	// addressing differs from port to port, and so is listed apart from the settings that fold across a fleet.
	addressing = strings.Fields("name rdma_device addresses gateway gateway6 routes route_table vrf")
	// identifying tells the interfaces of one port apart.
	identifying = strings.Fields("vlan pkey")
	// shownSettings are the attributes that the review shows of each type, in order.
	shownSettings = map[string][]string{
		typeRoCE:  slices.Concat(identifying, addressing, strings.Fields("stable_names mtu speed autoneg fec qos spectrum_x")),
		typeIPoIB: slices.Concat(identifying, addressing, []string{"mtu"}),
		typeSwitchPort: slices.Concat(addressing,
			strings.Fields("mtu state speed auto_negotiate lanes width vls fec bridge access_vlan native_vlan trunk_vlans adaptive_routing")),
		typeSwitchRoCE: strings.Fields("qos adaptive_routing pfc_watchdog buffer_shares"),
	}
)

// listInterfaces reads the attributes and not pending_changes, which for a new or staged interface names only its boot file.
func (b *builder) listInterfaces() {
	b.report.Interfaces = []Interface{}
	for _, d := range b.devices {
		loaded := map[string]bool{}
		for _, r := range d.resources {
			if r.activates() {
				for _, target := range r.now.get("targets").texts() {
					loaded[target] = true
				}
			}
		}
		first := len(b.report.Interfaces)
		for _, r := range d.resources {
			if !r.remains() || !r.writes() && (!r.deferred() || !loaded[r.now.get("target").text()]) {
				continue
			}
			if settings := b.settings(r); len(settings) > 0 && b.take(d.Name, r.port.rail()) {
				var pool string
				if r.pool != nil {
					pool = b.quote(r.source.Address)
				}
				b.report.Interfaces = append(b.report.Interfaces, Interface{
					Device: d.Name, Kind: d.Kind, Port: r.port.rail(), Type: r.role, Pool: pool, Action: cmp.Or(r.action, "activate"),
					OnActivation: r.deferred(), Settings: settings,
				})
			}
		}
		slices.SortStableFunc(b.report.Interfaces[first:], func(x, y Interface) int { return CompareNames(x.Port, y.Port) })
	}
}

func (b *builder) settings(r *resource) (settings []Setting) {
	for _, name := range shownSettings[r.role] {
		now, before := r.now.get(name), r.before.get(name)
		if !now.isSet() && !before.isSet() || r.isReportedName(name) {
			continue
		}
		if name == "qos" && r.is(typeSwitchRoCE) && (r.now.get("mode").sensitive() || r.before.get("mode").sensitive()) {
			// The provider computes it from the mode.
			now.sensitiveMask, before.sensitiveMask = true, true
		}
		setting := Setting{Name: name, Value: b.formatSetting(name, now)}
		if r.before.data != nil && r.differs(name) {
			setting.Before = b.formatSetting(name, before)
		}
		if setting.Before == setting.Value && !now.sensitive() {
			setting.Before = ""
		}
		settings = append(settings, setting)
	}
	return settings
}

func (b *builder) formatSetting(name string, v value) string {
	switch {
	case v.sensitive() || v.data == nil:
	case name == "qos":
		return b.formatQoS(v)
	case name == "spectrum_x":
		return b.formatProfile(v)
	case name == "routes":
		return b.formatList(v, b.formatRoute)
	}
	return b.format(v)
}

func (b *builder) format(v value) string {
	if v.sensitive() {
		return hidden
	}
	switch v.data.(type) {
	case []any:
		return b.formatList(v, b.format)
	case map[string]any:
		var pairs []string
		for _, key := range v.keys() {
			pairs = append(pairs, b.quote(key)+"="+b.format(v.get(key)))
		}
		return strings.Join(pairs, " ")
	}
	switch {
	case v.unknown():
		return afterApply
	case v.data == nil:
		return unset
	}
	return b.quote(v.text())
}

func (b *builder) formatList(list value, format func(value) string) string {
	var texts []string
	for _, item := range list.items() {
		if b.take("") {
			texts = append(texts, format(item))
		}
	}
	return cmp.Or(strings.Join(texts, ", "), "none")
}

func (b *builder) formatRoute(route value) string {
	if route.data == nil {
		return b.format(route)
	}
	parts := []string{b.format(route.get("to"))}
	for _, name := range []string{"via", "metric"} {
		if part := route.get(name); part.isSet() {
			parts = append(parts, name, b.format(part))
		}
	}
	return strings.Join(parts, " ")
}

// formatProfile leaves out the text of a user's own profile. The changes list its values.
func (b *builder) formatProfile(profile value) string {
	text := b.format(profile.get("version"))
	if mode := profile.get("multiplane"); mode.isSet() {
		text += " " + b.format(mode)
	}
	if planes := profile.get("planes"); planes.isSet() {
		text += ", planes " + b.format(planes)
	}
	if profile.get("profile").isSet() {
		text += ", own profile"
	}
	return text
}

// formatQoS also shows the defaults, since the other end has to match them.
func (b *builder) formatQoS(qos value) string {
	var parts []string
	shown := []string{"mode"}
	for _, setting := range qosDefaults() {
		name, text := setting[0], setting[1]
		if given := qos.get(name); given.isSet() {
			text = b.format(given)
		}
		parts, shown = append(parts, name+" "+text), append(shown, name)
	}
	for _, name := range qos.keys() {
		if given := qos.get(name); given.isSet() && !slices.Contains(shown, name) {
			parts = append(parts, b.quote(name)+" "+b.format(given))
		}
	}
	return b.format(qos.get("mode")) + " (" + strings.Join(parts, ", ") + ")"
}

// qosDefaults pairs the QoS attributes that both ends of a link have with a host's defaults.
func qosDefaults() [][2]string {
	standard := network.DefaultQoS("")
	return [][2]string{
		{"trust", string(standard.Trust)}, {"dscp", strconv.Itoa(standard.DSCP)}, {"priority", strconv.Itoa(standard.Priority)},
		{"cnp_dscp", strconv.Itoa(standard.CNPDSCP)}, {"cnp_priority", strconv.Itoa(standard.CNPPriority)},
	}
}

// Addressing has a line for the addresses and routes of each interface, or in a long list for each series of them.
func (r *Report) Addressing() []Finding {
	lines := r.settingLines(true)
	if len(lines) > longList {
		return foldSeries(lines).fold()
	}
	return foldLines(lines)
}

// LinkSettings has the interfaces' other settings, with one line for all that have the same.
func (r *Report) LinkSettings() []Finding { return foldLines(r.settingLines(false)) }

// settingLine is some settings of one interface.
type settingLine struct {
	device, port, text string
	onSwitch           bool
}

func foldLines(lines []settingLine) []Finding {
	all := remarks{}
	for _, line := range lines {
		all.add(line.device, line.port, line.text)
	}
	return all.fold()
}

func (r *Report) settingLines(addresses bool) (lines []settingLine) {
	for _, each := range r.Interfaces {
		var identity, parts []string
		for _, setting := range each.Settings {
			text := setting.Name + " " + setting.Value
			if setting.Before != "" {
				text = setting.Name + " " + setting.Before + " -> " + setting.Value
			}
			if slices.Contains(identifying, setting.Name) {
				identity = append(identity, text)
			} else if slices.Contains(addressing, setting.Name) == addresses {
				parts = append(parts, text)
			}
		}
		if len(parts) > 0 {
			lines = append(lines, settingLine{each.Device, each.Port, strings.Join(append(identity, parts...), "; "), each.Kind == Switch})
		}
	}
	return lines
}
