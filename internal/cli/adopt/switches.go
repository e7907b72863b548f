package adopt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// switchState is one switch as the configuration will have it.
type switchState struct {
	name             string
	roce             fields
	breakouts, ports []switchPort
	leftOut          []string

	config       *fabric.Config
	mayBeManaged managedCheck
	// released are the ports that a pool has taken.
	released []string
}

type switchPort struct {
	name     string
	settings fields
}

// The keys of each resource, in the order of writing.
var (
	roceKeys = []fabric.Key{
		fabric.RoCE, fabric.AdaptiveRouting,
		fabric.WatchdogPorts, fabric.WatchdogInterval, fabric.WatchdogRobustness, fabric.LosslessShare, fabric.LossyShare,
	}
	breakoutKeys = []fabric.Key{fabric.Breakout, fabric.LanesPerPort}
	portKeys     = []fabric.Key{
		fabric.State, fabric.Speed, fabric.Lanes, fabric.Width, fabric.VLs, fabric.MTU, fabric.FEC, fabric.AutoNegotiate,
		fabric.Bridge, fabric.AccessVLAN, fabric.TrunkVLANs, fabric.NativeVLAN, fabric.Addresses, fabric.VRF,
		fabric.AdaptiveRouting, fabric.Description,
	}
)

func describeSwitch(name string, config *fabric.Config) *switchState {
	s := &switchState{name: name, config: config}
	if config.Global.Settings[fabric.RoCE] != "" {
		s.roce = nest(s.take(config, fabric.WholeSwitch, roceKeys))
	}
	for _, port := range slices.SortedFunc(maps.Keys(config.Ports), hostrange.Compare) {
		held := config.Ports[port]
		if held.Role != fabric.Data || held.Settings[fabric.Breakout] == fabric.Disabled {
			continue
		}
		if held.Settings[fabric.Breakout] != "" {
			if settings := s.take(config, port, breakoutKeys); settings != nil {
				s.breakouts = append(s.breakouts, switchPort{port, settings})
			}
		}
		// A port that is split has its settings on its sub-ports.
		if _, err := config.Find(port); err == nil {
			if settings := s.take(config, port, portKeys); settings != nil {
				s.ports = append(s.ports, switchPort{port, settings})
			}
		}
	}
	return s
}

// take gives what an import yields for these keys. It is nil if none is set, or if the provider would refuse or change them.
func (s *switchState) take(config *fabric.Config, port string, keys []fabric.Key) fields {
	held, want := config.Configured(port), fabric.Settings{}
	var all fields
	var problem error
	for _, key := range keys {
		if held[key] == "" {
			continue
		}
		// Terraform normalises the text that it reads.
		text := cty.NormalizeString(config.ConfigValue(port, key))
		value, err := fabric.Parse(key, text)
		want[key], problem = value, cmp.Or(problem, err)
		all = append(all, switchField(key, text))
	}
	if all == nil {
		return nil
	}
	plan, err := config.Plan(port, want)
	if problem = cmp.Or(problem, err); problem == nil && len(plan.Edits) > 0 {
		problem = fmt.Errorf("managing it would change%s", impact.List(plan.Pending))
	}
	if problem != nil {
		s.leftOut = append(s.leftOut, fmt.Sprintf("%s %s: %v", s.name, cmp.Or(port, "RoCE"), problem))
		return nil
	}
	return all
}

// nest gathers keys such as "buffer_shares.lossy" into their objects.
func nest(flat fields) (all fields) {
	objects := map[string]fields{}
	for _, f := range flat {
		if object, key, isNested := strings.Cut(f.key, "."); isNested {
			objects[object] = append(objects[object], field{key, f.value})
		} else {
			all = append(all, f)
		}
	}
	if watchdog := objects["pfc_watchdog"]; watchdog != nil && watchdog[0].key != "ports" {
		// Without a list, every port in use would get the watchdog.
		objects["pfc_watchdog"] = slices.Insert(watchdog, 0, field{"ports", "[]"})
	}
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		all.add(name, objects[name].String())
	}
	return all
}

func switchField(key fabric.Key, text string) field {
	switch key {
	case fabric.Breakout, fabric.RoCE:
		return field{"mode", quote(text)}
	case fabric.TrunkVLANs:
		return field{string(key), inlineList(fabric.VLANRanges(text))}
	case fabric.Addresses, fabric.WatchdogPorts:
		return field{string(key), inlineList(fabric.Items(text))}
	case fabric.AutoNegotiate, fabric.AdaptiveRouting:
		return field{string(key), fmt.Sprint(text == fabric.On)}
	case fabric.MTU, fabric.Lanes, fabric.LanesPerPort, fabric.AccessVLAN, fabric.VLs,
		fabric.WatchdogInterval, fabric.WatchdogRobustness, fabric.LosslessShare, fabric.LossyShare:
		if strings.Trim(text, "0123456789") == "" {
			return field{string(key), text}
		}
	}
	return field{string(key), quote(text)}
}

// foldPorts lists each distinct setting once, with the ports that have it.
func foldPorts(ports []switchPort) string {
	if len(ports) == 0 {
		return "[]"
	}
	var lines strings.Builder
	for _, alike := range groupBy(ports, func(p switchPort) string { return p.settings.String() }) {
		var names []string
		for _, p := range alike {
			names = append(names, p.name)
		}
		entry := append(fields{{"ports", list(names)}}, alike[0].settings...)
		if strings.Contains(entry[0].value, "\n") {
			lines.WriteString(entry.block() + ",\n")
		} else {
			lines.WriteString(entry.String() + ",\n")
		}
	}
	return "[\n" + lines.String() + "]"
}

func (s *switchState) fields() fields {
	all := fields{{"breakouts", foldPorts(s.breakouts)}, {"ports", foldPorts(s.ports)}}
	if s.roce != nil {
		all = slices.Insert(all, 0, field{"roce", s.roce.String()})
	}
	return all
}

const perSwitch = `
switch_%[1]s%[2]s = merge(flatten([for name, switch in local.switches%[2]s : [for group in switch.%[1]s : {
for port in group.ports : "${name}/${port}" => merge(group, { switch = name, port = port })
}]])...)
`

// writeSwitches ends its names in suffix, which keeps them apart from an earlier run's.
func writeSwitches(d, imports *document, switches []*switchState, suffix string) {
	var roce, breakouts, ports []fields
	d.printf("\nlocals {\n# Switches with the same settings share an entry, and so do ports. Those with nothing set, or in a pool, are not listed.\nswitch_types%s = {\n", suffix)
	for i, alike := range groupBy(switches, func(s *switchState) string { return s.fields().String() }) {
		var names []string
		for _, s := range alike {
			names = append(names, s.name)
			for _, note := range s.leftOut {
				d.comment("Left out: %s", note)
			}
		}
		d.printf("type_%d = %s\n", i+1, append(fields{{"switches", list(names)}}, alike[0].fields()...).block())
		if alike[0].roce != nil {
			roce = append(roce, alike[0].roce)
		}
		for _, p := range alike[0].breakouts {
			breakouts = append(breakouts, p.settings)
		}
		for _, p := range alike[0].ports {
			ports = append(ports, p.settings)
		}
	}
	d.printf("}\n\nswitches%s = merge([for switch in local.switch_types%[1]s : { for name in switch.switches : name => switch }]...)\n", suffix)
	if roce != nil {
		d.printf("\nswitch_roce%s = { for name, switch in local.switches%[1]s : name => switch.roce if can(switch.roce) }\n", suffix)
	}
	if breakouts != nil {
		d.printf(perSwitch, "breakouts", suffix)
	}
	if ports != nil {
		d.printf(perSwitch, "ports", suffix)
	}
	d.printf("}\n")

	const onPort = "switch = each.value.switch\nport = each.value.port\n"
	afterSplits := ""
	if roce != nil {
		d.resource(imports, "connectx_switch_roce", "switch_roce", suffix, "switch = each.key\n"+optional(roce).join("\n"))
	}
	if breakouts != nil {
		afterSplits = "\n\ndepends_on = [connectx_switch_breakout.this" + suffix + "]"
		d.resource(imports, "connectx_switch_breakout", "switch_breakouts", suffix, onPort+optional(breakouts).join("\n"))
	}
	if ports != nil {
		d.resource(imports, "connectx_switch_port", "switch_ports", suffix, onPort+optional(ports).join("\n")+afterSplits)
	}
}
