package cabling

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"terraform.local/fabric/connectx/internal/base/sheet"
)

// column is what a column holds. A cable runs from its A end to its Z end.
type column int

const (
	aNode column = iota
	aPort
	zNode
	zPort
	aType
	zType
	railColumn
	planeColumn
	columnCount
)

var required = []column{aNode, aPort, zNode, zPort}

// layout has the headings that each column may have, the preferred one first.
type layout [columnCount][]string

var (
	hostLayout = layout{
		aNode:      {"host", "host name", "node", "node name", "server", "server name"},
		aPort:      {"host port", "rail", "host interface", "interface", "nic"},
		zNode:      {"switch", "switch name", "leaf", "leaf switch", "leaf name"},
		zPort:      {"switch port", "leaf port", "port"},
		railColumn: {"rail"}, planeColumn: {"plane"},
	}
	// NVIDIA's Cable Validation Tool has "A-Node Name" in its P2P file, and "A-Node" in the Links sheet of release 1.7.
	validationToolLayout = layout{
		aNode: {"a node name", "a node"}, aPort: {"a port"}, aType: {"a type"},
		zNode: {"z node name", "z node"}, zPort: {"z port"}, zType: {"z type"},
		railColumn: {"rail"}, planeColumn: {"plane"},
	}
)

// header is a row read as headings.
type header struct {
	cells []string
	// positions has every cell that bears a column's heading.
	positions map[column][]int
	// eitherWay is set if a host can be at the Z end too.
	eitherWay bool
}

// fold leaves a heading's letters and digits, in lower case.
func fold(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

func readHeader(cells []string) header {
	positions := map[string][]int{}
	for i, cell := range cells {
		heading := fold(cell)
		positions[heading] = append(positions[heading], i)
	}
	byHost := header{cells: cells, positions: hostLayout.find(positions)}
	byEnds := header{cells: cells, positions: validationToolLayout.find(positions), eitherWay: true}
	if byEnds.found() >= byHost.found() {
		return byEnds
	}
	return byHost
}

func (l *layout) find(positions map[string][]int) map[column][]int {
	found := map[column][]int{}
	for c, headings := range l {
		for _, heading := range headings {
			if at := positions[fold(heading)]; at != nil {
				found[column(c)] = at
				break
			}
		}
	}
	return found
}

func (h header) has(c column) bool { return h.positions[c] != nil }

// found counts the required columns.
func (h header) found() (count int) {
	for _, c := range required {
		if h.has(c) {
			count++
		}
	}
	return count
}

func (h header) complete() bool { return h.found() == len(required) }

func (h header) lacksOne() bool { return h.found() == len(required)-1 }

func (h header) whyIncomplete() error {
	if h.found() < 2 {
		return errNoHeader
	}
	names := []string{"host", "rail", "switch", "port"}
	if h.eitherWay {
		names = []string{"A-Node Name", "A-Port", "Z-Node Name", "Z-Port"}
	}
	var missing []string
	for i, c := range required {
		if !h.has(c) {
			missing = append(missing, names[i])
		}
	}
	return fmt.Errorf("the header %.40q has no column %s; add or rename one", h.cells[:min(len(h.cells), 20)], strings.Join(missing, " and no column "))
}

func (h header) checkDistinct() error {
	for c := range columnCount {
		if len(h.positions[c]) > 1 {
			return fmt.Errorf(`%d columns are headed %q; rename all but one, as in "host port" and "switch port"`, len(h.positions[c]), h.heading(c))
		}
	}
	return nil
}

func (h header) heading(c column) string { return h.cells[h.positions[c][0]] }

// cell takes off the marks that keep a spreadsheet from converting a value: '1/2 and ="1/2".
func (h header) cell(row sheet.Row, c column) string {
	if !h.has(c) {
		return ""
	}
	text := row.Cell(h.positions[c][0])
	if quoted, isFormula := strings.CutPrefix(text, `="`); isFormula {
		return strings.TrimSuffix(quoted, `"`)
	}
	return strings.TrimPrefix(text, "'")
}

// isNote tells a remark, a section's title or a total from a cable. A lone name or port is a cable with cells missing.
func (h header) isNote(row sheet.Row) bool {
	var filled []string
	for _, c := range required {
		if text := h.cell(row, c); text != "" {
			filled = append(filled, text)
		}
	}
	if len(filled) == 0 {
		return true
	}
	first := row.Cell(0)
	isMarked := func(text string) bool { return strings.HasPrefix(text, "#") && !formulaError.MatchString(text) }
	if isMarked(first) && slices.Contains(filled, first) || len(filled) == 1 && isMarked(filled[0]) {
		return true
	}
	isTotal := fold(first) == "total" && len(filled) < len(required)
	return isTotal || len(filled) == 1 && strings.ContainsAny(filled[0], " `")
}
