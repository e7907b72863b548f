// Package labtest runs a lab for the length of a test.
package labtest

import (
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
)

// Start keeps the lab's files in a directory of the test's own, and closes it when the test ends.
func Start(t testing.TB, spec lab.Spec) *lab.Fleet {
	t.Helper()
	fleet, err := lab.Start(spec, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Close)
	return fleet
}
