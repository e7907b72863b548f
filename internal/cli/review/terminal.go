package review

import (
	"fmt"
	"io"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// These are the parameters of the terminal's "select graphic rendition".
const bold, warning = "1", "1;33"

var impactColours = map[impact.Level]string{
	impact.None: "32", impact.LinkFlap: "33", impact.VFReset: "1;33", impact.Reboot: "1;31", impact.PowerCycle: "1;35",
}

type terminal struct {
	strings.Builder

	colour bool
}

// WriteTerminal writes the report as plain text, with colours if asked.
func WriteTerminal(w io.Writer, r *Report, colour bool) error {
	t := &terminal{colour: colour}
	fmt.Fprintf(t, "%s\n\nWorst impact: %s\n%s\n", t.paint(bold, r.Headline), t.level(r.Impact, 0), strings.Join(r.facts(), "\n"))
	t.section(warning, r.losses())
	for _, row := range r.Rows {
		t.row(row)
	}
	for _, s := range r.settings() {
		t.section(bold, s)
	}
	for _, s := range r.problems() {
		t.section(warning, s)
	}
	t.section(bold, section{title: "Not compared", findings: r.Unpaired})
	if len(r.Notes) > 0 {
		fmt.Fprintf(t, "\n%s\n  %s\n", t.paint(warning, "Notes"), strings.Join(r.Notes, "\n  "))
	}
	_, err := io.WriteString(w, t.String())
	return err
}

func (t *terminal) paint(style, text string) string {
	if !t.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (t *terminal) level(level impact.Level, width int) string {
	return t.paint(impactColours[level], fmt.Sprintf("%-*s", width, level))
}

func (t *terminal) row(row Row) {
	width := len(impact.PowerCycle.String())
	indent := strings.Repeat(" ", width+6)
	fmt.Fprintf(t, "\n%s (%s): %s", t.paint(bold, row.Devices), row.Kind.count(len(row.Names)), t.level(row.Impact, 0))
	if loss := row.Loss(); loss != "" {
		t.WriteString(t.paint(warning, loss))
	}
	if row.Drain != "" {
		t.WriteString(", " + row.Drain)
	}
	t.WriteString("\n")
	for _, change := range row.Changes {
		fmt.Fprintf(t, "  %s  %s\n", t.level(change.Impact, width), strings.TrimSpace(change.Action+" "+change.Type+" "+change.Ports))
		if change.Worst != "" {
			t.WriteString(indent + "worst case: " + change.Worst + "\n")
		}
		for _, why := range change.shortWhy() {
			t.WriteString(indent + why + "\n")
		}
	}
}

func (t *terminal) section(style string, s section) {
	if len(s.findings) > 0 {
		fmt.Fprintf(t, "\n%s\n", t.paint(style, s.title))
	}
	for _, finding := range s.findings {
		fmt.Fprintf(t, "  %s: %s\n", finding.where(), finding.Text)
	}
}
