package pool

import (
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/rollout/drain"
	"terraform.local/fabric/connectx/internal/run/fleet"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestADrainedNodeOutsideThePoolHoldsASlotUntilItIsOffline(t *testing.T) {
	t.Parallel()
	site, err := lab.Parse([]byte("hosts: [{name: 'n[1-2]', model: dual-port}]\nslurm: {}"))
	testkit.Must(t, err)
	r, spec := newRig(t, site), twoRails("n2")
	spec.LinkType, spec.Drain = inventory.Ethernet, &drain.Spec{Slurm: &drain.Slurm{}}
	// This is what an apply leaves of a node that died in its turn.
	r.Host("n2").Run("scontrol update NodeName=n1 State=DRAIN Reason='connectx: activating host=n1'")
	const warning = "n1 is not in the pool, but takes a slot of max_unavailable"
	warns := func() bool { return strings.Contains(summaries(r.plan(spec)), warning) }
	testkit.Equal(t, "a warning of its slot", warns(), true)
	spec.Nodes["n2"] = Node{Group: "rack2"}
	testkit.Equal(t, "a warning for another group", warns(), false)
	spec.Nodes["n2"] = Node{}
	r.config.Hosts["n1"] = fleet.HostConfig{Offline: true}
	testkit.Equal(t, "a warning once it is offline", warns(), false)
	r.apply(spec)
	testkit.Equal(t, "reboots", r.Host("n2").Stats().Reboots, 1)
}
