package nvue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"terraform.local/fabric/connectx/internal/base/retry"
	"terraform.local/fabric/connectx/internal/fabric"
)

// Apply implements fabric.Driver.
func (d *Driver) Apply(ctx context.Context, base *fabric.Config, edits []fabric.Edit, consent fabric.Consent) error {
	if err := d.checkPorts(base, edits); err != nil {
		return err
	}
	others, unconfirmed, err := d.awaitTurn(ctx)
	if err != nil {
		return err
	}
	// Base may have been read while the rolled-back revision ran, so it is stale even if there are no edits.
	if others[unconfirmed].State.failed() {
		return fmt.Errorf("%w (%s was rolled back)", fabric.ErrStale, others[unconfirmed].describe(unconfirmed))
	}
	for id, r := range others {
		if r.byProvider() && !r.State.succeeded() && slices.Contains(d.abandoned, id) {
			d.api.discard(ctx, id)
		}
	}
	result := unchanged
	if len(edits) > 0 {
		root, lastApplied, err := d.snapshot(ctx)
		if err != nil {
			return err
		}
		if lastApplied.id() != base.Revision || !d.dialect.sameAs(base, root, edits) {
			return stale(lastApplied)
		}
		change, err := newChange(d.dialect, root, edits)
		if err != nil {
			return err
		}
		result, err = d.commit(ctx, change, lastApplied, others, consent)
		if refused, ok := errors.AsType[*fabric.RefusedError](err); ok && result == rejected {
			result, err = d.resplit(ctx, change, refused, consent)
		}
		if err != nil {
			return err
		}
	}
	return d.save(ctx, result, consent)
}

func stale(lastApplied lastApply) error {
	if lastApplied.User == "" {
		return fabric.ErrStale
	}
	return fmt.Errorf("%w (user %q)", fabric.ErrStale, lastApplied.User)
}

// checkPorts refuses all but data ports. That protects the management port, and keeps out names that NVUE would read as ranges.
func (d *Driver) checkPorts(base *fabric.Config, edits []fabric.Edit) error {
	var coming []string
	for _, edit := range edits {
		coming = append(coming, d.dialect.subPorts(edit.Port, edit.Values[fabric.Breakout])...)
	}
	refused := &fabric.RefusedError{}
	for _, edit := range edits {
		port, exists := base.Ports[edit.Port]
		if edit.Port != "" && edit.Port != fabric.BGP && port.Role != fabric.Data && (exists || !slices.Contains(coming, edit.Port)) {
			refused.Reasons = append(refused.Reasons, fabric.Reason{Port: edit.Port, Message: fmt.Sprintf("%q is not one of its data ports", edit.Port)})
		}
	}
	if len(refused.Reasons) > 0 {
		return refused
	}
	return nil
}

// awaitTurn waits until no revision is being applied. It returns all revisions, and the last one that it saw waiting to be confirmed.
func (d *Driver) awaitTurn(ctx context.Context) (_ map[string]revision, unconfirmed string, _ error) {
	prompted := map[string]time.Time{}
	all, err := d.pollRevisions(ctx, d.timing.Apply, func(all map[string]revision) error {
		id := firstOf(all, func(_ string, r revision) bool { return r.State.busy() })
		if id == "" {
			return nil
		}
		unconfirmed = cmp.Or(firstOf(all, func(_ string, r revision) bool { return r.State == confirm }), unconfirmed)
		d.declineAbandoned(ctx, all, prompted)
		return blocked(id, all[id], d.timing.Apply)
	})
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("waiting for another apply to end: %w", context.Cause(ctx))
	}
	return all, unconfirmed, err
}

// pollRevisions lists the revisions until check passes. At the timeout it returns the last error.
func (d *Driver) pollRevisions(ctx context.Context, timeout time.Duration, check func(map[string]revision) error) (all map[string]revision, err error) {
	polls, answered := d.polls, false
	polls.Timeout = timeout
	err = polls.Do(ctx, func() (err error) {
		all, err = d.api.revisions(ctx)
		switch {
		case err == nil:
			answered = true
			return check(all)
		case answered && transient(err):
			// The apply that is awaited can take the API away for a while.
			return err
		}
		return retry.Final(err)
	})
	return all, err
}

// declineAbandoned says no for a run of this provider that died at a question, which would block every apply for ever.
// A live run answers within about a second, and would only lose its apply. An unconfirmed apply needs no answer: it rolls back by itself.
func (d *Driver) declineAbandoned(ctx context.Context, all map[string]revision, since map[string]time.Time) {
	for id, r := range all {
		switch {
		case !r.byProvider() || r.State != areYouSure:
			delete(since, id)
		case since[id].IsZero():
			since[id] = time.Now()
		case time.Since(since[id]) > min(d.timing.Apply/2, d.abandonedAfter):
			if d.api.setState(ctx, id, transition{State: r.State.no()}) == nil {
				d.abandoned = append(d.abandoned, id)
			}
		}
	}
}

// firstOf returns the id of a revision that matches, or "".
func firstOf(all map[string]revision, matches func(id string, r revision) bool) string {
	for _, id := range slices.Sorted(maps.Keys(all)) {
		if matches(id, all[id]) {
			return id
		}
	}
	return ""
}

func blocked(id string, r revision, waited time.Duration) error {
	doing, next := "being applied", "try again when it has ended"
	if r.State.prompts() {
		doing, next = "waiting for an answer", "have its owner answer it, and try again"
	}
	return fmt.Errorf("%s is still %s (state %s) after %s, so nothing has changed; %s", r.describe(id), doing, r.State, waited, next)
}
