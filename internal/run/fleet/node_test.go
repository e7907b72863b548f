package fleet

import (
	"errors"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/rollout/verify"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

// withoutSteps is an activation whose target runs already.
func withoutSteps(t *testing.T, host *Host) rollout.Job {
	t.Helper()
	goal, err := rollout.NewGoal(host.Name, []string{host.Name + " firmware 0000:3b:00.0 LINK_TYPE_P1=1"})
	testkit.Must(t, err)
	return rollout.Job{Spec: rollout.Spec{Goal: goal}, Timeout: time.Minute}
}

func TestAFailedVerifyStopsTheRollOnlyIfTheProviderMayHaveCausedIt(t *testing.T) {
	t.Parallel()
	unplugged := lab.Faults{Ports: []lab.PortFault{{PCI: "3b:00.0", Module: switching.Plug{Fault: switching.Unplugged}}}}
	port := network.ID{Device: network.ByPCI(pci.MustParse("3b:00.0")), Kind: network.IPoIB}
	for name, test := range map[string]struct {
		before func(*Host, *rollout.Job)
		stops  bool
	}{
		"untouched":        {func(*Host, *rollout.Job) {}, false},
		"unfinished":       {func(_ *Host, job *rollout.Job) { job.Unfinished = true }, true},
		"a changed port":   {func(host *Host, _ *rollout.Job) { host.Changes.NoteLink(t.Context(), port) }, true},
		"a changed switch": {func(host *Host, _ *rollout.Job) { host.fleet.switchChanged.Store(true) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			_, ssh := labOf(t, lab.HostSpec{Name: "node", Faults: unplugged}, lab.HostSpec{Name: "next"})
			run := New(Config{SSH: ssh, BackupDir: t.TempDir()})
			t.Cleanup(run.Close)
			host := run.Host("node", "")
			job := withoutSteps(t, host)
			job.Verify = &verify.Spec{LinkUp: true, Timeout: time.Nanosecond}
			test.before(host, &job)
			_, err := run.Roll.Apply(t.Context(), host.Node, job, rollout.History{})
			testkit.FailsWith(t, err, "did not pass verify")

			next := run.Host("next", "")
			job = withoutSteps(t, next)
			job.Unfinished, job.Group = true, "another"
			_, err = run.Roll.Apply(t.Context(), next.Node, job, rollout.History{})
			_, stopped := errors.AsType[*rollout.StoppedError](err)
			testkit.Equal(t, "the roll has stopped", stopped, test.stops)
		})
	}
}

func TestAHostsTurnRemovesANoteOfHostsThatHaveFinished(t *testing.T) {
	t.Parallel()
	devices, ssh := labOf(t, lab.HostSpec{Name: "node"}, lab.HostSpec{Name: "done"})
	run := New(Config{SSH: ssh, BackupDir: t.TempDir()})
	t.Cleanup(run.Close)
	host := run.Host("node", "")
	note := "@" + time.Now().Add(-time.Hour).UTC().Format(time.RFC3339) + `\ndone group=;\n`
	devices.Host("node").Run("mkdir -p /run/connectx; printf '" + note + "' >/run/connectx/activation.ahead")
	done := run.Host("done", "")
	job := withoutSteps(t, done)
	job.Unfinished = true
	_, err := run.Roll.Apply(t.Context(), done.Node, job, rollout.History{})
	testkit.Must(t, err)
	progress, err := host.Snapshot.Progress(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, "hosts in the note", len(progress.Note.Groups), 1)

	job = withoutSteps(t, host)
	job.Unfinished = true
	_, err = run.Roll.Apply(t.Context(), host.Node, job, rollout.History{})
	testkit.Must(t, err)
	testkit.Equal(t, "the note", devices.Host("node").Run("cat /run/connectx/activation.ahead").Stdout, "")
}

func TestARollPlansAndActivatesNodesOneAtATime(t *testing.T) {
	t.Parallel()
	devices, ssh := labOf(t, lab.HostSpec{Name: "a"}, lab.HostSpec{Name: "b"})
	run := New(Config{SSH: ssh, BackupDir: t.TempDir(), MaxImpact: impact.Reboot})
	t.Cleanup(run.Close)
	var applies errgroup.Group
	for _, name := range []string{"a", "b"} {
		node := run.Host(name, "").Node
		goal, err := rollout.NewGoal(name, []string{name + " firmware 0000:3b:00.0 LINK_TYPE_P1=2"})
		testkit.Must(t, err)
		spec := rollout.Spec{Goal: goal, Methods: []string{rollout.StepFirmwareReset}, Triggers: "kernel"}
		_, err = run.Roll.Plan(t.Context(), node, spec, rollout.Prior{New: true})
		invalid, _ := errors.AsType[rollout.SpecError](err)
		testkit.Equal(t, "the setting at fault", invalid.Setting, "allowed_methods")

		spec.Methods = []string{rollout.StepReboot}
		forecast, err := run.Roll.Plan(t.Context(), node, spec, rollout.Prior{New: true})
		testkit.Must(t, err)
		testkit.Equal(t, "the plan", forecast.Plan, rollout.Plan{Steps: []string{rollout.StepReboot}, Impact: impact.Reboot})
		testkit.Must(t, devices.Host(name).Chip("0000:3b:00.0").Stage(0, "LINK_TYPE_P1", "2"))
		applies.Go(func() error {
			_, err := run.Roll.Apply(t.Context(), node, rollout.Job{Spec: spec, Reviewed: forecast.Plan, Timeout: time.Hour}, rollout.History{})
			return err
		})
	}
	testkit.Must(t, applies.Wait())
	var order []string
	for _, event := range devices.Events() {
		order = append(order, event.Host)
	}
	testkit.Equal(t, "hosts in the order of their events", len(slices.Compact(order)), 2)
	testkit.Equal(t, "reboots", []int{devices.Host("a").Stats().Reboots, devices.Host("b").Stats().Reboots}, []int{1, 1})
}
