// Package cabling reads cabling sheets, and gives rails their addresses in NVIDIA's scheme.
package cabling

import (
	"errors"
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/base/capped"
	"terraform.local/fabric/connectx/internal/base/sheet"
)

// Link is one cable, from a switch port to either a host or a peer switch.
type Link struct {
	// Row is the number that a spreadsheet shows.
	Row          int
	Switch, Port string

	Host, HostPort string
	// Rail and Plane count from 0, and are nil if the sheet does not give them.
	Rail, Plane *int

	PeerSwitch, PeerPort string
}

// maxProblems keeps a fault in every row from filling the screen.
const maxProblems = 10

var sizeLimit = capped.Limit{What: "a cabling sheet", MiB: 16}

var errNoHeader = errors.New("the sheet has no header: one row must name the columns host, rail, switch and port, " +
	"or A-Node Name, A-Port, Z-Node Name and Z-Port")

// Parse reads a sheet that was saved as CSV, or pasted from a spreadsheet.
func Parse(content []byte) ([]Link, error) {
	if err := sizeLimit.Check(int64(len(content))); err != nil {
		return nil, err
	}
	var closest header
	table := sheet.Open(content, func(cells []string) bool {
		h := readHeader(cells)
		if h.found() > closest.found() {
			closest = h
		}
		return h.complete() || h.lacksOne()
	})
	if table == nil {
		return nil, closest.whyIncomplete()
	}
	rows := []sheet.Row{table.Header}
	for row, err := range table.Rows() {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return FromRows(rows)
}

// FromRows reads the rows of a sheet. Each header holds for the rows below it, and what is above the first is ignored.
func FromRows(rows []sheet.Row) ([]Link, error) {
	var (
		columns  header
		links    []Link
		problems []error
	)
	used := newUsage()
	for _, row := range rows {
		h := readHeader(row.Cells)
		if h.lacksOne() {
			// Skipped as a title, it would take its cables with it.
			return nil, fmt.Errorf("row %d: %w", row.Number, h.whyIncomplete())
		}
		if h.complete() {
			if err := h.checkDistinct(); err != nil {
				return nil, fmt.Errorf("row %d: %w", row.Number, err)
			}
			columns = h
			continue
		}
		if !columns.complete() || columns.isNote(row) {
			continue
		}
		link, err := columns.link(row)
		if err == nil {
			err = used.add(link)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("row %d: %w", row.Number, err))
		}
		links = append(links, link)
	}
	switch more := len(problems) - maxProblems; {
	case more > 0:
		return nil, errors.Join(slices.Concat(problems[:maxProblems], []error{fmt.Errorf("and %d more", more)})...)
	case len(problems) > 0:
		return nil, errors.Join(problems...)
	case !columns.complete():
		return nil, errNoHeader
	case len(links) == 0:
		return nil, errors.New("the sheet has no cable below its header")
	}
	return links, nil
}
