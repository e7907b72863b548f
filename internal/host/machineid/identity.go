// Package machineid tells one server from another, whatever name leads to it.
package machineid

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/base/printable"
	"terraform.local/fabric/connectx/internal/hardware/dmi"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// Script prints the reports that Parse reads.
//
//go:embed identify.sh
var Script string

// Identity is what a host says of itself, placeholders included.
type Identity struct {
	UUID     string
	Serials  []string
	Hostname string
	// Unprivileged marks a read by a user other than root, from whom the kernel hides the UUID and the serials.
	Unprivileged bool
}

// Read runs Script alone.
func Read(ctx context.Context, host ssh.Runner) (Identity, error) {
	result, err := host.Run(ctx, ssh.Script{Name: "read the DMI identity", Body: Script})
	if err != nil {
		return Identity{}, err
	}
	return Parse(result.Reports())
}

// Parse reads the reports of Script. A file that is missing or hidden reads as empty.
// A read that was killed is an error, because an identity without it would be another machine's.
func Parse(reports map[string]ssh.Report) (Identity, error) {
	var err error
	text := func(name string) string {
		report, finished := reports[name]
		if killed := report.ExitCode > 128; killed || !finished {
			err = fmt.Errorf("the read of its %s was killed, so the machine cannot be identified; try again", name)
		}
		if report.ExitCode != 0 {
			return ""
		}
		return strings.TrimSpace(report.Output)
	}
	identity := Identity{
		UUID: text("product_uuid"), Serials: []string{text("product_serial"), text("board_serial")},
		Hostname: text("hostname"), Unprivileged: strings.Trim(text("uid"), "0") != "",
	}
	return identity, err
}

// ID stays the same through reboots, reinstalls and new cards. States store it, so the way that it is computed must not change.
//
// It hashes the UUID and the serials together, since each alone can repeat. A board with only
// placeholders is identified by its host name. The ID is empty for a user other than root.
func (i Identity) ID() string {
	digest := func(kind string, parts ...string) string {
		sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
		return fmt.Sprintf("%s-%x", kind, sum[:6])
	}
	uuid, serials := dmi.RealUUID(i.UUID), dmi.RealSerials(i.Serials)
	switch {
	case i.Unprivileged:
		return ""
	case uuid != "" || serials != nil:
		return digest("dmi", slices.Insert(serials, 0, uuid)...)
	}
	return digest("name", ShortName(i.Hostname))
}

var idPattern = regexp.MustCompile(`^(dmi|name)-[0-9a-f]{12}$`)

// CheckID refuses text that no machine could have as its ID.
func CheckID(text string) error {
	if !idPattern.MatchString(text) {
		return fmt.Errorf("%q is not a machine_id such as \"dmi-0123456789ab\"; copy it from the error that asks for it", text)
	}
	return nil
}

// ShortName is a host name in lower case, without its domain.
func ShortName(name string) string {
	short, _, _ := strings.Cut(strings.ToLower(name), ".")
	return short
}

// String gives what a person can check at the machine.
func (i Identity) String() string {
	parts := []string{fmt.Sprintf("host name %q", printable.Tail(i.Hostname, 64))}
	if dmi.RealUUID(i.UUID) != "" {
		parts = append(parts, fmt.Sprintf("UUID %q", printable.Tail(i.UUID, 64)))
	}
	if at := slices.IndexFunc(i.Serials, func(serial string) bool { return dmi.RealSerials([]string{serial}) != nil }); at >= 0 {
		parts = append(parts, fmt.Sprintf("serial %q", printable.Tail(i.Serials[at], 64)))
	}
	return strings.Join(parts, ", ")
}

// ErrOtherMachine marks a host name that leads to a different machine than before. A retry will not help.
var ErrOtherMachine = errors.New("the name leads to another machine")
