package soak

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/kubernetes"
	"terraform.local/fabric/connectx/internal/lab/nvconfig"
	"terraform.local/fabric/connectx/internal/lab/nvued"
	"terraform.local/fabric/connectx/internal/lab/slurm"
	"terraform.local/fabric/connectx/internal/provider/direct"
)

const rebootTime = 30 * time.Millisecond

// The invariants.
const (
	planIsHarmless = "a plan disturbs nothing"
	withinImpact   = "apply stays within the plan's impact"
	withinLimit    = "max_unavailable holds"
	leavesTheRest  = "unmanaged settings are as they were"
	stateIsTrue    = "state claims nothing that the devices lack"
	nothingIsLost  = "no resource is lost"
	converges      = "one clean apply converges"
	thenIsEmpty    = "the next plan is empty"
	labWorks       = "the lab does as it is told"
)

// world is a sequence under way.
type world struct {
	sequence

	lab   *lab.Fleet
	state direct.State
	tally *tally

	mu      sync.Mutex
	started time.Time
	log     strings.Builder
	broken  []string
}

// play returns the invariants that broke, and the story.
func play(s sequence, dir string, counts *tally) (broken []string, story string) {
	fleet, err := lab.Start(s.spec(), dir)
	if err != nil {
		return []string{labWorks + ": " + err.Error()}, ""
	}
	defer fleet.Close()
	w := &world{sequence: s, lab: fleet, tally: counts, started: time.Now()}
	for i, next := range s.Steps {
		w.logf("step %d", i+1)
		w.drift(next.Drift)
		if settled := w.run(next); !settled && next.Recovers && w.sound() {
			w.logf("clean run")
			next.Faults, next.LateDrift = nil, nil
			w.run(next)
		}
		if !w.sound() {
			break
		}
	}
	if w.sound() {
		w.checkPersistence(s.Steps[len(s.Steps)-1].Resources)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.broken, w.log.String()
}

// run plans, applies and checks. A run with no faults must converge, and then it reports true.
func (w *world) run(s step) (settled bool) {
	a := w.newAttack(s)
	clean := len(s.Faults) == 0 && len(s.LateDrift) == 0
	w.giveWork()
	if a.makePlan(); a.plan == nil {
		a.end(nil)
		if w.repair(); clean || len(a.struck()) == 0 {
			w.breaks(converges, "the plan fails: %v", a.err)
		}
		return false
	}
	w.drift(s.LateDrift)
	before := w.observe()
	a.arm(false)
	a.apply()
	w.logf("apply ends with: %v", a.err)
	w.repair()
	w.logf("events: %v", w.lab.Events())
	a.checkImpact(before)
	a.checkLimit(before)
	a.checkUnmanaged(before)
	a.checkState()
	switch unprovoked := len(a.struck()) == 0 && len(s.LateDrift) == 0; {
	case a.err != nil && clean:
		w.breaks(converges, "the apply fails: %v", a.err)
	case errors.Is(a.err, direct.ErrInconsistent) && unprovoked:
		w.breaks(converges, "%v", a.err)
	case clean:
		w.checkConverged(s.Resources)
		if len(a.plan.Changed()) > 0 {
			w.checkEmptyPlan(s)
		}
	}
	return clean
}

func (a *attack) makePlan() {
	before := a.observe()
	var rival error
	if a.has(secondRun) || a.has(rivalAtSwitch) {
		a.rival, rival = a.config(true).Plan(a.ctx, a.state)
	}
	a.arm(true)
	a.plan, a.err = a.config(false).Plan(a.ctx, a.state)
	a.repair()
	a.checkHarmless(before)
	if a.plan == nil {
		a.logf("the plan fails: %v (%v)", a.err, rival)
		return
	}
	for _, address := range a.plan.Changed() {
		change := a.plan.Changes[address]
		after := change.After()
		a.logf("  %s %s: %v %v %v %v", change.Action, address, impactOf(change), after["steps"], after["pending_changes"], after["also_activates"])
	}
	a.checkRefreshed()
}

func (w *world) checkEmptyPlan(s step) {
	a := w.newAttack(s)
	defer a.end(nil)
	switch a.makePlan(); {
	case a.plan == nil:
		w.breaks(thenIsEmpty, "it fails: %v", a.err)
	case len(a.plan.Changed()) > 0:
		w.breaks(thenIsEmpty, "it changes %v", a.plan.Changed())
	}
}

// repair ends the faults, lets what was left running finish, and starts the hosts that are down. It resumes none.
func (w *world) repair() {
	if w.Switch != nil {
		w.lab.Switch(leaf).Front().Rest()
	}
	for _, host := range w.lab.Hosts() {
		if host.BMC() != nil {
			host.BMC().Front().Rest()
		}
		w.must(host.SetFaults(lab.Faults{}))
		if chip := host.Chip(pciAddress(0)); chip != nil {
			chip.SetFaults(nvconfig.Faults{})
		}
	}
	w.rest()
	for _, host := range w.lab.Hosts() {
		w.must(host.Resume())
	}
	if w.Switch != nil {
		w.lab.Switch(leaf).Front().ClearFaults()
		w.nvue().ClearFaults()
	}
	w.rest()
}

func (w *world) rest() {
	for _, host := range w.lab.Hosts() {
		host.Rest()
	}
	for w.Switch != nil && w.switchIsAtWork() {
		time.Sleep(2 * time.Millisecond)
	}
}

// switchIsAtWork also lets the time to confirm run out. A revision that waits for any other answer stays.
func (w *world) switchIsAtWork() bool {
	w.nvue().ExpireConfirm()
	return !w.switchIsBlocked() && w.hasRevision(func(state string) bool {
		return state != "" && state != "pending" && state != "invalid" && !strings.HasSuffix(state, "_fail")
	})
}

// switchIsBlocked means that no one else's apply gets through either.
func (w *world) switchIsBlocked() bool {
	return w.hasRevision(func(state string) bool { return state == "ays" || state == "ignore_fail" })
}

func (w *world) hasRevision(in func(state string) bool) bool {
	return slices.ContainsFunc(w.nvue().Stats().LeftBehind, func(id string) bool { return in(w.nvue().State(id)) })
}

func (w *world) nvue() *nvued.Server { return w.lab.Switch(leaf).NVUE() }

func (s sequence) addScheduler(spec *lab.Spec) {
	switch s.Scheduler {
	case "slurm":
		spec.Slurm = &slurm.Options{}
	case "kubernetes":
		spec.Kubernetes = &kubernetes.Options{}
	}
}

// giveWork puts a job on each node that is in service, so that a reboot without a drain shows.
func (w *world) giveWork() {
	for _, m := range w.Hosts {
		switch cluster, pods := w.lab.Slurm(), w.lab.Kubernetes(); {
		case slices.Contains(w.lab.Unavailable(), m.Name):
		case cluster != nil && cluster.Node(m.Name).Jobs == 0:
			w.must(cluster.Submit(slurm.Job{Node: m.Name, Lasts: 20 * time.Millisecond}))
		case pods != nil && len(pods.Node(m.Name).Pods) == 0:
			w.must(pods.Schedule(kubernetes.Pod{Node: m.Name, Name: "job-" + m.Name}))
		}
	}
}

// reboot is an administrator's, who resumes the node that Slurm then marks as down.
func (w *world) reboot(host *lab.Host) {
	wasOut := slices.Contains(w.lab.Unavailable(), host.Name())
	if w.must(host.Reboot()); !wasOut && slices.Contains(w.lab.Unavailable(), host.Name()) {
		w.must(w.lab.Slurm().Resume(host.Name()))
	}
}

// unfinished lists the hosts that are drained, or have an activation's record.
func (w *world) unfinished() []string {
	hosts := w.lab.Unavailable()
	for _, m := range w.Hosts {
		if !slices.Contains(hosts, m.Name) && w.lab.Host(m.Name).Run("[ -e /var/lib/connectx/activation.json ]").ExitCode == 0 {
			hosts = append(hosts, m.Name)
		}
	}
	return hosts
}

func (w *world) logf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fmt.Fprintf(&w.log, "%6.2fs %s\n", time.Since(w.started).Seconds(), fmt.Sprintf(format, args...))
}

func (w *world) breaks(invariant, format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.broken = append(w.broken, invariant+": "+fmt.Sprintf(format, args...))
}

func (w *world) sound() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.broken) == 0
}

func (w *world) must(err error) {
	if err != nil {
		w.breaks(labWorks, "%v", err)
	}
}
