package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/hardware/impact"
)

// Request is one resource's change.
type Request struct {
	Port    string
	Want    Settings
	Consent Consent
	// Removal marks a destroy, for which a port that has gone is done.
	Removal bool
	// Approve sees what the change takes just before it is written. ErrSkip drops it without failing.
	Approve func(Plan) error
}

// ErrSkip is Approve's way to call a change off.
var ErrSkip = errors.New("the change is no longer wanted")

// Outcome is how a Request ended.
type Outcome struct {
	Err error
	// Made is what was written, and empty if nothing was.
	Made Plan
	// After is the switch's configuration as it was read last, and nil if that is not known to be current.
	After *Config
	// OtherApply names who else has applied to the switch during the run, if anyone has.
	OtherApply string
}

type job struct {
	Request

	ctx     context.Context
	plan    Plan
	outcome Outcome
	done    chan struct{}
}

// writer makes a batch of changes in as few applies as it can, so that one bad change fails alone.
type writer struct {
	driver Driver
	// revision is the switch's after the last apply that the run knows of.
	revision string
	// beforeRun is the run's first read, or the latest that showed someone else's apply.
	beforeRun *Config
	watchdog  watchdogRun
}

const maxStaleAttempts = 5

func (w *writer) write(ctx context.Context, batch []*job) {
	// Only jobs with the same consent share an apply. Splits go last, as they take away ports that others edit.
	for _, splits := range []bool{false, true} {
		for _, consent := range []Consent{{}, {RestartSwitchd: true}, {OverwriteFiles: true}, {RestartSwitchd: true, OverwriteFiles: true}} {
			w.writeTogether(ctx, slices.DeleteFunc(slices.Clone(batch), func(j *job) bool {
				_, isSplit := j.Want[Breakout]
				return j.Consent != consent || isSplit != splits
			}))
		}
	}
}

func (w *writer) writeTogether(ctx context.Context, jobs []*job) {
	for stale := 0; len(jobs) > 0; {
		base, err := w.driver.Read(ctx)
		if err != nil {
			fail(jobs, nil, err)
			return
		}
		w.noteOtherApply(base, jobs)
		var edits []Edit
		now := *base
		now.beforeRun = w.beforeRun
		if jobs, edits = planAll(&now, jobs); len(jobs) == 0 {
			return
		}
		watchdog := w.watchdog.with(base, jobs)
		edits = watchdog.complete(base, jobs, edits)

		consent := jobs[0].Consent
		consent.RestartFRR = slices.ContainsFunc(jobs, func(j *job) bool { return j.plan.RestartsFRR })
		err = w.driver.Apply(ctx, base, edits, consent)
		refused, _ := errors.AsType[*RefusedError](err)
		prompt, _ := errors.AsType[*PromptError](err)
		switch {
		case errors.Is(err, ErrUnsaved) || err == nil:
			w.watchdog = watchdog
			w.readBack(ctx, jobs, err)
			return
		case errors.Is(err, ErrStale) && stale < maxStaleAttempts:
			stale++
			continue
		case refused != nil:
			if rest := failNamed(jobs, base, refused); len(rest) < len(jobs) {
				jobs = rest
				continue
			}
		case prompt == nil || prompt.Needs.OverwriteFiles:
			// The failure does not depend on the edits, so smaller batches would fail too.
			fail(jobs, nil, err)
			return
		}
		if len(jobs) == 1 {
			fail(jobs, base, err)
			return
		}
		// The switch did not say which edit is at fault, so try each half alone.
		w.writeTogether(ctx, jobs[:len(jobs)/2])
		jobs = jobs[len(jobs)/2:]
	}
}

func (w *writer) noteOtherApply(base *Config, jobs []*job) {
	if base.Revision != w.revision {
		w.revision, jobs[0].outcome.OtherApply = base.Revision, cmp.Or(base.AppliedBy, "someone")
		w.beforeRun = base
	}
}

// planAll plans each job, and fails those that are not approved. A job with nothing to edit stays, since the switch may still have to save.
func planAll(base *Config, jobs []*job) (approved []*job, edits []Edit) {
	for _, j := range jobs {
		var err error
		if j.plan, err = j.planOn(base); err == nil {
			err = j.plan.CheckConsent(j.Consent)
		}
		if err == nil {
			err = j.Approve(j.plan.WithConsent(j.Consent))
		}
		if err != nil {
			fail([]*job{j}, base, err)
			continue
		}
		approved, edits = append(approved, j), append(edits, j.plan.Edits...)
	}
	return approved, edits
}

func (j *job) planOn(config *Config) (Plan, error) {
	if j.Removal {
		return config.PlanRemoval(j.Port, j.Want)
	}
	return config.Plan(j.Port, j.Want)
}

// failNamed fails the jobs whose ports the switch has named, and returns the others.
func failNamed(jobs []*job, base *Config, refused *RefusedError) (others []*job) {
	for _, j := range jobs {
		own := slices.DeleteFunc(slices.Clone(refused.Reasons), func(reason Reason) bool {
			return reason.Port == "" || len(j.plan.Edits) == 0 || !slices.Contains(j.plan.Ports, reason.Port)
		})
		if len(own) == 0 {
			others = append(others, j)
		} else {
			fail([]*job{j}, base, &RefusedError{own})
		}
	}
	return others
}

func (w *writer) readBack(ctx context.Context, jobs []*job, applyErr error) {
	// What was applied must be recorded, also after Ctrl-C. The client's own timeout bounds the read.
	after, err := w.driver.Read(context.WithoutCancel(ctx))
	if err != nil {
		fail(jobs, nil, cmp.Or(applyErr, fmt.Errorf("the switch took the change, but it could not be read back: %w", err)))
		return
	}
	w.revision = after.Revision
	for _, j := range jobs {
		left, err := j.planOn(after)
		if err == nil && len(left.Edits) > 0 {
			err = fmt.Errorf("the switch took the change, but still differs:%s", impact.List(left.Pending))
		}
		j.outcome.Made, j.outcome.After, j.outcome.Err = j.plan.WithConsent(j.Consent), after, cmp.Or(applyErr, err)
	}
}

func fail(jobs []*job, after *Config, err error) {
	for _, j := range jobs {
		j.outcome.After, j.outcome.Err = after, err
	}
}
