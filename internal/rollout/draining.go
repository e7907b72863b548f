package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform.local/fabric/connectx/internal/base/retry"
	"terraform.local/fabric/connectx/internal/rollout/drain"
	"terraform.local/fabric/connectx/internal/rollout/waiting"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// drain takes the host out of service, and waits until it is idle. Next has the caller's next reads, which join the first search for work.
func (a *activation) drain(ctx context.Context, next ...ssh.Stage) error {
	tflog.Info(ctx, "Draining")
	a.lease.enter(Draining)
	a.forgetReads()
	state, err := a.scheduler.State(ctx)
	if err != nil {
		return err
	}
	// The record comes first, so that no kill can leave a drained host without one.
	if err := a.updateRecord(ctx, func(record *Record) {
		record.Drained = record.Drained || state != drain.HeldByOthers
		a.noteWriting(record)
	}); err != nil {
		return err
	}
	if state == drain.InService && a.restarted == nothingRestarted && a.maxHeld > 0 {
		if err := a.takeSlot(ctx); err != nil {
			return err
		}
	}
	deadline := time.Now().Add(cmp.Or(a.Drain.Timeout, drain.DefaultTimeout))
	if err := a.scheduler.Drain(ctx); err != nil || a.ProceedWhenBusy {
		return err
	}
	if len(next) > 0 {
		a.prefetch(ctx, append(next, workReads(ctx))...)
	}
	// A scheduler knows only its own work, and a drain command may have drained another node.
	schedule := retry.Schedule{Pause: 100 * time.Millisecond, LongestPause: 30 * time.Second, Timeout: max(time.Until(deadline), time.Nanosecond)}
	return schedule.Do(ctx, func() error {
		work := a.workLeft(ctx)
		if len(work) == 0 {
			return nil
		}
		a.forgetReads()
		waiting.For(ctx, strings.Join(work, "; "))
		tflog.Info(ctx, "Waiting for work that the drain has left", map[string]any{"work": work})
		return fmt.Errorf("the drain has left this work on the host, so the activation went no further:%s\n\n"+
			"End it, or raise the drain's timeout to wait longer. If a command drains the host, check that it drains this machine. "+
			`To interrupt the work, set when_busy = "proceed"`, work)
	})
}

// errGaveWay says that another run took the group's last slot at the same moment. The host is in service, and undisturbed.
var errGaveWay = errors.New("another run took the last slot of max_unavailable")

// takeSlot marks the node and only then counts, so that of two runs at least one sees the other.
func (a *activation) takeSlot(ctx context.Context) error {
	if err := a.scheduler.Mark(ctx); err != nil {
		return err
	}
	held, err := a.scheduler.Held(ctx)
	held = slices.DeleteFunc(held, func(node drain.Node) bool {
		return node.Group != a.Group || a.writtenOff != nil && a.writtenOff(node.Host)
	})
	if err != nil || len(held) <= a.maxHeld {
		return err
	}
	tflog.Info(ctx, "Giving way to another run")
	return cmp.Or(a.scheduler.Resume(ctx), errGaveWay)
}

// stayDrained drains again if someone has put the host back in service, or if work has started on it.
// A scheduler that does not answer stops no idle host: the next step may restore the network to it.
func (a *activation) stayDrained(ctx context.Context) error {
	state, err := a.scheduler.State(ctx)
	if err != nil {
		tflog.Warn(ctx, "Cannot tell whether the host is still drained", map[string]any{"cause": err.Error()})
	}
	// With a drain command, only its work shows that a restart has put the host back in service.
	workCounts := !a.ProceedWhenBusy || a.drainsByCommand() && a.restarted != nothingRestarted
	if err == nil && state == drain.InService || workCounts && len(a.workLeft(ctx)) > 0 {
		return a.drain(ctx)
	}
	return nil
}

func (a *activation) resume(ctx context.Context) error {
	if a.scheduler == nil || a.record == nil {
		return nil
	}
	if !a.record.Drained {
		// An administrator had drained the host before us. Resume it only if they released it and our mark took over.
		if state, err := a.scheduler.State(ctx); err != nil || state != drain.HeldByUs {
			return err
		}
	}
	// This fails if another run has taken the lease over, which relies on the host staying drained.
	if err := a.updateRecord(ctx, func(record *Record) { record.Drained = true }); err != nil {
		return err
	}
	if a.Drain != nil && a.Drain.KeepDrained {
		tflog.Info(ctx, "Leaving the host drained")
		return a.scheduler.Leave(ctx)
	}
	tflog.Info(ctx, "Resuming")
	return a.scheduler.Resume(ctx)
}
