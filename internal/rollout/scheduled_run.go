package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// scheduledRun is a call of ApplyAll under way.
type scheduledRun struct {
	*roster

	roll *Roll

	mu      sync.Mutex
	outcome Outcome
	// failed maps the nodes that have failed in their slots, and so keep them, to their groups.
	failed       map[string]string
	canaryFailed bool
}

func newScheduledRun(roll *Roll, roster *roster) *scheduledRun {
	return &scheduledRun{
		roster: roster, roll: roll, failed: map[string]string{},
		outcome: Outcome{Done: map[string]Result{}, Failed: map[string]error{}, Untouched: map[string]error{}},
	}
}

func (s *scheduledRun) applyAll(ctx context.Context) {
	var harmless sync.WaitGroup
	defer harmless.Wait()
	harmless.Go(func() { sideBySide(s.harmless, func(task Task) { s.applyHarmless(ctx, task) }) })

	waiting := s.noteRoll(ctx)
	s.inOrder(ctx, s.unfinished, false)
	for _, task := range s.having(s.unfinished, func(name string) bool { return s.wasCanary[name] && s.outcome.Untouched[name] != nil }) {
		s.lostCanaries = append(s.lostCanaries, task.Node.Name)
	}
	// A canary that is left untouched proves nothing, so the next node takes its place.
	for needed := s.Canary; needed > 0 && len(waiting) > 0; {
		canaries := waiting[:min(needed, len(waiting))]
		waiting = waiting[len(canaries):]
		s.inOrder(ctx, canaries, true)
		needed -= len(s.having(canaries, func(name string) bool { _, done := s.outcome.Done[name]; return done }))
	}
	s.inOrder(ctx, waiting, false)
	s.noteEnd(ctx)
}

// having picks tasks by the outcome so far.
func (s *scheduledRun) having(tasks []Task, test func(name string) bool) []Task {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(tasks), func(task Task) bool { return !test(task.Node.Name) })
}

func (s *scheduledRun) untouched(tasks []Task) []Task {
	return s.having(tasks, func(name string) bool { return s.outcome.Untouched[name] != nil })
}

// noteRoll lists the roll's nodes on each node that waits or is held back, so that a rerun from any machine
// can tell which dead nodes this run may have taken out. It returns the waiting nodes that got their note.
func (s *scheduledRun) noteRoll(ctx context.Context) []Task {
	note := WaitNote{Groups: maps.Clone(s.out), At: time.Now(), Canaries: s.Canary}
	for _, task := range slices.Concat(s.unfinished, s.waiting) {
		note.Groups[task.Node.Name] = task.Job.Group
		s.roll.slots.enqueue(task.Node.Name)
	}
	if len(s.lostCanaries) > 0 {
		// The unfinished nodes must not pass for the canaries that are lost.
		note.Canaries = len(note.Groups)
	} else if s.Canary > 0 {
		note.Canaries += len(s.unfinished)
	}
	noteOrWarn(ctx, s.heldBack, note)
	if len(note.Groups) == 1 {
		return s.waiting
	}
	sideBySide(s.waiting, func(task Task) {
		if err := note.save(ctx, task.Node); err != nil {
			s.end(task, Result{}, fmt.Errorf("%w: %w", errLeftAlone, err))
		}
	})
	return s.having(s.waiting, func(name string) bool { return s.outcome.Untouched[name] == nil })
}

// noteEnd leaves only the nodes that are out in the notes of those that were not started, also after Ctrl-C.
// A note that cannot be replaced makes the next run more careful than it need be.
func (s *scheduledRun) noteEnd(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), holdTimeout)
	defer cancel()
	note := WaitNote{Groups: maps.Clone(s.out), At: time.Now(), Stopped: true}
	maps.Copy(note.Groups, s.failed)
	for _, task := range s.untouched(s.unfinished) {
		note.Groups[task.Node.Name] = task.Job.Group
	}
	if s.canaryFailed || len(s.lostCanaries) > 0 {
		note.Canaries = len(note.Groups)
	}
	noteOrWarn(ctx, append(s.untouched(s.waiting), s.heldBack...), note)
}

// noteOrWarn saves a note on nodes that this run will not start.
func noteOrWarn(ctx context.Context, tasks []Task, note WaitNote) {
	sideBySide(tasks, func(task Task) {
		own := note
		own.HeldBack = task.HeldBack
		if err := own.save(ctx, task.Node); err != nil {
			tflog.Warn(ctx, "Cannot note which nodes the roll takes out", map[string]any{"host": task.Node.Name, "cause": err.Error()})
		}
	})
}

// inOrder starts each group's nodes one after another, as slots come free, and returns when all have ended.
func (s *scheduledRun) inOrder(ctx context.Context, tasks []Task, canaries bool) {
	var running sync.WaitGroup
	for _, group := range byGroup(tasks) {
		running.Go(func() {
			for _, task := range group {
				started := make(chan struct{})
				start := sync.OnceFunc(func() { close(started) })
				running.Go(func() {
					defer start()
					s.applyInSlot(ctx, task, canaries || s.wasCanary[task.Node.Name], start)
				})
				<-started
			}
		})
	}
	running.Wait()
}

// applyInSlot calls started once the node has its slot.
func (s *scheduledRun) applyInSlot(ctx context.Context, task Task, canary bool, started func()) {
	node := task.Node
	ctx = tflog.SetField(ctx, "host", node.Name)
	req, err := s.roll.newRequest(ctx, node, task.Job, task.History)
	if !task.Job.Unfinished {
		err = cmp.Or(err, s.holdsUp(task))
	}
	if err != nil {
		s.end(task, Result{}, notStarted{err})
		return
	}
	req.canary, req.maxHeld, req.writtenOff = canary, s.MaxUnavailable, s.writtenOff
	var result Result
	ended := false
	err = s.roll.slots.run(ctx, s.turn(req, node), func() error {
		started()
		err := req.carryOut(ctx, node, &result)
		if errors.Is(err, errGaveWay) {
			return err
		}
		ended = true
		if s.end(task, result, err); err == nil || errors.Is(err, errLeftAlone) {
			return nil
		}
		// This comes before the slot is given up, so that no node can start in between.
		s.countFailure(task, canary)
		return err
	})
	if !ended {
		s.end(task, result, notStarted{err})
	}
}

// writtenOff reports an offline node. It holds no slot, also if it has left the schedule or belongs to another.
func (s *scheduledRun) writtenOff(name string) bool { return s.roll.cluster.Node(name).Offline }

func (s *scheduledRun) turn(req request, node *Node) turn {
	t := turn{host: node.Name, group: req.Group, size: s.MaxUnavailable, tolerant: true}
	t.drained = func(ctx context.Context) (map[string]string, error) {
		out, err := heldBy(ctx, req.scheduler)
		maps.DeleteFunc(out, func(name, _ string) bool { return s.writtenOff(name) })
		if !req.Unfinished {
			maps.Copy(out, s.out)
		}
		return out, err
	}
	// An unfinished node is out already, so finishing it takes nothing more out.
	if !req.Unfinished {
		t.stuck = func() []string {
			s.mu.Lock()
			defer s.mu.Unlock()
			stuck := maps.Clone(s.out)
			maps.Copy(stuck, s.failed)
			return inGroup(req.Group, stuck)
		}
	}
	return t
}

func (s *scheduledRun) countFailure(task Task, canary bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failed[task.Node.Name], s.canaryFailed = task.Job.Group, s.canaryFailed || canary
	if canary || len(s.failed) > s.MaxFailures {
		s.roll.slots.stop(task.Node.Name)
	}
}

// applyHarmless does a job that disturbs nothing. Its failure stops no other node.
func (s *scheduledRun) applyHarmless(ctx context.Context, task Task) {
	ctx = tflog.SetField(ctx, "host", task.Node.Name)
	result := Result{History: History{Finished: task.History.Finished}}
	req, err := s.roll.newRequest(ctx, task.Node, task.Job, task.History)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		s.end(task, result, notStarted{err})
		return
	}
	err = req.carryOut(ctx, task.Node, &result)
	s.end(task, result, err)
}

// notStarted is the cause for which a node's activation was not begun.
type notStarted struct{ error }

func (e notStarted) Unwrap() error { return e.error }

func (s *scheduledRun) end(task Task, result Result, err error) {
	name := task.Node.Name
	s.roll.slots.dequeue(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
		s.outcome.Done[name] = result
	case errors.Is(err, errLeftAlone) || errors.As(err, new(notStarted)):
		s.outcome.Untouched[name] = err
	default:
		s.outcome.Failed[name] = err
	}
}
