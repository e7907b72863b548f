package hostnet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/pci"
	"terraform.local/fabric/connectx/internal/remote"
)

// reported is a host with all tools whose rail reported these lines.
func reported(lines ...string) *State {
	state := &State{
		ports: map[pci.Address]Port{rail: parsePort(rail, remote.Report{Output: strings.Join(lines, "\n")})},
		tools: []string{"dcb"},
	}
	for _, tool := range neededTools {
		state.tools = append(state.tools, tool[0])
	}
	return state
}

// running is a host whose rail has these settings, but for the further lines.
func running(have Interface, further ...string) *State {
	lines := []string{"kind ethernet", "name eth0", "rdma mlx5_0"}
	for _, setting := range have.settings() {
		lines = append(lines, "value "+setting.key+" "+setting.value.argument())
	}
	return reported(append(lines, further...)...)
}

func TestDiff(t *testing.T) {
	for _, test := range []struct{ want, live, changes, impact string }{
		{lossless, "", "", "none"},
		{"addresses=10.0.0.1/31", "value pfc 5", "", "none"},
		{lossless, "value roce_tos 106 106", "", "none"},
		{lossless, "value roce_tos 106 0", "roce_tos 106,0 -> 106", "none"},
		{lossless, "value roce_mode v1", "roce_mode v1 -> v2", "none"},
		{lossless, "value mtu 1500", "mtu 1500 -> 9000", "link_flap"},
		{lossless, "value pfc", "pfc none -> 3", "link_flap"},
		{lossless, "value dscp_map", "trust pcp -> dscp", "link_flap"},
		{lossless, "value dscp_map 26:3", "dscp_map none -> 63 entries", "none"},
		{lossless, "value link down\nvalue mtu 1500\nvalue pfc", "mtu 1500 -> 9000; pfc none -> 3; link down -> up", "none"},
		{lossless, "value addresses", "addresses none -> 10.0.0.1/31", "none"},
		{lossless, "value addresses 10.0.0.1/24", "addresses 10.0.0.1/24 -> 10.0.0.1/31", "link_flap"},
		{"addresses=10.0.0.1/31 qos=lossy", "", "pfc 3 -> none", "link_flap"},
		{lossless + " cnp_priority=7", "", "cnp_priority 6 -> 7; dscp_map 48:6 -> 48:7", "none"},
	} {
		changes, err := running(wanted(t, lossless), test.live).Diff(wanted(t, test.want))
		name := test.want + " on " + test.live
		equal(t, name, err, nil)
		equal(t, name, changes.String(), test.changes)
		equal(t, name, changes.Impact().String(), test.impact)
	}
}

func TestDiffIsEmptyUntilEthernet(t *testing.T) {
	for _, kind := range []string{"absent", "driverless", "infiniband"} {
		changes, err := reported("kind " + kind).Diff(wanted(t, lossless))
		equal(t, kind, err, nil)
		equal(t, kind, len(changes), 0)
	}
}

func TestDiffRefuses(t *testing.T) {
	want := wanted(t, lossless)
	without := func(tool string) *State {
		state := reported("kind infiniband")
		state.tools = slices.DeleteFunc(state.tools, func(name string) bool { return name == tool })
		return state
	}
	for cause, state := range map[string]*State{
		"(eth0) is a member of bond bond0": running(want, "bond bond0"),
		"not supported; leave qos unset":   running(want, "error pfc Operation not supported"),
		"cannot read addresses":            running(want, "value addresses nonsense"),
		"upgrade the provider":             running(want, "digest 0", "header "+formatLabel+"2"),
		"install iproute2 5.12":            without("dcb"),
		"install util-linux":               without("flock"),
		"cannot read the port: no answer":  reported(),
		"not among the ports":              {},
	} {
		_, err := state.Diff(want)
		failsWith(t, err, rail.String(), cause)
	}
	_, err := running(want, "error pfc Operation not supported").Diff(wanted(t, "mtu=9000"))
	equal(t, "without qos, DCB does not matter", err, nil)
}

func TestRemovalTakesOnlyOurAddresses(t *testing.T) {
	have := wanted(t, lossless)
	changes, err := running(have, "value addresses 10.0.0.1/31 10.9.0.1/24").Removal(have)
	equal(t, "error", err, nil)
	equal(t, "changes", changes.Map()["addresses"], "10.0.0.1/31,10.9.0.1/24 -> 10.9.0.1/24")
	equal(t, "impact", changes.Impact().String(), "link_flap")
}

func TestNotes(t *testing.T) {
	want := wanted(t, lossless)
	equal(t, "a driver with everything", len(running(want).Notes(want)), 0)
	notes := fmt.Sprint(running(wanted(t, "")).Notes(want))
	for _, part := range []string{"NCCL_IB_TC=106", "ROCE_CC_PRIO_MASK", "debugfs"} {
		equal(t, part, strings.Contains(notes, part), true)
	}
}

func TestImport(t *testing.T) {
	site := wanted(t, lossless+" dscp=40 priority=5 cnp_dscp=46 cnp_priority=7")
	staged := wanted(t, "mtu=4200")
	for _, test := range []struct {
		state *State
		want  Interface
	}{
		{running(site), site},
		{running(site, "value pfc 3 5"), wanted(t, "addresses=10.0.0.1/31 mtu=9000")},
		{running(site, "digest 0", "header "+settingsLabel+staged.Encode()), staged},
	} {
		got, err := test.state.Import(rail)
		equal(t, "error", err, nil)
		equal(t, "imported", got.Encode(), test.want.Encode())
	}
	_, err := reported("kind infiniband").Import(rail)
	equal(t, "nothing to import", errors.Is(err, ErrNotEthernet), true)
}
