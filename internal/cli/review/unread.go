package review

import (
	"fmt"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/base/group"
)

// fewestFolded is the fewest settings that are folded into one line, or into one entry of it.
const fewestFolded = 4

// unreadSetting is a line such as "rail0 roce trust: unknown -> dscp", in which "rail0 roce " is the place.
type unreadSetting struct{ line, place, name, value string }

// shortWhy is Why for the terminal and Markdown. A port that is not Ethernet yet has dozens of settings that cannot
// be read, which would bury its other changes, so those of one place share a line at the end.
func (c Change) shortWhy() (lines []string) {
	var unread []unreadSetting
	for _, line := range c.Why {
		setting, value, found := strings.Cut(line, ": unknown -> ")
		if !found {
			lines = append(lines, line)
			continue
		}
		start := strings.LastIndex(setting, " ") + 1
		unread = append(unread, unreadSetting{line, setting[:start], setting[start:], value})
	}
	for _, alike := range group.By(unread, func(s unreadSetting) string { return s.place }) {
		if len(alike) >= fewestFolded {
			lines = append(lines, fmt.Sprintf("%s%d settings, now unknown: %s (each is in --format json and html)", alike[0].place, len(alike), summarize(alike)))
			continue
		}
		for _, s := range alike {
			lines = append(lines, s.line)
		}
	}
	return lines
}

// summarize gives each value, except in a large family such as "spectrum_x.*".
func summarize(settings []unreadSetting) string {
	familyOf := func(s unreadSetting) string {
		family, _, _ := strings.Cut(s.name, ".")
		return family
	}
	var parts []string
	for _, family := range group.By(settings, familyOf) {
		first := family[0]
		switch {
		case len(family) < fewestFolded:
			for _, s := range family {
				parts = append(parts, s.name+"="+s.value)
			}
		case slices.ContainsFunc(family, func(s unreadSetting) bool { return s.value != first.value }):
			parts = append(parts, fmt.Sprintf("%s.* (%d values)", familyOf(first), len(family)))
		default:
			parts = append(parts, fmt.Sprintf("%s.* (%d, all %s)", familyOf(first), len(family), first.value))
		}
	}
	return strings.Join(parts, ", ")
}
