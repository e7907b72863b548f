package lab

import (
	"strings"
	"testing"
)

func TestFilesThatMultiply(t *testing.T) {
	many := func(entry string, count int) string { return strings.Repeat(entry+", ", count) }
	for text, want := range map[string]string{
		"hosts: &a [*a]": "at most 1048576 values",
		"cables: [&a {from: {rails: [" + many("0", 2000) + "]}}, " + many("*a", 2000) + "]":                         "at most 1048576 values",
		"hosts: [" + many("{name: 'a[1-1024]'}", 65) + "]":                                                          "at most 65536 entries",
		"hosts: [{name: a}]\nslurm: {jobs: [" + many("{node: 'a[1-1024]'}", 65) + "]}":                              "at most 65536 entries",
		"hosts: [{name: 'a" + strings.Repeat("[1]", 3000) + "'}]":                                                   "at most 8192 characters",
		"hosts: [{name: a}, {name: b}]\ncables: [{from: {host: a, rails: [" + many("0", 65) + "]}, to: {host: b}}]": "rails has 65 entries",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %.300v, want %q", text, err, want)
		}
	}
}
