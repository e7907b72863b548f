package review

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/base/group"
	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// foldRows puts devices in one row if their changes differ only in addresses.
func (b *builder) foldRows() {
	rows := map[*device]Row{}
	var changed []*device
	for _, d := range b.devices {
		if changes := b.changes(d); len(changes) > 0 {
			rows[d] = Row{Kind: d.Kind, Impact: d.Impact, Loses: d.Loses, Drain: d.drain(), Changes: changes}
			changed = append(changed, d)
		}
	}
	slices.SortStableFunc(changed, func(x, y *device) int { return cmp.Compare(y.Impact, x.Impact) })
	for index, alike := range group.By(changed, func(d *device) string { return rows[d].signature() }) {
		row := rows[alike[0]]
		for _, d := range alike {
			for i, change := range rows[d].Changes {
				for j, why := range change.Why {
					row.Changes[i].Why[j] = common(row.Changes[i].Why[j], why)
				}
			}
			row.Names, d.Row = append(row.Names, d.Name), index
		}
		row.Devices = ranges(row.Names)
		b.report.Rows = append(b.report.Rows, row)
	}
}

func (r Row) signature() string {
	var text strings.Builder
	fmt.Fprintln(&text, r.Kind, r.Loses, r.Drain)
	for _, change := range r.Changes {
		fmt.Fprintln(&text, change.Type, change.Action, change.Ports, change.Impact, change.Worst)
		for _, why := range change.Why {
			fmt.Fprintln(&text, generalize(why))
		}
	}
	return text.String()
}

type changeKey struct {
	typeName, action, worst string
	impact                  impact.Level
}

// changes folds a device's resources, and marks the device and its ports with what they do.
func (b *builder) changes(d *device) (changes []Change) {
	rails, reasons := map[changeKey][]string{}, map[changeKey][]reason{}
	for _, r := range d.resources {
		if !b.take(d.Name) {
			return nil
		}
		why := b.reasons(r)
		b.mark(r, why)
		if r.action != actionNone {
			key := changeKey{b.quote(r.source.Type), r.action, b.quote(r.worst), r.impact}
			rails[key], reasons[key] = append(rails[key], r.port.rail()), append(reasons[key], why...)
		}
	}
	for key := range rails {
		ports := ranges(rails[key])
		changes = append(changes, Change{
			Type: key.typeName, Action: key.action, Ports: ports, Impact: key.impact, Worst: key.worst, Why: foldReasons(reasons[key], ports),
		})
	}
	slices.SortFunc(changes, func(x, y Change) int {
		return cmp.Or(cmp.Compare(y.Impact, x.Impact), cmp.Compare(x.Type, y.Type), cmp.Compare(x.Action, y.Action), cmp.Compare(x.Worst, y.Worst))
	})
	return changes
}

func (b *builder) mark(r *resource, why []reason) {
	r.device.Impact, r.device.Changed = max(r.device.Impact, r.impact), r.device.Changed || r.writes()
	for _, p := range r.affectedPorts() {
		p.Impact, p.Changed, p.Staged = max(p.Impact, r.impact), p.Changed || r.writes(), p.Staged || r.unloaded
		for _, reason := range why {
			if !b.take(reason.text) {
				return
			}
			p.Why = append(p.Why, reason.text)
		}
	}
	for _, reason := range why {
		if r.port == nil && reason.port != nil {
			reason.port.Why = append(reason.port.Why, reason.text)
		}
	}
}

// foldReasons names the ports of a line only where they are not all of the change's.
func foldReasons(reasons []reason, allPorts string) []string {
	ofAll, ofSome := []string{}, []string{}
	for _, alike := range group.By(reasons, func(r reason) string { return generalize(r.text) }) {
		text := alike[0].text
		var rails []string
		for _, r := range alike {
			text, rails = common(text, r.text), append(rails, r.port.rail())
		}
		if ports := ranges(rails); ports == allPorts || ports == "" {
			ofAll = append(ofAll, text)
		} else {
			ofSome = append(ofSome, ports+" "+text)
		}
	}
	return append(ofAll, ofSome...)
}

// common merges two lines that generalize to the same text.
func common(a, b string) string {
	if a == b {
		return a
	}
	return generalize(a)
}

var (
	addressLike = regexp.MustCompile(`\b\d+(\.\d+){3}\b|(\b[[:xdigit:]]+|\B):[[:xdigit:]]*:[[:xdigit:]:.]*|\b0x[[:xdigit:]]{16}\b`)
	description = regexp.MustCompile(`\bdescription: .*`)
)

// generalize replaces the parts of a line that always differ from port to port: IP and MAC addresses, GUIDs and descriptions.
// BGP aggregates stay, since they are the address plan.
func generalize(line string) string {
	if strings.HasPrefix(line, "aggregate ") {
		return line
	}
	line = description.ReplaceAllLiteralString(line, "description: (varies)")
	return addressLike.ReplaceAllStringFunc(line, func(match string) string {
		address, err := netip.ParseAddr(match)
		_, macErr := net.ParseMAC(match)
		if err == nil && !address.IsUnspecified() || macErr == nil || strings.HasPrefix(match, "0x") {
			return "(varies)"
		}
		return match
	})
}

// remarks holds the ports that a finding applies to, by its text and the device's name.
type remarks map[string]map[string][]string

func (r remarks) add(device, rail, text string) {
	if r[text] == nil {
		r[text] = map[string][]string{}
	}
	r[text][device] = append(r[text][device], rail)
}

func (r remarks) fold() []Finding {
	findings := []Finding{}
	for text, devices := range r {
		byPorts := map[string][]string{}
		for name, rails := range devices {
			ports := ranges(rails)
			byPorts[ports] = append(byPorts[ports], name)
		}
		for ports, names := range byPorts {
			findings = append(findings, Finding{Devices: ranges(names), Ports: ports, Text: text})
		}
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(CompareNames(a.Devices, b.Devices), CompareNames(a.Ports, b.Ports), cmp.Compare(a.Text, b.Text))
	})
	return findings
}
