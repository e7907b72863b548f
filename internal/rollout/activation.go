package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/rollout/drain"
	"terraform.local/fabric/connectx/internal/rollout/verify"
	"terraform.local/fabric/connectx/internal/rollout/waiting"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// request is a Job, with what Apply has gathered for it.
type request struct {
	Job

	// first is the node before this run staged anything: some rows read as running as soon as they are staged.
	first Observation
	// scheduler is nil without a drain, and power without a power cycle.
	scheduler drain.Scheduler
	power     Power
	// maxHeld is how many nodes of the group the scheduler may hold for all runs together. Zero is no limit.
	maxHeld int
	// writtenOff reports a node that does not count against maxHeld. It may be nil.
	writtenOff func(name string) bool
	canary     bool
	// after is History.Finished, for the node's local mark.
	after string
	// pending lists the nodes that the run has yet to finish. It may be nil.
	pending func() []string
	// heartbeat defaults to defaultHeartbeat.
	heartbeat time.Duration
}

// activation is a request under way.
type activation struct {
	request

	node  *Node
	lease *lease
	// reads is the node, with the answers of the last prefetch.
	reads ssh.Runner
	// written says that the goal must be staged by now.
	written bool
	// record is nil until the host has one.
	record    *Record
	observed  Observation
	needs     Needs
	restarted restart
	// dormant is needs.Dormant from before the cards loaded, which replaces needs.
	dormant []network.ID
	// baseline is nil unless this run has read the links before the change.
	baseline verify.Baseline
	// releaseWrites is set while the run's other writes are held back.
	releaseWrites func()

	// restaged has the interfaces whose boot files the host lost at its last boot.
	restaged []network.Interface
	// lostOthers says which interfaces that are in no target did not come back.
	lostOthers error
}

// activate carries a request out under the node's lease, and returns the boot in which the goal runs. The context carries the deadline.
func activate(ctx context.Context, node *Node, req request) (bootID string, err error) {
	a := &activation{request: req, node: node, reads: node, observed: req.first, written: !req.WritesInSlot}
	if req.needsSlot() {
		if a.lease, err = takeLease(ctx, node, cmp.Or(req.heartbeat, defaultHeartbeat)); err != nil {
			return "", a.ifUntouched(ctx, err)
		}
		ctx = waiting.WithListener(ctx, a.lease.waitFor)
		untouched := false
		defer func() {
			err = a.ifUntouched(ctx, err)
			finished := err == nil || untouched && errors.Is(err, errGaveWay)
			if finished {
				node.unmarkOut(ctx)
			}
			err = cmp.Or(err, a.lease.release(ctx, a.finalStatus(err), finished))
		}()
		if a.record, err = recordIn(a.lease.found); err != nil {
			return "", err
		}
		untouched = a.record == nil
		a.record.forget(req.first.unstored(req.Goal))
	}
	if err := a.runSteps(ctx); err != nil {
		if a.record != nil && a.record.Drained && !errors.Is(err, errGaveWay) {
			err = fmt.Errorf("%w\n\nThe host stays drained. The next apply goes on from here, and resumes it", err)
		}
		return "", err
	}
	tflog.Info(ctx, "Activated")
	return a.observed.Inventory.BootID, nil
}

func (a *activation) runSteps(ctx context.Context) error {
	defer a.allowWrites()
	for _, step := range []func(context.Context) error{
		a.recordFromMark,
		a.excludeWrites,
		a.observeFirst,
		a.readBaseline,
		a.drainIfNeeded,
		a.write,
		a.change,
		a.verifyAll,
		a.excludeWrites, // A write that began on the drained host ends before jobs come back.
		a.resume,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (a *activation) drainIfNeeded(ctx context.Context) error {
	if a.scheduler == nil || a.needs.impact() == impact.None {
		return nil
	}
	if err := a.checkSoleReset(ctx); err != nil {
		return err
	}
	a.allowWrites()
	// A job that writes in its slot comes straight from Plan, which has made this check.
	if !a.WritesInSlot {
		if err := a.scheduler.Check(ctx); err != nil {
			return err
		}
	}
	if err := a.drain(ctx, a.readsBeforeWrite(ctx)...); err != nil {
		return err
	}
	if err := a.excludeWrites(ctx); err != nil {
		return err
	}
	// Jobs can take hours to end, in which the host may have changed.
	return a.observe(ctx)
}

// change makes the cards load their settings, and then configures the interfaces.
func (a *activation) change(ctx context.Context) (err error) {
	a.dormant = a.needs.Dormant
	a.forgetReads()
	a.lease.enter(Changing)
	if len(a.needs.Rounds) > 0 {
		err = a.load(ctx)
	} else {
		err = a.checkIdle(ctx, a.needs.Live)
	}
	if err != nil || len(a.Reviewed.Steps) == 0 {
		return err
	}
	if err := a.keepBaseline(ctx); err != nil {
		return err
	}
	options := network.Options{Ceiling: a.Reviewed.Impact, First: a.first.network}
	if err := a.configureInterfaces(ctx, a.liveInterfaces(), options); err != nil {
		return err
	}
	return a.configureOthers(ctx, options)
}

func (a *activation) liveInterfaces() []Target {
	return slices.DeleteFunc(slices.Clone(a.Goal.Interfaces), func(target Target) bool { return slices.Contains(a.dormant, target.Interface.ID) })
}

func (a *activation) verifyAll(ctx context.Context) error {
	a.allowWrites()
	a.lease.enter(Verifying)
	tflog.Info(ctx, "Verifying the interfaces")
	if !a.bootRanInterfaces() {
		if err := awaitInterfaces(ctx, a.node, a.liveInterfaces(), a.restarted != nothingRestarted); err != nil {
			return err
		}
	}
	if err := a.awaitOthers(ctx); err != nil {
		return err
	}
	return a.verifyLinks(ctx)
}

// bootRanInterfaces reports that the reading after the reboot has proved the interfaces already.
func (a *activation) bootRanInterfaces() bool {
	return a.restarted == hostRestarted && len(a.restaged) == 0 && !slices.ContainsFunc(a.liveInterfaces(), func(target Target) bool {
		return a.observed.network.Verify(*target.Interface) != nil
	})
}

// observeFirst also prefetches for the steps that follow at once.
func (a *activation) observeFirst(ctx context.Context) error {
	stages := a.observationReads(ctx, a.written)
	if a.wantsBaseline() {
		stages = append(stages, verify.BaselineReads(ctx, a.observed.Inventory, *a.Verify, a.ports(nil)))
	}
	if a.WritesInSlot && a.scheduler == nil && a.Reviewed.Impact > impact.None && !a.ProceedWhenBusy {
		stages = append(stages, workReads(ctx))
	}
	a.prefetch(ctx, stages...)
	return a.observe(ctx)
}

// observe reads the host afresh, and fails if it needs more than was reviewed, or if its targets should be staged and are not.
func (a *activation) observe(ctx context.Context) (err error) {
	if a.observed, err = Observe(ctx, fresh{a.reads}, a.Goal); err != nil {
		return err
	}
	a.observed.network = a.observed.network.Since(a.first.network)
	firstBoot, triggers := a.observed.Inventory.BootID == a.first.Inventory.BootID, ""
	if firstBoot {
		triggers = a.Triggers
	}
	if a.needs, err = a.observed.needsAfter(a.Goal, a.record, triggers); err != nil {
		return err
	}
	if chips := a.first.unloaded(a.Goal); firstBoot && len(chips) > 0 {
		a.needs = a.needs.withLoad(chips)
	}
	if !a.written {
		a.needs = a.withWrite(a.needs)
	}
	if err := a.Reviewed.covers(a.needs); err != nil {
		return err
	}
	if err := a.checkInterfacesAsPlanned(); err != nil || len(a.needs.Rounds) == 0 {
		return err
	}
	return a.preflight(ctx)
}

// updateRecord saves a change to the host's record, and fails if the lease was lost.
func (a *activation) updateRecord(ctx context.Context, change func(*Record)) error {
	record := Record{DegradedBefore: a.baseline}
	if a.record != nil {
		record = *a.record
	}
	record.Group, record.Canary = a.Group, record.Canary || a.canary
	change(&record)
	if _, err := a.lease.save(ctx, record, ssh.Script{}); err != nil {
		return err
	}
	a.record = &record
	if a.WritesInSlot {
		a.node.markOut(ctx, localMark{Canary: record.Canary, After: a.after})
	}
	return nil
}

// excludeWrites waits for the run's other writes to the host, and holds back later ones until allowWrites.
func (a *activation) excludeWrites(ctx context.Context) (err error) {
	if a.needsSlot() {
		a.releaseWrites, err = a.node.Changes.Exclude(ctx)
	}
	return err
}

// allowWrites comes before a wait that can take hours: for jobs to end, or for links to come up.
func (a *activation) allowWrites() {
	a.forgetReads()
	if a.releaseWrites != nil {
		a.releaseWrites()
		a.releaseWrites = nil
	}
}
