package pool

import (
	"context"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/rollout/drain"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestAStoppedNodeIsRememberedUntilTheSchedulerShowsItInService(t *testing.T) {
	t.Parallel()
	site, err := lab.Parse([]byte("hosts: [{name: n1, model: dual-port}, {name: login, model: login}]\nslurm: {}"))
	testkit.Must(t, err)
	r, spec := newRig(t, site), twoRails("n1")
	spec.Drain = &drain.Spec{Slurm: &drain.Slurm{}, RunOn: "login"}
	r.apply(spec)

	// The run is stopped in the node's turn and saves no state. The node loses its record, as an imaged one does.
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	r.OnEvent(func(event lab.Event) {
		if event.Kind == lab.EventDrained {
			stop()
		}
	})
	spec.Parameters = map[string]string{"NUM_PF_MSIX": "47"}
	p := r.newRun()
	planned, err := p.Plan(ctx, spec)
	testkit.Must(t, err)
	_, _ = p.Apply(ctx, planned)
	r.Host("n1").Run("rm /var/lib/connectx/activation.json")

	remembered := func() bool { return r.newRun().Fleet.Host("n1", "").Node.MayBeUnfinished(rollout.History{}) }
	leaves := func() string { return summaries(r.plan(twoRails())) }
	testkit.Equal(t, "remembered after the stop", remembered(), true)

	r.Host("login").Stop()
	testkit.Equal(t, "a warning while the scheduler is down", strings.Contains(leaves(), "n1 leaves the pool unfinished"), true)
	testkit.Equal(t, "remembered while the scheduler is down", remembered(), true)

	r.applied.Drain.RunOn = ""
	r.Host("n1").Run("scontrol update NodeName=n1 State=RESUME")
	run := r.newRun().Fleet
	run.Roll.Refresh(t.Context(), run.Host("n1", "").Node, rollout.Spec{}, rollout.History{})
	testkit.Equal(t, "remembered after an activation's refresh", remembered(), true)
	r.config.ReadOnly = true
	leaves()
	testkit.Equal(t, "remembered after a read-only plan", remembered(), true)
	r.config.ReadOnly = false
	testkit.Equal(t, "warnings once it is in service", leaves(), "")
	testkit.Equal(t, "remembered once it is in service", remembered(), false)
}
