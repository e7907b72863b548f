package rollout

import (
	"cmp"
	"context"
	"slices"

	"terraform.local/fabric/connectx/internal/base/group"
)

// Schedule says how a change goes through many nodes: first those that an earlier run left
// unfinished, then the canaries alone, then the rest by name, each as soon as its group has a slot.
type Schedule struct {
	// MaxUnavailable counts for each group. Zero means the Roll's.
	MaxUnavailable int
	// Canary is how many nodes must succeed before any other starts.
	Canary int
	// MaxFailures is how many other nodes may fail before the roll stops.
	MaxFailures int
	// Unproven says that fewer than Canary nodes have the change. A node that is out is then taken for a canary,
	// if nothing tells whether it was one. Order works it out.
	Unproven bool
}

// Entry is one node of a schedule. Give one for every node, also for those with nothing to do and those that are left out.
type Entry struct {
	Node     *Node
	Spec     Spec
	Forecast Forecast
	History  History
	// Skipped marks a node that is left out, for any cause. It has no Forecast, and of its Spec only Group and Drain count.
	Skipped bool
}

// Ordering is the order of a roll.
type Ordering struct {
	// Schedule is the one to give to ApplyAll.
	Schedule Schedule
	// Waves has the nodes that need a slot, in the order in which they start.
	Waves [][]string
	// HeldUp has the cause for each node whose turn cannot come, because of skipped nodes that an earlier run took out.
	HeldUp map[string]error
	// DrainedOutside has the nodes outside the schedule that take its slots. Another run may yet resume them.
	DrainedOutside []string
}

// Order gives the order that ApplyAll will follow. It changes nothing, and fails if skipped nodes keep every node from its turn.
func (r *Roll) Order(ctx context.Context, schedule Schedule, entries []Entry) (Ordering, error) {
	var tasks []Task
	inPlace := 0
	for _, entry := range entries {
		job := Job{Spec: entry.Spec, Reviewed: entry.Forecast.Plan, Unfinished: entry.Forecast.Unfinished || entry.Forecast.Marked}
		if entry.Skipped || job.Unfinished || len(job.Reviewed.Steps) > 0 {
			tasks = append(tasks, Task{Node: entry.Node, Job: job, History: entry.History, Skipped: entry.Skipped})
		} else {
			inPlace++
		}
	}
	schedule.Unproven = inPlace < schedule.Canary
	roster := r.newRoster(ctx, schedule, tasks)
	order := Ordering{Schedule: schedule, Waves: roster.waves(), HeldUp: map[string]error{}}
	order.DrainedOutside = r.drainedOutside(ctx, entries, roster.waiting)
	for _, task := range roster.waiting {
		if err := roster.holdsUp(task); err != nil {
			order.HeldUp[task.Node.Name] = err
		}
	}
	if len(roster.unfinished) == 0 && len(roster.waiting) > 0 && len(order.HeldUp) == len(roster.waiting) {
		return order, order.HeldUp[roster.waiting[0].Node.Name]
	}
	return order, nil
}

// waves does not depend on the skipped nodes, so that a plan on another machine gives the same.
func (r *roster) waves() (waves [][]string) {
	canaries := min(r.Canary, len(r.waiting))
	for _, phase := range [][]Task{r.unfinished, r.waiting[:canaries], r.waiting[canaries:]} {
		first, ahead := len(waves), map[string]int{}
		for _, task := range phase {
			wave := first + ahead[task.Job.Group]/r.MaxUnavailable
			if ahead[task.Job.Group]++; wave == len(waves) {
				waves = append(waves, nil)
			}
			waves[wave] = append(waves[wave], task.Node.Name)
		}
	}
	return waves
}

// Task is one node's part in ApplyAll. Give one for every node that has work or is Unfinished, and for every skipped one.
type Task struct {
	Node    *Node
	Job     Job
	History History
	// Skipped is as in Entry.
	Skipped bool
	// HeldBack marks a Skipped node that is sound, and is left for a later run. It gets only a WaitNote.
	HeldBack bool
}

func byGroup(tasks []Task) [][]Task {
	return group.By(tasks, func(task Task) string { return task.Job.Group })
}

// Outcome says, by node, what became of the tasks that were not skipped.
type Outcome struct {
	Done map[string]Result
	// Failed nodes may have been changed. Keep History.AfterFailure for them.
	Failed map[string]error
	// Untouched nodes are as they were.
	Untouched map[string]error
}

// ApplyAll carries the tasks out in the order that Order gives. It starts no node after
// a canary's failure, after more than MaxFailures others, or once the context has ended.
func (r *Roll) ApplyAll(ctx context.Context, schedule Schedule, tasks []Task) Outcome {
	tasks = slices.Clone(tasks)
	r.findMarks(ctx, tasks)
	run := newScheduledRun(r, r.newRoster(ctx, schedule, tasks))
	run.applyAll(ctx)
	return run.outcome
}

func (r *Roll) withDefaults(schedule Schedule) Schedule {
	schedule.MaxUnavailable = cmp.Or(schedule.MaxUnavailable, r.slots.size)
	return schedule
}
