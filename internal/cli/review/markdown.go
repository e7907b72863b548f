package review

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

// GitHub takes 65,536 characters in a comment. These shares, in bytes, leave room for a workflow's own words.
const (
	listShare    = 5_000
	tableShare   = 10_000
	detailsShare = 22_000
	longestNames = 1_000
	// The interfaces' settings get what the others leave of this.
	wholeShare = 59_000
)

// WriteMarkdown writes the report for a comment on a pull request. It says what it leaves out to fit.
func WriteMarkdown(w io.Writer, r *Report) error {
	var out strings.Builder
	fmt.Fprintf(&out, "## ConnectX review: %s\n\n**%s**\n\n", code(r.Impact.String()), r.Headline)
	for _, fact := range r.facts() {
		out.WriteString("- " + prose(fact) + "\n")
	}
	writeSection(&out, r.losses(), listShare)
	var table, details, notes []string
	for _, row := range r.Rows {
		// "|" ends a cell even in a code span. Escaping it with a backslash fails if the name has one before it.
		devices := code(strings.ReplaceAll(shorten(row.Devices, longestNames), "|", `\u007c`))
		table = append(table, fmt.Sprintf("| %s | %s | %s | %s |\n", devices, row.Kind.count(len(row.Names)), code(row.Impact.String())+row.Loss(), row.Drain))
		details = append(details, rowDetails(row)...)
	}
	writeBlock(&out, "| Devices | Count | Impact | Drain |\n|---|---|---|---|\n", table, tableShare)
	for _, s := range r.problems() {
		writeSection(&out, s, listShare)
	}
	for _, note := range r.Notes {
		notes = append(notes, "- "+prose(shorten(note, longestNames))+"\n")
	}
	writeBlock(&out, "### Notes\n\n", notes, listShare)
	writeBlock(&out, "### What changes, and why\n\n", details, min(detailsShare, wholeShare-listShare-out.Len()))
	writeSection(&out, section{title: "Not compared", findings: r.Unpaired}, listShare)
	settings := r.settings()
	for i, s := range settings {
		writeSection(&out, s, (wholeShare-out.Len())/(len(settings)-i))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func rowDetails(row Row) []string {
	lines := []string{"- " + code(shorten(row.Devices, longestNames)) + "\n"}
	for _, change := range row.Changes {
		what := code(shorten(strings.TrimSpace(change.Type+" "+change.Ports), longestNames))
		line := fmt.Sprintf("  - %s %s: **%s**", change.Action, what, change.Impact)
		if change.Worst != "" {
			line += " at worst, as " + prose(change.Worst)
		}
		lines = append(lines, line+"\n")
		for _, why := range change.shortWhy() {
			lines = append(lines, "    - "+code(why)+"\n")
		}
	}
	return lines
}

func writeSection(out *strings.Builder, s section, share int) {
	text := prose
	if s.quoted {
		text = code
	}
	lines := make([]string, len(s.findings))
	for i, finding := range s.findings {
		lines[i] = "- " + code(shorten(finding.where(), longestNames)) + ": " + text(finding.Text) + "\n"
	}
	writeBlock(out, "### "+s.title+"\n\n", lines, share)
}

func writeBlock(out *strings.Builder, heading string, lines []string, share int) {
	if len(lines) > 0 {
		out.WriteString("\n" + heading)
	}
	for i, line := range lines {
		if share -= len(line); share < 0 {
			fmt.Fprintf(out, "\n*Left out to fit a comment: %s. The other formats have everything.*\n", Plural(len(lines)-i, "more line", "more lines"))
			return
		}
		out.WriteString(line)
	}
}

// code makes a code span, in which GitHub reads no Markdown, HTML, link or mention.
func code(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

var plainWord = regexp.MustCompile(`^\(?[A-Za-z0-9']*[,.;:)]*$`)

// prose puts each word of a sentence that has special characters into a code span.
func prose(sentence string) string {
	words := strings.Split(sentence, " ")
	for i, text := range words {
		if !plainWord.MatchString(text) {
			core := strings.TrimRight(text, ",.;:)")
			words[i] = code(core) + text[len(core):]
		}
	}
	return strings.Join(words, " ")
}
