// Package sheet reads CSV files and numbers as spreadsheets save them.
package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"terraform.local/fabric/connectx/internal/base/usertext"
)

// Sheet is a CSV file whose header has been found.
type Sheet struct {
	Header    Row
	Separator rune

	text   string
	reader *csv.Reader
	// hidden counts the lines so far that a spreadsheet gives no row of their own.
	hidden int
}

// Row has its cells trimmed.
type Row struct {
	// Line is where a text editor shows the row, and Number where a spreadsheet does.
	Line, Number int
	Cells        []string
}

// Cell is empty for a column that the row lacks.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Text reads what is not Unicode as Windows-1252, in which Excel saves plain "CSV".
func Text(content []byte) string {
	text := usertext.Decode(string(content))
	if !utf8.ValidString(text) {
		text, _ = charmap.Windows1252.NewDecoder().String(text) // every byte has a meaning there
	}
	return usertext.Plain(text)
}

// Open finds the separator that gives the file a header, and skips the title rows above that. It returns nil if none does.
func Open(content []byte, isHeader func(cells []string) bool) *Sheet {
	text := Text(content)
	for _, separator := range ",;\t|" {
		s := &Sheet{Separator: separator, text: text, reader: newReader(text, separator)}
		s.reader.LazyQuotes = true // for cells such as 19" rack
		for row, err := range s.Rows() {
			if err == nil && isHeader(row.Cells) {
				s.Header = row
				return s
			}
		}
	}
	return nil
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// Rows yields the rows that have not been read yet, except empty ones.
func (s *Sheet) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for {
			row, err := s.next()
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil && strings.Join(row.Cells, "") == "" {
				continue
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// separatorLine tells Excel the separator, and Excel does not show it.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=."?\n`)

func (s *Sheet) next() (Row, error) {
	start := s.reader.InputOffset()
	cells, err := s.reader.Read()
	if err != nil {
		return Row{}, err
	}
	line, _ := s.reader.FieldPos(0)
	// With lazy quotes, one that is never closed would swallow the following rows unnoticed.
	if raw := strings.Trim(s.text[start:s.reader.InputOffset()], "\n"); strings.Contains(raw, "\n") {
		if _, err := newReader(raw, s.Separator).Read(); err != nil {
			return Row{}, fmt.Errorf("a quote on line %d is not closed; close it, and double any quote inside the cell", line)
		}
	}
	number := line - s.hidden
	if line == 1 && separatorLine.MatchString(s.text) {
		s.hidden++
	}
	for i, cell := range cells {
		s.hidden += strings.Count(cell, "\n")
		cells[i] = strings.TrimSpace(cell)
	}
	return Row{line, number, cells}, nil
}

// DecimalMark is the mark that the separator implies: spreadsheets use semicolons where the comma is the decimal mark.
// Tabs imply none.
func (s *Sheet) DecimalMark() DecimalMark {
	return map[rune]DecimalMark{',': Point, ';': Comma}[s.Separator]
}
