package pool

import (
	"os"
	"slices"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/run/fleet"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestGuardsFailThePlan(t *testing.T) {
	t.Parallel()
	r := newRig(t, lab.Spec{Hosts: []lab.HostSpec{
		{Name: "n1"}, {Name: "eth", Model: "ethernet-only"}, {Name: "b200", Model: "hgx-b200"}, {Name: "inband", Model: "in-band"},
	}})
	spec := twoRails("eth")
	spec.Rails, spec.LinkType = spec.Rails[:1], inventory.InfiniBand
	r.refuses(spec, "eth rail0", "is Ethernet-only")

	observed, err := r.newRun().Fleet.Host("b200", "").Snapshot.Inventory(t.Context())
	testkit.Must(t, err)
	management := observed.Chips[slices.IndexFunc(observed.Chips, func(chip *inventory.Chip) bool { return chip.NVSwitchManagement })]
	spec.Rails[0].Address, spec.Nodes = management.Address(), map[string]Node{"b200": {}}
	r.refuses(spec, "b200 rail0", "NVSwitch management")

	spec = twoRails("inband")
	spec.Rails, spec.LinkType = spec.Rails[:1], inventory.Ethernet
	r.refuses(spec, "inband rail0", "could cut the host off")
	spec.OptIns.ManagementDisruption = true
	testkit.Equal(t, "the impact with the opt-in", r.plan(spec).Nodes["inband"].Impact, impact.Reboot)

	spec = twoRails("n1")
	spec.LinkType, r.config.MaxImpact = inventory.Ethernet, impact.LinkFlap
	r.refuses(spec, "n1 rail0", "max_impact")
}

func TestASecondClaimFailsThePlan(t *testing.T) {
	t.Parallel()
	r, _ := oneHost(t, lab.HostSpec{})
	spec := twoRails("n1")
	spec.LinkType = inventory.Ethernet

	p := r.newRun()
	function, err := p.Fleet.Host("n1", "").Devices.Function(t.Context(), pci.MustParse(second), inventory.OptIns{})
	testkit.Must(t, err)
	testkit.Must(t, p.Fleet.Host("n1", "").Claims.Claim(t.Context(), fleet.Claimant{Token: "port", ID: "n1/port"}, fleet.SettingsThing(function.Chip, 2).Name))
	_, err = p.Plan(t.Context(), spec)
	testkit.FailsWith(t, err, "n1 rail1", `"n1/port"`, "port 2 of the chip")

	p = r.newRun()
	_, err = p.Plan(t.Context(), spec)
	testkit.Must(t, err)
	_, err = (&Pool{Fleet: p.Fleet, Claimant: fleet.Claimant{Token: "other"}}).Plan(t.Context(), spec)
	testkit.FailsWith(t, err, "n1", `"pod/n1"`)

	r.config.SSH.ConfigFile = aliased(t, r.SSHConfigFile)
	spec.Nodes["alias"] = Node{}
	r.refuses(spec, "both manage the host's reboots")
}

// aliased is an ssh_config in which n1 is also called alias.
func aliased(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return testkit.File(t, "ssh_config", strings.Replace(string(text), "Host n1\n", "Host n1 alias\n", 1))
}

func TestARenamedNodeIsNotRestored(t *testing.T) {
	t.Parallel()
	r, _ := oneHost(t, lab.HostSpec{LinkType: "ethernet", VFs: 2})
	r.config.SSH.ConfigFile = aliased(t, r.SSHConfigFile)
	spec := twoRails("n1")
	spec.VirtualFunctions, spec.RestoreOnLeave = &network.Interface{NumVFs: 2}, true
	r.apply(spec)
	before := r.applied
	spec.Nodes = map[string]Node{"alias": {}}
	testkit.Equal(t, "the changes", len(r.apply(spec).Pending), 0)

	// After a failed update, the state has the new memory and the old nodes.
	r.applied = before
	testkit.Equal(t, "the changes of a rerun", len(r.apply(spec).Pending), 0)
}

func TestBrokenNodesAreSkipped(t *testing.T) {
	t.Parallel()
	r := newRig(t, lab.Spec{Hosts: []lab.HostSpec{
		{Name: "good"}, {Name: "dead"}, {Name: "swapped"}, {Name: "held"}, {Name: "bare", Tool: "none"}, {Name: "cardless", Model: lab.LoginModel},
	}})
	spec := twoRails("good", "dead", "swapped", "held", "bare", "cardless")
	r.apply(spec)
	r.Host("dead").Stop()
	r.Host("swapped").ReplaceMachine()
	testkit.Must(t, r.Host("swapped").Reboot())

	spec.LinkType, spec.Rollout.Only = inventory.Ethernet, []string{"good", "dead", "swapped", "bare", "cardless"}
	f, causes := r.plan(spec), map[string]string{}
	for name, skip := range f.Skipped {
		causes[name] = skip.Cause
	}
	testkit.Same(t, causes, map[string]string{
		"dead": "unreachable", "swapped": "another machine", "held": "not in rollout.only", "bare": "no firmware tool", "cardless": "no adapter at " + first,
	})

	testkit.Must(t, r.Host("dead").Resume())
	again, err := r.newRun().Plan(t.Context(), spec)
	testkit.Must(t, err)
	testkit.Equal(t, "the plan during apply, with a node back", again.Fingerprint(), f.Fingerprint())

	r.Host("good").Stop()
	_, err = r.newRun().Plan(t.Context(), spec)
	testkit.FailsWith(t, err, "good", "Nothing was written; plan again")
	spec.Rollout.Only = []string{"good"}
	r.refuses(spec, "no node answers")
}

func TestAValueStagedSinceThePlanIsNotOverwritten(t *testing.T) {
	t.Parallel()
	r, host := oneHost(t, lab.HostSpec{LinkType: "ethernet"})
	spec := twoRails("n1")
	spec.Parameters = map[string]string{"CNP_DSCP": "40"}
	r.apply(spec)
	testkit.Must(t, host.Chip(first).Stage(0, "CNP_DSCP_P1", "41"))
	_, err := r.newRun().Plan(t.Context(), spec)
	testkit.FailsWith(t, err, "n1: it has changed since it was last refreshed")
}

func TestAPlanWithNoChangeSendsThreeCommands(t *testing.T) {
	t.Parallel()
	r, host := oneHost(t, lab.HostSpec{LinkType: "ethernet"})
	spec := twoRails("n1")
	spec.LinkType, spec.RoCE = inventory.Ethernet, &network.Interface{MTU: 9000}
	r.apply(spec)
	host.ResetStats()
	r.plan(spec)
	testkit.Equal(t, "commands", host.Stats().Scripts, 3)
}
