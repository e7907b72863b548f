package rollout

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"terraform.local/fabric/connectx/internal/base/backupdir"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/labtest"
	"terraform.local/fabric/connectx/internal/testing/testkit"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// quietRun is a run in which nothing else changes the node.
type quietRun struct{ Snapshot }

func (quietRun) Exclude(context.Context) (func(), error) { return func() {}, nil }
func (quietRun) Touched(pci.Address) bool                { return false }
func (quietRun) TouchedAny() bool                        { return false }

func (quietRun) StagedSince(context.Context, *inventory.Host) (map[pci.Address]map[string]string, error) {
	return nil, nil
}

// startFleet gives a lab with one host, and a way to connect to it as another run would.
func startFleet(t *testing.T, faults lab.Faults) (fleet *lab.Fleet, connect func() *Node) {
	t.Helper()
	fleet = labtest.Start(t, lab.Spec{Hosts: []lab.HostSpec{{Name: "node", Model: "dual-port", Faults: faults}}})
	return fleet, func() *Node {
		pool := ssh.NewPool()
		t.Cleanup(pool.Close)
		return &Node{
			Connection: pool.Host("node", "", ssh.Options{ConfigFile: fleet.SSHConfigFile, DisableAgent: true}),
			Local:      LocalMarks{Dir: backupdir.Dir{Root: t.TempDir(), Host: "node"}, Machine: func() string { return "box" }, Route: func() string { return "" }},
			Snapshot:   quietRun{}, Changes: quietRun{}, BeforeRestart: func(context.Context, Goal) {},
		}
	}
}

// triggered is a reboot that a change of triggers asks for.
func triggered(t *testing.T, host *Node) request {
	t.Helper()
	first, err := Observe(t.Context(), fresh{host}, Goal{})
	testkit.Must(t, err)
	return request{
		Job:   Job{Spec: Spec{Triggers: "kernel"}, Reviewed: Plan{Steps: []string{StepReboot}, Impact: impact.Reboot}},
		first: first, heartbeat: 20 * time.Millisecond,
	}
}

func TestALivingRunKeepsASecondOneOut(t *testing.T) {
	fleet, connect := startFleet(t, lab.Faults{})
	node := fleet.Host("node")
	held, err := takeLease(t.Context(), connect(), 10*time.Millisecond)
	testkit.Must(t, err)
	second := connect()
	req := triggered(t, second)
	req.heartbeat = time.Minute
	if _, err := activate(t.Context(), second, req); err == nil || !strings.Contains(err.Error(), "is activating this host") || node.Stats().Reboots > 0 {
		t.Errorf("got %v after %d reboots", err, node.Stats().Reboots)
	}
	testkit.Must(t, held.release(t.Context(), Status{}, true))
	if _, err := activate(t.Context(), second, req); err != nil || node.Stats().Reboots != 1 || node.Run("ls "+stateDir).ExitCode == 0 {
		t.Errorf("got %v after %d reboots, and left %q", err, node.Stats().Reboots, node.Run("ls "+stateDir).Stdout)
	}
}

func TestASilentRunLosesItsLeaseAndCanDoNoMore(t *testing.T) {
	_, connect := startFleet(t, lab.Faults{})
	silent, err := takeLease(t.Context(), connect(), time.Hour)
	testkit.Must(t, err)
	successor, err := takeLease(t.Context(), connect(), 10*time.Millisecond)
	testkit.Must(t, err)
	_, lost := silent.save(t.Context(), Record{}, ssh.Script{})
	if _, taken := errors.AsType[takenError](lost); !taken {
		t.Error("the run that lost its lease could still record a step")
	}
	if silent.release(t.Context(), Status{}, true) == nil || successor.release(t.Context(), Status{}, true) != nil {
		t.Error("only the holder can release a lease")
	}
}

func TestARerunAfterAnInterruptedRebootDoesNotRebootAgain(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	fleet, connect := startFleet(t, lab.Faults{NeverReturns: true})
	node := fleet.Host("node")
	fleet.OnEvent(func(lab.Event) { cancel() })
	host := connect()
	if _, err := activate(ctx, host, triggered(t, host)); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "apply again once it is up") {
		t.Fatalf("got %v", err)
	}
	testkit.Must(t, errors.Join(node.SetFaults(lab.Faults{}), node.Resume()))
	host = connect()
	if _, err := activate(t.Context(), host, triggered(t, host)); err != nil || node.Stats().Reboots != 1 {
		t.Errorf("got %v after %d reboots", err, node.Stats().Reboots)
	}
}
