package rollout_test

import (
	"context"
	"errors"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/rollout/drain"
	"terraform.local/fabric/connectx/internal/run/fleet"
	"terraform.local/fabric/connectx/internal/testing/labtest"
	"terraform.local/fabric/connectx/internal/testing/testkit"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// twoSites have hosts of the same names, and share a backup_dir.
func twoSites(t *testing.T) (east, west *site) {
	t.Helper()
	const hosts = "hosts: [{name: 'n[1-2]', model: dual-port}]"
	east = newSite(t, hosts)
	east.backupDir = t.TempDir()
	spec, err := lab.Parse([]byte(hosts))
	testkit.Must(t, err)
	west = &site{Fleet: labtest.Start(t, spec), t: t, schedule: east.schedule, backupDir: east.backupDir}
	// The lab derives a machine's identity from its name.
	west.Host("n1").ReplaceMachine()
	testkit.Must(t, west.Host("n1").Reboot())
	return east, west
}

func TestADeadNodeIsNotOutBecauseItsNamesakeIs(t *testing.T) {
	east, west := twoSites(t)
	east.unplugAtBoot("n1")
	east.apply("failed n1; untouched n2")
	west.Host("n1").Stop()
	west.apply("done n2")
}

func TestADeadCanaryStillCountsOnceItsNamesakeHasFinished(t *testing.T) {
	for name, losesNote := range map[string]bool{"by its mark": true, "by a wait note": false} {
		t.Run(name, func(t *testing.T) {
			east, west := twoSites(t)
			east.unplugAtBoot("n1")
			east.apply("failed n1; untouched n2")
			east.Host("n1").Stop()
			if losesNote {
				east.Host("n2").Run("rm /run/connectx/activation.ahead")
			} else {
				// The rerun is on the machine that converts the other site, and so has none of the first run's marks.
				east.backupDir = t.TempDir()
				west.backupDir = east.backupDir
			}
			west.apply("done n1 n2")
			_, _, err := east.plan()
			held, _ := errors.AsType[*rollout.HeldUpError](err)
			testkit.Equal(t, "what holds n2 up", held, &rollout.HeldUpError{Nodes: []string{"n1"}, Canary: true})
		})
	}
}

func TestACommandDrainIsNotTakenForItsNamesakes(t *testing.T) {
	east, west := twoSites(t)
	east.drain = &drain.Spec{Command: &drain.Command{Drain: []string{"true"}, Resume: []string{"true"}}}
	west.drain = east.drain
	east.adjust = func(job *rollout.Job) {
		job.Write = func(context.Context) error { return errors.New("stopped while drained") }
	}
	east.apply("failed n1; untouched n2")
	for s, want := range map[*site]bool{east: true, west: false} {
		run := fleet.New(fleet.Config{SSH: ssh.Options{ConfigFile: s.SSHConfigFile, DisableAgent: true}, BackupDir: s.backupDir})
		t.Cleanup(run.Close)
		host := run.Host("n1", "")
		drained := run.Roll.Refresh(t.Context(), host.Node, s.job(host).Spec, rollout.History{MayBeDrained: true}).Marked
		testkit.Equal(t, "drained by us", drained, want)
	}
}
