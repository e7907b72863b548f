package sheet

import (
	"slices"
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func rows(content string) (all []Row, _ error) {
	for row, err := range Open([]byte(content), func(cells []string) bool { return slices.Contains(cells, "b") }).Rows() {
		if err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}

func TestRowsBelowTheHeader(t *testing.T) {
	for content, want := range map[string]Row{
		"a,b\n1, 2 ": {2, 2, []string{"1", "2"}},
		"\ufeffA 19\" rack\r\n;\r\na;b\r\n;\r\n1,5;2\r\n": {5, 5, []string{"1,5", "2"}},
		"a\tb\r\r\t2":            {3, 3, []string{"", "2"}},
		"a,b\n\"x\n\"\"y\",19\n": {2, 2, []string{"x\n\"y", "19"}},
		"a,b\ncaf\xe9,19\"":      {2, 2, []string{"café", "19\""}},
	} {
		got, err := rows(content)
		testkit.Must(t, err)
		testkit.Equal(t, content, got, []Row{want})
	}
}

func TestAnOpenQuoteSwallowsNoRows(t *testing.T) {
	for _, content := range []string{"a,b\n1,\"open\n2,x\n", "a,b\n1,\"open\n2,\"x\"\n"} {
		_, err := rows(content)
		testkit.FailsWith(t, err, "a quote on line 2 is not closed")
	}
}

func TestNumber(t *testing.T) {
	for text, want := range map[string][2]float64{
		"7": {7, 7}, "25.5": {25.5, 25.5}, "25,5": {25.5, 25.5}, "0.125": {0.125, 0.125}, "2.55E+01": {25.5, 25.5}, "2,55E+01": {25.5, 25.5},
		"1,234.5": {1234.5, 1234.5}, "1.234,5": {1234.5, 1234.5}, "1 234,5": {1234.5, 1234.5}, "1'234.5": {1234.5, 1234.5},
		"1.234": {1.234, 1234}, "1,234": {1234, 1.234}, "1.234E+03": {1234, 1234},
	} {
		for i, mark := range []DecimalMark{Point, Comma} {
			got, err := Number(text, mark)
			testkit.Must(t, err)
			testkit.Equal(t, text+" with "+string(mark), got, want[i])
		}
	}
	for _, text := range []string{"", "-1", "NaN", "0x10", "1e999", "1,23,456", "1.2.3", "12 34"} {
		_, err := Number(text, Point)
		testkit.FailsWith(t, err, "is not a number")
	}
	_, err := Number("1,234", "")
	testkit.FailsWith(t, err, "1234 with a decimal point and 1.234 with a decimal comma")
}
