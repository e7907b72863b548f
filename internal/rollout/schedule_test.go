package rollout_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/rollout/drain"
	"terraform.local/fabric/connectx/internal/rollout/verify"
	"terraform.local/fabric/connectx/internal/run/fleet"
	"terraform.local/fabric/connectx/internal/testing/labtest"
	"terraform.local/fabric/connectx/internal/testing/testkit"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

const card = "0000:3b:00.0"

var unplugged = lab.Faults{Ports: []lab.PortFault{{PCI: card, Module: switching.Plug{Fault: switching.Unplugged}}}}

// site is a lab whose nodes are to be converted to RoCE. Each apply is a new run on a new machine, with no state.
type site struct {
	*lab.Fleet

	t        *testing.T
	schedule rollout.Schedule
	drain    *drain.Spec
	offline  string
	// backupDir, if set, lasts from run to run.
	backupDir string
	// only, if set, holds the other nodes back.
	only string
	// adjust, if set, changes each job.
	adjust func(*rollout.Job)
	// groups is by node.
	groups map[string]string
	// killed cuts a run off from its nodes, so that it cannot tidy up. BeforeScript runs before each of their scripts.
	killed       atomic.Bool
	beforeScript func()
	cancel       atomic.Pointer[context.CancelFunc]
	// writeScripts counts those of the jobs' Write.
	writeScripts atomic.Int64
}

func newSite(t *testing.T, text string) *site {
	t.Helper()
	t.Parallel()
	spec, err := lab.Parse([]byte(text))
	testkit.Must(t, err)
	return &site{Fleet: labtest.Start(t, spec), t: t, schedule: rollout.Schedule{Canary: 1}}
}

func (s *site) kill() {
	s.killed.Store(true)
	(*s.cancel.Load())()
}

type killable struct {
	rollout.Connection

	site *site
}

func (k killable) Run(ctx context.Context, script ssh.Script) (ssh.Result, error) {
	if k.site.beforeScript != nil {
		k.site.beforeScript()
	}
	if k.site.killed.Load() {
		return ssh.Result{}, ssh.ErrUnreachable
	}
	return k.Connection.Run(ctx, script)
}

func (s *site) job(host *fleet.Host) rollout.Job {
	roce := network.Interface{
		ID: network.ID{Device: network.ByPCI(pci.MustParse(card)), Kind: network.RoCE}, Addresses: []netip.Prefix{netip.MustParsePrefix("10.0.0.1/24")},
	}
	goal := rollout.Goal{
		Firmware:   map[pci.Address]firmware.Values{pci.MustParse(card): {"LINK_TYPE_P1": firmware.LinkEthernet}},
		Interfaces: []rollout.Target{{Host: host.Name, Interface: &roce, Deferred: true}},
	}
	spec := rollout.Spec{
		Goal: goal, Methods: []string{rollout.StepReboot}, WritesInSlot: true, Group: s.groups[host.Name],
		Drain: s.drain, Verify: &verify.Spec{KeepLinks: true, Timeout: time.Nanosecond},
	}
	device := s.Host(host.Name)
	return rollout.Job{Spec: spec, Write: func(ctx context.Context) error {
		if record := device.Run("cat /var/lib/connectx/activation.json").Stdout; record == "" || s.drain != nil && !slices.Contains(s.Unavailable(), host.Name) {
			s.t.Errorf("%s is written outside its slot, with the record %q", host.Name, record)
		}
		before := device.Stats().Scripts
		defer func() { s.writeScripts.Add(int64(device.Stats().Scripts - before)) }()
		testkit.Must(s.t, device.Chip(card).Stage(0, "LINK_TYPE_P1", "2"))
		_, err := network.Stage(ctx, host.Node, roce)
		return err
	}}
}

// plan gives the order, and a function that applies it.
func (s *site) plan() (rollout.Ordering, func() rollout.Outcome, error) {
	options := ssh.Options{ConfigFile: s.SSHConfigFile, DisableAgent: true}
	run := fleet.New(fleet.Config{
		SSH: options, BackupDir: cmp.Or(s.backupDir, s.t.TempDir()), MaxImpact: impact.Reboot, Hosts: map[string]fleet.HostConfig{s.offline: {Offline: true}},
	})
	ctx, cancel := context.WithCancel(s.t.Context())
	s.t.Cleanup(func() { cancel(); run.Close() })
	s.killed.Store(false)
	s.cancel.Store(&cancel)
	var entries []rollout.Entry
	var tasks []rollout.Task
	for _, device := range s.Hosts() {
		if device.Model() == lab.LoginModel {
			continue
		}
		// Otherwise a rerun would wait most of a minute to see that the lease's holder is dead.
		device.Run(`f=/var/lib/connectx/activation.lease; read -r run beat _ machine <$f && echo "$run $beat 2001-01-01T00:00:00Z $machine" >$f`)
		host := run.Host(device.Name(), "")
		host.Node.Connection = killable{host, s}
		job := s.job(host)
		if s.adjust != nil {
			s.adjust(&job)
		}
		forecast, err := run.Roll.Plan(ctx, host.Node, job.Spec, rollout.Prior{New: true})
		if err != nil && !errors.Is(err, ssh.ErrUnreachable) && host.Name != s.offline {
			s.t.Fatal(err)
		}
		job.Reviewed, job.Unfinished = forecast.Plan, forecast.Unfinished || forecast.Marked
		heldBack := err == nil && s.only != "" && s.only != host.Name
		skipped := err != nil || heldBack
		if skipped {
			job, forecast = rollout.Job{Spec: job.Spec}, rollout.Forecast{}
		}
		entries = append(entries, rollout.Entry{Node: host.Node, Spec: job.Spec, Forecast: forecast, Skipped: skipped})
		if skipped || job.Unfinished || len(forecast.Steps) > 0 {
			tasks = append(tasks, rollout.Task{Node: host.Node, Job: job, Skipped: skipped, HeldBack: heldBack})
		}
	}
	order, err := run.Roll.Order(ctx, s.schedule, entries)
	return order, func() rollout.Outcome { return run.Roll.ApplyAll(ctx, s.schedule, tasks) }, err
}

// apply expects an outcome such as "done a b; failed c; untouched d".
func (s *site) apply(want string) rollout.Outcome {
	s.t.Helper()
	_, apply, _ := s.plan()
	outcome := apply()
	var parts []string
	for i, names := range [][]string{slices.Sorted(maps.Keys(outcome.Done)), slices.Sorted(maps.Keys(outcome.Failed)), slices.Sorted(maps.Keys(outcome.Untouched))} {
		if len(names) > 0 {
			parts = append(parts, []string{"done ", "failed ", "untouched "}[i]+strings.Join(names, " "))
		}
	}
	if got := strings.Join(parts, "; "); got != want {
		s.t.Fatalf("got %q, want %q: %v %v", got, want, outcome.Failed, outcome.Untouched)
	}
	return outcome
}

func (s *site) reboots() (counts []int) {
	for _, host := range s.Hosts() {
		counts = append(counts, host.Stats().Reboots)
	}
	return counts
}

// unplugAtBoot breaks the links of these nodes when they reboot.
func (s *site) unplugAtBoot(names ...string) {
	s.OnEvent(func(event lab.Event) {
		if event.Kind == lab.EventUp && slices.Contains(names, event.Host) {
			testkit.Must(s.t, s.Host(event.Host).SetFaults(unplugged))
		}
	})
}

func TestAScheduleRollsGroupsSideBySideInFewCommands(t *testing.T) {
	s := newSite(t, "hosts: [{name: 'n[1-4]', model: dual-port}, {name: login, model: login}]\nslurm: {}")
	s.drain, s.groups = &drain.Spec{Slurm: &drain.Slurm{}, RunOn: "login"}, map[string]string{"n3": "rack-2"}
	order, apply, err := s.plan()
	testkit.Must(t, err)
	testkit.Equal(t, "waves", order.Waves, [][]string{{"n1"}, {"n2", "n3"}, {"n4"}})
	for _, host := range s.Hosts() {
		host.ResetStats()
	}
	outcome := apply()
	testkit.Equal(t, fmt.Sprint("done, beside ", outcome.Failed), len(outcome.Done), 4)
	testkit.Equal(t, "reboots", s.reboots(), []int{1, 1, 1, 1, 0})
	testkit.Equal(t, "the most out in a group", s.MaxUnavailable("n1", "n2", "n4"), 1)
	testkit.Equal(t, "the most out beside the canary", s.MaxUnavailable("n1", "n3"), 1)
	testkit.Equal(t, "still out", len(s.Unavailable()), 0)
	// On a busy machine the lease's heartbeat, or one more poll, may come on top of the usual 18.
	if own := s.Host("n4").Stats().Scripts - int(s.writeScripts.Load())/4; own > 20 {
		t.Errorf("the engine ran %d commands on a node", own)
	} else {
		t.Log(own, "commands")
	}
}

func TestALostLinkTakesOutOnlyTheCanaryInEveryRerun(t *testing.T) {
	s := newSite(t, "hosts: [{name: 'n[1-3]', model: dual-port}]")
	s.schedule.MaxUnavailable, s.schedule.MaxFailures = 2, 2
	s.unplugAtBoot("n1", "n2", "n3")
	for range 2 {
		testkit.FailsWith(t, s.apply("failed n1; untouched n2 n3").Failed["n1"], card, "no carrier")
	}
	testkit.Equal(t, "firmware writes", s.Host("n2").Stats().FirmwareWrites+s.Host("n2").Stats().FileWrites, 0)
	s.OnEvent(nil)
	testkit.Must(t, errors.Join(s.Host("n1").SetFaults(lab.Faults{}), s.Host("n3").SetFaults(unplugged)))
	// A port that had no link before needs none afterwards.
	s.apply("done n1 n2 n3")
	testkit.Equal(t, "reboots", s.reboots(), []int{1, 1, 1})
}

func TestAFailedNodeKeepsItsSlotAndABusyOneIsNoCanary(t *testing.T) {
	s := newSite(t, "hosts: [{name: 'n[1-5]', model: dual-port}]")
	s.schedule.MaxFailures, s.groups = 1, map[string]string{"n5": "rack-2"}
	s.Host("n1").StartProcess(lab.Process{Name: "trainer", QueuePair: card})
	s.unplugAtBoot("n3")
	outcome := s.apply("done n2 n5; failed n3; untouched n1 n4")
	testkit.FailsWith(t, outcome.Untouched["n1"], "busy", "trainer")
	testkit.FailsWith(t, outcome.Untouched["n4"], "max_unavailable is used up", "n3")
	testkit.Equal(t, "the busy node's record", s.Host("n1").Run("ls /var/lib/connectx /etc/connectx").Stdout, "")
}

func TestACanaryThatNeverReturnsStopsEveryRerun(t *testing.T) {
	for name, stop := range map[string]func(*site){"killed": func(s *site) { s.kill() }, "interrupted": func(s *site) { s.kill(); s.killed.Store(false) }} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "hosts: [{name: n1, model: dual-port, faults: {never_returns: true}}, {name: 'n[2-3]', model: dual-port}]")
			s.schedule.MaxUnavailable = 3
			s.OnEvent(func(lab.Event) { stop(s) })
			s.apply("failed n1; untouched n2 n3")
			s.OnEvent(nil)
			_, _, err := s.plan()
			testkit.FailsWith(t, err, "the canary has not passed", "n1", "offline = true")
			s.apply("untouched n2 n3")
			s.apply("untouched n2 n3")
			s.offline = "n1"
			s.apply("done n2 n3")
		})
	}
}

func TestNodesThatWereHeldBackKnowOfALostCanary(t *testing.T) {
	for name, stop := range map[string]func(*site){"killed": func(s *site) { s.kill() }, "interrupted": func(s *site) { s.kill(); s.killed.Store(false) }} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "hosts: [{name: n1, model: dual-port, faults: {never_returns: true}}, {name: 'n[2-3]', model: dual-port}]")
			s.only, s.schedule.MaxUnavailable = "n1", 2
			s.OnEvent(func(lab.Event) { stop(s) })
			s.apply("failed n1")
			s.OnEvent(nil)
			s.only = "n2"
			_, _, err := s.plan()
			testkit.FailsWith(t, err, "the canary has not passed", "n1")
			s.apply("untouched n2")
			s.offline = "n1"
			s.apply("done n2")
			testkit.Equal(t, "the note after a whole roll", s.Host("n3").Run("cat /run/connectx/activation.ahead").Stdout, "")
		})
	}
}

func TestOnlyANodeThatDiedInItsTurnKeepsASlot(t *testing.T) {
	s := newSite(t, "hosts: [{name: 'n[1-2]', model: dual-port}, {name: n3, model: dual-port, faults: {never_returns: true}}, {name: 'n[4-5]', model: dual-port}]")
	s.Host("n1").Stop()
	s.OnEvent(func(event lab.Event) {
		if event.Host == "n3" {
			s.kill()
		}
	})
	s.apply("done n2; failed n3; untouched n4 n5")
	s.OnEvent(nil)
	testkit.FailsWith(t, s.apply("untouched n4 n5").Untouched["n4"], "max_unavailable is used up", "finished n3,")
	s.schedule.MaxUnavailable = 2
	s.apply("done n4 n5")
	testkit.Equal(t, "the most out of those left", s.MaxUnavailable("n4", "n5"), 1)
}

func TestAValueThatReadsAsRunningOnceStagedIsLoadedAfterAKill(t *testing.T) {
	s := newSite(t, "hosts: [{name: n1, model: dual-port}]")
	s.adjust = func(job *rollout.Job) {
		job.Goal = rollout.Goal{Firmware: map[pci.Address]firmware.Values{pci.MustParse(card): {"NUM_OF_VFS": 3}}}
		job.Write = func(context.Context) error {
			if s.beforeScript == nil {
				s.beforeScript = func() {}
				s.kill()
			}
			return s.Host("n1").Chip(card).SetRunning(0, "NUM_OF_VFS", "3")
		}
	}
	s.apply("failed n1")
	s.apply("done n1")
	s.apply("")
	testkit.Equal(t, "reboots", s.reboots(), []int{1})
}

func TestAWriteThatDisturbsByItselfIsMadeOnADrainedNode(t *testing.T) {
	s := newSite(t, "hosts: [{name: 'n[1-2]', model: dual-port}]\nslurm: {}")
	s.drain = &drain.Spec{Slurm: &drain.Slurm{}}
	var out []string
	s.adjust = func(job *rollout.Job) {
		job.Goal, job.AtLeast = rollout.Goal{}, impact.LinkFlap
		job.Write = func(context.Context) error {
			out = append(out, s.Unavailable()...)
			return nil
		}
	}
	s.apply("done n1 n2")
	testkit.Equal(t, "the nodes that were out at each write", out, []string{"n1", "n2"})
	testkit.Equal(t, "reboots and nodes out", append(s.reboots(), len(s.Unavailable())), []int{0, 0, 0})
}

func TestAnImagedCanaryWithNoDrainIsVerifiedAfterAKillInItsReboot(t *testing.T) {
	s := newSite(t, "hosts: [{name: 'n[1-2]', model: dual-port, imaged: true}]")
	s.schedule.MaxUnavailable, s.schedule.MaxFailures = 2, 1
	var once sync.Once
	s.OnEvent(func(lab.Event) { once.Do(s.kill) })
	s.apply("failed n1; untouched n2")
	testkit.Eventually(t, "the canary is up", func() bool { return slices.Contains(s.Host("n1").Events(), lab.EventUp) })
	testkit.Must(t, s.Host("n1").SetFaults(unplugged))
	testkit.FailsWith(t, s.apply("failed n1; untouched n2").Failed["n1"], "no carrier")
}

func TestAFirmwareResetThatHasLoadedTheWriteIsNotRepeated(t *testing.T) {
	s := newSite(t, "hosts: [{name: n1, model: dual-port}]")
	s.adjust = func(job *rollout.Job) { job.Methods = []string{rollout.StepFirmwareReset} }
	s.OnEvent(func(lab.Event) { testkit.Must(t, s.Host("n1").SetFaults(unplugged)) })
	testkit.FailsWith(t, s.apply("failed n1").Failed["n1"], "no carrier")
	testkit.Must(t, s.Host("n1").SetFaults(lab.Faults{}))
	s.apply("done n1")
	testkit.Equal(t, "resets and reboots", []int{s.Host("n1").Stats().Resets, s.reboots()[0]}, []int{1, 0})
}

// Each run is killed a little later than the one before, on a node of its own.
func TestOneRerunFinishesAKillAtAnyPoint(t *testing.T) {
	for _, imaged := range []bool{false, true} {
		for point := 4; point <= 16; point += 3 {
			t.Run(fmt.Sprint(imaged, point), func(t *testing.T) {
				s := newSite(t, fmt.Sprintf("hosts: [{name: n1, model: dual-port, imaged: %t}]\nslurm: {}", imaged))
				s.drain = &drain.Spec{Slurm: &drain.Slurm{}}
				_, apply, err := s.plan()
				testkit.Must(t, err)
				var scripts atomic.Int64
				s.beforeScript = func() {
					if scripts.Add(1) == int64(point) {
						s.kill()
					}
				}
				if len(apply().Done) > 0 {
					t.Fatal("the run was not killed")
				}
				testkit.Eventually(t, "the node is up", func() bool { return s.reboots()[0] == 0 || slices.Contains(s.Host("n1").Events(), lab.EventUp) })
				s.apply("done n1")
				testkit.Equal(t, "reboots and nodes out", []int{s.reboots()[0], len(s.Unavailable())}, []int{1, 0})
				testkit.Contains(t, s.Host("n1").Run("ip addr").Stdout, "10.0.0.1/24")
			})
		}
	}
}
