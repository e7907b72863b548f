package review

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// WriteJSON writes the whole report, for programs.
func WriteJSON(w io.Writer, r *Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// section is a titled list of findings, as the terminal and Markdown both show it.
type section struct {
	title    string
	findings []Finding
	// quoted findings are text from the plan, and not sentences.
	quoted bool
}

// losses comes before the rows, as no impact level tells of it.
func (r *Report) losses() section {
	return section{"Lost for good, and not only during the apply", r.Losses, true}
}

func (r *Report) problems() []section {
	return []section{
		{"Skipped, and left as they are", r.Skipped, true},
		{"Busy when the plan was made", r.Busy, true},
		{"Hosts at the far end, not drained for these changes", r.FarEnds, true},
		{"Host and switch disagree", r.foldMismatches(), true},
		{"Two switches disagree", r.UplinkMismatches, true},
		{"Staged with no activation", r.Staged, false},
		{"Also loaded, though in no target", r.AlsoActivates, true},
	}
}

// settings ends with the addresses, which are the longest list.
func (r *Report) settings() []section {
	return []section{{"MTU, QoS and link settings", r.LinkSettings(), true}, {"Addresses and routes", r.Addressing(), true}}
}

// foldMismatches names the switch's port only while the list is short.
func (r *Report) foldMismatches() []Finding {
	const short = 16
	all := remarks{}
	for _, m := range r.Mismatches {
		text := fmt.Sprintf("%s is %s on the host and %s on %s", m.Setting, m.HostValue, m.SwitchValue, m.Switch)
		if len(r.Mismatches) <= short {
			text += fmt.Sprintf(" %s (paired by %s)", m.SwitchPort, m.PairedBy)
		}
		all.add(m.Host, m.HostPort, text)
	}
	return all.fold()
}

func (f Finding) where() string { return strings.TrimSpace(f.Devices + " " + f.Ports) }

// Summary is a phrase such as "2 to create, 1 to update", and empty without changes.
func (c Counts) Summary() string {
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, what))
		}
	}
	add(c.Import, "to import")
	add(c.Create, "to create")
	add(c.Update, "to update")
	add(c.Replace, "to replace")
	add(c.Destroy, "to destroy")
	add(c.Forget, "to forget")
	add(c.Other, "of other providers")
	return strings.Join(parts, ", ")
}

// facts are the sentences under the headline.
func (r *Report) facts() []string {
	facts := []string{"Resources: " + cmp.Or(r.Counts.Summary(), "no changes") + "."}
	if r.Waves.Text != "" {
		facts = append(facts, "Activation: "+r.Waves.Text)
	}
	if r.Paired > 0 {
		facts = append(facts, fmt.Sprintf("Links: %d compared at both ends, with %s.", r.Paired, Plural(len(r.Mismatches), "disagreement", "disagreements")))
	}
	if r.PairedUplinks > 0 {
		facts = append(facts, fmt.Sprintf("Links between switches: %d compared at both ends, with %s.",
			r.PairedUplinks, Plural(len(r.UplinkMismatches), "disagreement", "disagreements")))
	}
	return facts
}
