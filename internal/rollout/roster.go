package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/rollout/drain"
)

// nodesAtOnce bounds the work on nodes that needs no slot.
const nodesAtOnce = 32

func sideBySide(tasks []Task, work func(Task)) {
	var group errgroup.Group
	group.SetLimit(nodesAtOnce)
	for _, task := range tasks {
		group.Go(func() error {
			work(task)
			return nil
		})
	}
	_ = group.Wait()
}

// roster sorts a schedule's tasks by what earlier runs have left: records, wait notes, local marks, the scheduler's marks and History.
type roster struct {
	Schedule

	// unfinished and waiting nodes need a slot, and the harmless ones none. Each list is in order.
	unfinished, waiting, harmless []Task
	// heldBack has the HeldBack nodes, unless no node needs a slot.
	heldBack []Task
	// wasCanary has the unfinished nodes that were canaries, or may have been.
	wasCanary map[string]bool

	// out maps the skipped nodes that count against the limit to their groups.
	out map[string]string
	// lostCanaries are those of out that may be canaries, and inNoNote those that are down and that no wait note or local mark names.
	lostCanaries, inNoNote []string
}

func (r *Roll) newRoster(ctx context.Context, schedule Schedule, tasks []Task) *roster {
	ro := &roster{Schedule: r.withDefaults(schedule), wasCanary: map[string]bool{}, out: map[string]string{}}
	tasks = slices.SortedFunc(slices.Values(tasks), func(a, b Task) int { return hostrange.Compare(a.Node.Name, b.Node.Name) })
	noted := r.readNotes(tasks)
	var skipped []Task
	for _, task := range tasks {
		name, progress := task.Node.Name, task.Node.Snapshot.PeekProgress()
		if out, canary := task.Node.markedOut(task.History); out {
			noted[name] = canary
		}
		_, named := noted[name]
		// An imaged node that was rebooted in its turn has lost its note and its record, and has work left but no reboot.
		lostRecord := named && len(progress.Note.Groups) == 0 && progress.Status.Phase == "" &&
			len(task.Job.Reviewed.Steps) > 0 && !task.Job.Reviewed.EndsBoot()
		task.Job.Unfinished = task.Job.Unfinished || progress.Record != nil || lostRecord
		switch {
		case task.Node.Offline:
			// It is written off, so it neither takes a turn nor counts as out.
		case task.Skipped:
			skipped = append(skipped, task)
		case task.Job.Unfinished:
			ro.unfinished = append(ro.unfinished, task)
			ro.wasCanary[name] = progress.Record != nil && progress.Record.Canary || progress.Record == nil && noted[name]
		case task.Job.needsSlot():
			ro.waiting = append(ro.waiting, task)
		default:
			ro.harmless = append(ro.harmless, task)
		}
	}
	if len(skipped) > 0 && len(ro.unfinished)+len(ro.waiting) > 0 {
		ro.countSkipped(ctx, skipped, noted, marked(ctx, slices.Concat(ro.unfinished, ro.waiting)[0]))
		ro.heldBack = slices.DeleteFunc(skipped, func(task Task) bool { return !task.HeldBack })
	}
	if ro.Unproven {
		ro.lostCanaries = append(ro.lostCanaries, ro.inNoNote...)
	}
	return ro
}

// readNotes gives the nodes that the tasks' wait notes name, and that are not known to have finished since.
// A node's value says that the canaries of its roll had not all passed, so that it may be one.
func (r *Roll) readNotes(tasks []Task) (mayBeCanary map[string]bool) {
	mayHaveWork, notes := map[string]bool{}, map[time.Time]WaitNote{}
	for _, task := range tasks {
		progress := task.Node.Snapshot.PeekProgress()
		mayHaveWork[task.Node.Name] = task.Skipped || task.Job.needsSlot() || len(task.Job.Reviewed.Steps) > 0 || progress.Record != nil
		// The notes of one roll name the same nodes.
		notes[progress.Note.At] = progress.Note
	}
	mayBeCanary = map[string]bool{}
	for _, note := range notes {
		open := r.notFinishedSince(note)
		maps.DeleteFunc(open, func(name, _ string) bool { return !mayHaveWork[name] })
		passed := len(note.Groups) - len(open)
		for name := range open {
			mayBeCanary[name] = mayBeCanary[name] || passed < note.Canaries
		}
	}
	return mayBeCanary
}

// countSkipped finds the skipped nodes that are out. One that is down counts if anything says that a run may have started on it.
func (r *roster) countSkipped(ctx context.Context, skipped []Task, noted map[string]bool, held map[string]string) {
	var mu sync.Mutex
	sideBySide(skipped, func(task Task) {
		name := task.Node.Name
		_, hasMark := held[name]
		mayBeCanary, named := noted[name]
		if !hasMark && !named && !task.History.Failed && task.Node.Snapshot.PeekProgress().Record == nil {
			return
		}
		progress, unread := task.Node.Snapshot.Progress(ctx)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case progress.Record != nil:
			mayBeCanary = progress.Record.Canary
		case unread == nil && progress.RecordErr == nil && !hasMark:
			return
		case !named:
			r.inNoNote = append(r.inNoNote, name)
		}
		if r.out[name] = task.Job.Group; mayBeCanary {
			r.lostCanaries = append(r.lostCanaries, name)
		}
	})
}

// marked maps the nodes that have our mark in the task's scheduler to their groups.
// A scheduler that does not answer is asked again at each node's turn, and then keeps the node from starting.
func marked(ctx context.Context, task Task) map[string]string {
	if task.Job.Drain == nil {
		return nil
	}
	held, _ := heldBy(ctx, task.Node.NewScheduler(withBriefRetries(*task.Job.Drain), task.Job.Group))
	return held
}

// markedOnce is marked, with one question to each scheduler in a run.
func (r *Roll) markedOnce(ctx context.Context, task Task) map[string]string {
	return r.admission.held.Do(ctx, task.Job.Drain.Cluster(), func() map[string]string { return marked(ctx, task) })
}

// drainedOutside lists the nodes that are in no entry, and whose mark takes a slot in the group of a waiting node.
func (r *Roll) drainedOutside(ctx context.Context, entries []Entry, waiting []Task) (names []string) {
	if len(waiting) == 0 || waiting[0].Job.Drain == nil || waiting[0].Job.drainsByCommand() {
		return nil
	}
	for name, group := range r.markedOnce(ctx, waiting[0]) {
		inside := slices.ContainsFunc(entries, func(entry Entry) bool { return entry.Node.Name == name })
		competes := slices.ContainsFunc(waiting, func(task Task) bool { return task.Job.Group == group })
		if !inside && competes && !r.cluster.Node(name).Offline {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, hostrange.Compare)
	return names
}

// findMarks makes each task Unfinished whose node has our mark.
func (r *Roll) findMarks(ctx context.Context, tasks []Task) {
	for i, task := range tasks {
		if task.Skipped || task.Job.Drain == nil {
			continue
		}
		var hasMark bool
		if task.Job.drainsByCommand() {
			state, _ := task.Node.drainState(ctx, task.Job.Spec, task.History)
			hasMark = state == drain.HeldByUs
		} else {
			_, hasMark = r.markedOnce(ctx, task)[task.Node.Name]
		}
		tasks[i].Job.Unfinished = task.Job.Unfinished || hasMark
	}
}

// holdsUp says why skipped nodes or untouched canaries keep a waiting node from its turn, and is nil if they do not.
func (r *roster) holdsUp(task Task) error {
	skipped := slices.DeleteFunc(slices.Clone(r.lostCanaries), func(name string) bool { _, out := r.out[name]; return !out })
	if len(skipped) > 0 {
		return &HeldUpError{Nodes: skipped, Canary: true}
	}
	if len(r.lostCanaries) > 0 {
		return fmt.Errorf("not started, because the canary has not passed: this apply could not finish %s", hostrange.Compress(r.lostCanaries))
	}
	if out := inGroup(task.Job.Group, r.out); len(out) >= r.MaxUnavailable {
		return &HeldUpError{Nodes: out}
	}
	return nil
}

// HeldUpError says that a node cannot start, because of nodes that an earlier run took out and that this one skips.
type HeldUpError struct {
	Nodes []string
	// Canary says that they may be canaries. Otherwise they fill the group's limit.
	Canary bool
}

func (e *HeldUpError) Error() string {
	cause := "max_unavailable is used up"
	if e.Canary {
		cause = "the canary has not passed"
	}
	return fmt.Sprintf("not started, because %s: an earlier apply has not finished %s, which this one skips. "+
		"Repair it and apply again, or write it off with offline = true in the provider's hosts", cause, hostrange.Compress(e.Nodes))
}
