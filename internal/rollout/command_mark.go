package rollout

import (
	"context"
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/rollout/drain"
)

// scheduler drains the node. It is nil if the spec has no drain.
func (n *Node) scheduler(spec Spec, history History) drain.Scheduler {
	if spec.Drain == nil {
		return nil
	}
	scheduler := n.NewScheduler(*spec.Drain, spec.Group)
	if !spec.drainsByCommand() {
		return scheduler
	}
	return markedCommand{scheduler, n, history.Finished}
}

// markedCommand gives a command drain the mark that it lacks, as one of the node's LocalMarks.
type markedCommand struct {
	drain.Scheduler

	node *Node
	// after is History.Finished.
	after string
}

func (c markedCommand) State(ctx context.Context) (drain.State, error) {
	// The first read identifies the machine.
	if _, err := c.node.Snapshot.Inventory(ctx); err != nil {
		return drain.Unknown, err
	}
	marks, err := c.node.Local.read(drainedMark)
	if !slices.ContainsFunc(marks, func(mark localMark) bool { return mark.After == c.after }) {
		return drain.Unknown, err
	}
	return drain.HeldByUs, nil
}

// Drain writes the mark first, so that no kill can leave a drained host without one.
func (c markedCommand) Drain(ctx context.Context) error {
	if err := c.node.Local.write(drainedMark, localMark{After: c.after}); err != nil {
		return fmt.Errorf("the drain command was not run, since the drain cannot be noted %w", err)
	}
	return c.Scheduler.Drain(ctx)
}

func (c markedCommand) Resume(ctx context.Context) error {
	if err := c.Scheduler.Resume(ctx); err != nil {
		return err
	}
	return c.Leave(ctx)
}

func (c markedCommand) Leave(context.Context) error { return c.node.Local.remove(drainedMark) }
