package pool

import (
	"testing"

	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/rollout/drain"
	"terraform.local/fabric/connectx/internal/run/fleet"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestAnOfflineNodeHoldsNoSlotAfterItHasLeftThePool(t *testing.T) {
	t.Parallel()
	site, err := lab.Parse([]byte("hosts: [{name: 'n[1-2]', model: dual-port}]\nslurm: {}"))
	testkit.Must(t, err)
	r, spec := newRig(t, site), twoRails("n2")
	spec.LinkType, spec.Drain = inventory.Ethernet, &drain.Spec{Slurm: &drain.Slurm{}}
	// This is what an apply leaves of a node that died in its turn.
	r.Host("n2").Run("scontrol update NodeName=n1 State=DRAIN Reason='connectx: activating host=n1'")
	r.config.Hosts["n1"] = fleet.HostConfig{Offline: true}
	r.apply(spec)
	testkit.Equal(t, "reboots", r.Host("n2").Stats().Reboots, 1)
}
