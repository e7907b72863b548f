package nvconfig

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// LoadQuery gives the chip the parameters, values and printed identity of one
// device's real `query` output, best made with -e. Output that holds only array
// elements, such as that of `query 'MODULE_SPLIT_M0[0..15]'`, adds to the
// parameters; any other replaces them. On an error the chip is unchanged.
//
// A PCI_BUS row, or a row that the lab's table lacks, whose Current alone is off
// the default stays so across reboots, as such rows do on cards in service.
func (c *Chip) LoadQuery(text string) error {
	query, err := parseQuery(text)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()

	earlier := c.params
	if slices.ContainsFunc(query.rows, func(r loadedRow) bool { return r.name.index == whole }) {
		c.params = nil
		clear(c.resting)
		// A query does not print the elements of an array, so those are kept.
		maps.DeleteFunc(c.values, func(s slot, _ Value) bool { return find(earlier, s.param).length == 0 })
	} else {
		c.params = slices.Clone(earlier)
	}
	for _, row := range query.rows {
		c.loadRow(row)
	}
	for _, p := range earlier {
		if find(c.params, p.name) == nil && find(c.params, p.gate) != nil && !c.gateOpen(p) {
			c.params = append(c.params, p) // hidden rather than absent
		}
	}
	maps.DeleteFunc(c.values, func(s slot, _ Value) bool { return find(c.params, s.param) == nil })
	for i, p := range c.params {
		if p.gate != "" && find(c.params, p.gate) == nil {
			ungated := *p
			ungated.gate, ungated.gateOpenAt = "", nil
			c.params[i] = &ungated
		}
	}
	for key, field := range map[string]*string{
		"Device type": &c.model.DeviceType, "Name": &c.model.Name, "Description": &c.model.Description,
	} {
		if value, ok := query.header[key]; ok {
			*field = value
		}
	}
	return nil
}

func (c *Chip) loadRow(row loadedRow) {
	base, suffix, unit := row.name.split()
	known := find(table, base)
	p := param{name: base, tlv: "nv_" + strings.ToLower(base), scope: suffix, bits: 32, otherLabels: true}
	held := find(c.params, base)
	switch {
	case held != nil:
		p = *held
	case known != nil:
		p = *known
	}
	p.learn(row)
	if held == nil {
		c.params = append(c.params, &p)
	} else {
		c.params[slices.Index(c.params, held)] = &p
	}
	if p.scope == perPort && unit > c.ports() {
		c.model.Ports = unit
	}
	if row.cells[0].length > 0 {
		return
	}

	s := slot{base, unit, max(row.name.index, 0)}
	value := Value{row.cells[0].value, row.cells[1].value, row.cells[2].value}
	c.values[s] = value
	if known == nil && p.length == 0 {
		p.initial = value.Default
	}
	if (known == nil || p.tlv == pciBusTLV) && value.Next == value.Default {
		c.resting[s] = value.Current
	}
}

// learn adds to p what a row shows about it.
func (p *param) learn(row loadedRow) {
	p.readOnly = row.readOnly
	p.labels = maps.Clone(p.labels)
	p.length = max(p.length, row.name.index+1)
	for _, cell := range row.cells {
		p.length = max(p.length, cell.length)
		switch {
		case cell.blob:
			p.kind = blob
		case cell.label == "":
		case strings.HasPrefix(cell.label, "0x"):
			if p.kind != blob {
				p.kind = hexadecimal
			}
		case cell.label == "True" || cell.label == "False":
			p.kind, p.labels, p.otherLabels = enum, map[uint32]string{0: "False", 1: "True"}, false
		default:
			if p.labels == nil {
				p.labels = map[uint32]string{}
			}
			p.kind, p.labels[cell.value] = enum, cell.label
		}
	}
}

type loadedQuery struct {
	header map[string]string
	rows   []loadedRow
}

type loadedRow struct {
	name     paramName
	readOnly bool
	cells    [3]loadedCell // Default, Current, Next Boot
}

type loadedCell struct {
	label  string
	value  uint32
	length int // of the array that the cell stands for
	blob   bool
}

var (
	headerLine  = regexp.MustCompile(`^(Device type|Name|Description):\s*(.*)$`)
	otherDevice = regexp.MustCompile(`^Device #([2-9]|\d\d+):`)
	rowLine     = regexp.MustCompile(`^[* ](RO|  ) {5,6}([A-Za-z]\w*(?:\[\d{1,3}\])?) +(\S.*)$`)
	cellText    = regexp.MustCompile(`^(?:Array\[0\.\.(\d{1,3})\]|([0-9A-F]{32})|(\w+)\((\d+)\)|(\d+)|N/A)$`)
)

func parseQuery(text string) (loadedQuery, error) {
	query := loadedQuery{header: map[string]string{}}
	titles := ""
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = strings.TrimRight(line, " \t\r")
		header, row := headerLine.FindStringSubmatch(line), rowLine.FindStringSubmatch(line)
		switch {
		case header != nil:
			query.header[header[1]] = header[2]
		case otherDevice.MatchString(line):
			return query, fmt.Errorf("line %d starts another device: load the query of one device", i+1)
		case strings.HasPrefix(line, "-E-"):
			return query, fmt.Errorf("line %d shows that the query failed: %s", i+1, line)
		case strings.HasPrefix(line, "Configurations:"):
			titles = line
		case row != nil:
			parsed, err := parseRow(row[2], row[3], titles)
			if err != nil {
				return query, fmt.Errorf("line %d: %s: %w", i+1, row[2], err)
			}
			parsed.readOnly = row[1] == "RO"
			query.rows = append(query.rows, parsed)
		}
	}
	if len(query.rows) == 0 {
		return query, errors.New("the text has no parameter rows: give the output of `mlxconfig -d DEVICE -e query`")
	}
	return query, nil
}

func parseRow(name, values, titles string) (loadedRow, error) {
	names, err := newest.expandName(name)
	if err != nil {
		return loadedRow{}, err
	}
	var cells []loadedCell
	// In the older layouts, a value that fills its column touches the next.
	for field := range strings.FieldsSeq(strings.ReplaceAll(values, ")", ") ")) {
		cell, err := parseCell(field)
		if err != nil {
			return loadedRow{}, err
		}
		cells = append(cells, cell)
	}
	columns := 1 + strings.Count(titles, "Default") + strings.Count(titles, "Current")
	if titles == "" {
		columns = min(len(cells), 3)
	}
	if len(cells) != columns {
		return loadedRow{}, fmt.Errorf("%d values stand under %d titles", len(cells), columns)
	}
	next := cells[columns-1]
	row := loadedRow{name: names[0], cells: [3]loadedCell{cells[0], next, next}}
	if columns == 3 {
		row.cells[1] = cells[1]
	}
	return row, nil
}

func parseCell(text string) (loadedCell, error) {
	match := cellText.FindStringSubmatch(text)
	switch {
	case match == nil:
		return loadedCell{}, fmt.Errorf("%q is not a value that the tool prints", text)
	case text == "N/A":
		return loadedCell{value: math.MaxUint32}, nil
	case match[1] != "":
		last, err := strconv.Atoi(match[1])
		return loadedCell{length: last + 1}, err
	case match[2] != "":
		return loadedCell{length: len(match[2]) / 2, blob: true}, nil
	}
	value, err := strconv.ParseUint(match[4]+match[5], 10, 32)
	return loadedCell{label: match[3], value: uint32(value)}, err
}
