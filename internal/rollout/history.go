package rollout

import (
	"context"
	"time"

	"terraform.local/fabric/connectx/internal/rollout/drain"
)

// History is what a caller keeps about a node between runs. It is stored as JSON, so its keys never change.
type History struct {
	// Summary and Marked are what the last refresh observed. Marked says that the scheduler had our mark on the node.
	Summary

	// MayBeDrained is set by a reboot or a failed apply, until an apply succeeds or the scheduler shows no mark of ours.
	// Without it, a plan with no change leaves the scheduler alone.
	MayBeDrained bool `json:"may_be_drained,omitempty"`
	// Failed is set by a failed apply, until one succeeds or a refresh finds nothing unfinished.
	// It stands in for the Record of a node that is down.
	Failed bool `json:"failed,omitempty"`
	Marked bool `json:"marked,omitempty"`
	// Finished is a random name for the last activation that took a slot and finished.
	Finished string `json:"finished,omitempty"`
}

// BeforeRefresh drops what the last refresh observed.
func (h History) BeforeRefresh() History {
	return History{MayBeDrained: h.MayBeDrained, Failed: h.Failed, Finished: h.Finished}
}

// AfterFailure is what to keep when an apply has failed.
func (h History) AfterFailure() History {
	return History{MayBeDrained: true, Failed: true, Finished: h.Finished}
}

// Refresh adds what the node runs of the spec that was last applied. What cannot be read is left for Plan to report.
func (r *Roll) Refresh(ctx context.Context, node *Node, applied Spec, history History) History {
	if observed, err := Observe(ctx, node.Snapshot, applied.Goal); err == nil {
		history.Summary = observed.summarize(applied.Goal)
	}
	// Only a job that writes in its slot leaves a local mark. After a kill, History knows nothing of that job.
	hasLocalMark := applied.WritesInSlot && node.hasOutMark()
	var unanswered error
	if history.MayBeDrained || hasLocalMark {
		var state drain.State
		state, unanswered = node.drainState(ctx, applied, history)
		history.Marked = state == drain.HeldByUs
		history.MayBeDrained = unanswered != nil || history.Marked || state == drain.Unknown
	}
	record, err := r.record(ctx, node)
	// An imaged node loses its record, so only the scheduler's answer shows that it is back in service.
	if err != nil || record != nil || unanswered != nil || history.Marked {
		return history
	}
	history.Failed = false
	if hasLocalMark && !r.limits.ReadOnly {
		node.unmarkOut(ctx)
	}
	return history
}

// MayBeUnfinished reports that an earlier run has taken the node out, and is not known to have finished it. It never dials.
func (n *Node) MayBeUnfinished(history History) bool {
	out, _ := n.markedOut(history)
	return out || history.Failed || history.Marked
}

// drainState asks whether the scheduler still has our mark on the node. An imaged node loses its record at each boot,
// so the mark may be all that is left of an activation that was stopped. A node with no drain counts as in service.
func (n *Node) drainState(ctx context.Context, spec Spec, history History) (drain.State, error) {
	state, _, err := n.drainStateAndHold(ctx, spec, history)
	return state, err
}

func (n *Node) drainStateAndHold(ctx context.Context, spec Spec, history History) (state drain.State, hold string, err error) {
	if spec.Drain == nil {
		return drain.InService, "", nil
	}
	spec.Drain = new(withBriefRetries(*spec.Drain))
	scheduler := n.scheduler(spec, history)
	state, err = scheduler.State(ctx)
	return state, drain.Hold(scheduler), err
}

// withBriefRetries keeps a plan of many nodes from waiting, for each, on a scheduler that is down.
func withBriefRetries(spec drain.Spec) drain.Spec {
	spec.Timeout = time.Second
	return spec
}
