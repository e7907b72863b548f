package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/host/owner"
	"terraform.local/fabric/connectx/internal/run/advice"
	"terraform.local/fabric/connectx/internal/run/fleet"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// write stages all that the plan has found. The engine calls it in the node's slot, and then loads and verifies.
func (n *node) write(ctx context.Context) error {
	n.remember(ctx)
	interfaces, err := n.prepare(ctx)
	if err != nil {
		return err
	}
	writeInterfaces := func(ctx context.Context) error { return n.writeInterfaces(ctx, interfaces) }
	for _, step := range []func(context.Context) error{n.writeSettings, n.burnImages, writeInterfaces, n.writeFarEnds} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// together does the tasks in step, so that they share their commands.
func (n *node) together(ctx context.Context, tasks ...func(ssh.Runner) error) error {
	return errors.Join(ssh.Together(ctx, n.host, tasks, func(host ssh.Runner, task func(ssh.Runner) error) error { return task(host) })...)
}

// prepare takes the owner marks, backs the chips up, notes their original values, and reads the interfaces whose boot files will be written, all in one command.
func (n *node) prepare(ctx context.Context) (interfaces *ssh.Answers, err error) {
	marks := map[owner.Key]owner.Mark{}
	for _, thing := range n.things {
		marks[thing.Key] = n.mark()
	}
	var toWrite []firmware.Card
	for _, f := range n.functionsToWrite() {
		toWrite = append(toWrite, f.Card)
	}
	tasks := []func(ssh.Runner) error{
		func(host ssh.Runner) error {
			if _, err := n.host.Marks.OwnAll(ctx, host, marks); err != nil {
				return fmt.Errorf("cannot mark the node's ports as the pool's: %w", err)
			}
			return nil
		},
		func(host ssh.Runner) error { return n.host.Firmware.BackUpAll(ctx, host, toWrite) },
		func(host ssh.Runner) error {
			interfaces = ssh.Prefetch(ctx, host, func(host ssh.Runner) {
				for _, want := range n.interfacesToStage() {
					_, _ = network.Stage(ctx, host, want) // Prefetch stops it at its first read.
				}
			})
			return nil
		},
	}
	for _, f := range n.functions {
		if f.note != nil {
			tasks = append(tasks, func(host ssh.Runner) error { return n.writeNote(ctx, host, f) })
		}
	}
	err = n.together(ctx, tasks...)
	return interfaces, err
}

func (n *node) functionsToWrite() []*function {
	return slices.DeleteFunc(slices.Clone(n.functions), func(f *function) bool { return f.Future || len(f.writes) == 0 })
}

func (n *node) interfacesToStage() []network.Interface {
	return slices.DeleteFunc(slices.Clone(n.interfaces), func(want network.Interface) bool { return len(n.network.BootDiff(want)) == 0 })
}

// writeSettings keeps a chip's functions in order: the first may have the others' prerequisites.
func (n *node) writeSettings(ctx context.Context) error {
	var writes []*fleet.Write
	functions := n.functionsToWrite()
	for _, f := range functions {
		writes = append(writes, &fleet.Write{Card: f.Card, Want: f.reverts.With(f.Rows.WithValidBits(f.want)), Approve: n.approveSettings(f)})
	}
	_ = n.host.Firmware.StageAll(ctx, writes) // Each write has its own error.
	var errs []error
	for i, write := range writes {
		if write.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", functions[i].name, write.Err))
		} else {
			advice.Staged(n.warn, write.Card, n.forecast.Impact, write.Outcome, nil)
		}
	}
	return errors.Join(errs...)
}

// approveSettings checks the plan's assumptions again, on the rows that are read under the chip's lock.
func (n *node) approveSettings(f *function) func(firmware.Rows) error {
	return func(rows firmware.Rows) error {
		goal, err := f.CheckWrite(f.Card, rows, f.Rows.WithValidBits(f.want), f.reverts, f.remembered.Originals)
		if err != nil || len(firmware.Differing(goal, rows.Stored(goal))) == 0 {
			return err
		}
		now := firmware.Assess(goal, rows.Running(goal, nil))
		if err := now.Within(f.assessment.Impact, f.assessment.Pending); err != nil {
			return fmt.Errorf("%s %w", f.Card, err)
		}
		return n.pool.Fleet.PermitOn(f.Card.Function, now.Impact, n.spec.OptIns)
	}
}

func (n *node) burnImages(ctx context.Context) error {
	return atOnce(n.images, func(each *image) error {
		if each.burn == nil {
			return nil
		}
		if _, err := each.Burn(ctx, n.pool.Fleet, *each.burn, n.spec.Firmware.AllowDowngrade, each.assessment); err != nil {
			return fmt.Errorf("%s: %w", each.port, err)
		}
		return nil
	})
}

// writeInterfaces removes the interfaces that go, and writes the others' boot files. Read has the answers to Stage's first reads.
func (n *node) writeInterfaces(ctx context.Context, read *ssh.Answers) error {
	var tasks []func(ssh.Runner) error
	if slices.ContainsFunc(n.removals, func(each removal) bool { return len(each.live) > 0 }) {
		// A live change comes first, and outdates what was read.
		if err := n.removeInterfaces(ctx, n.host); err != nil {
			return err
		}
		read = &ssh.Answers{}
	} else {
		tasks = append(tasks, func(host ssh.Runner) error { return n.removeInterfaces(ctx, host) })
	}
	for _, want := range n.interfacesToStage() {
		tasks = append(tasks, func(host ssh.Runner) error {
			_, err := network.Stage(ctx, read.Or(host), want)
			return err
		})
	}
	return n.together(ctx, tasks...)
}

// removeInterfaces leaves one that another resource has taken over since the plan.
func (n *node) removeInterfaces(ctx context.Context, host ssh.Runner) error {
	device := func(each removal) network.Device { return each.have.Device }
	return network.EachPort(ctx, host, n.removals, device, func(host ssh.Runner, each removal) error {
		key := fleet.InterfaceThing(each.have.ID).Key
		err := n.host.Marks.DisownThrough(ctx, host, key, each.token, func(guarded ssh.Runner) error {
			if len(each.live) == 0 {
				return network.Unstage(ctx, guarded, each.have.ID)
			}
			return network.Remove(ctx, guarded, each.have, network.Options{Ceiling: each.live.Impact(), Planned: n.network})
		})
		if errors.Is(err, owner.ErrTaken) {
			return nil
		}
		return err
	})
}

// writeFarEnds submits all ports at once, so that each switch takes its own in one apply.
func (n *node) writeFarEnds(ctx context.Context) error {
	return atOnce(n.farEnds, func(end *farEnd) error {
		if len(end.want) == 0 {
			return nil
		}
		want := n.withoutHeldKeys(end)
		if n.markFarEnd(end); len(end.listed.Pending) == 0 {
			return nil
		}
		outcome := end.device.Submit(ctx, fabric.Request{Port: end.Port, Want: want, Approve: func(now fabric.Plan) error {
			return cmp.Or(now.Within(end.listed), n.pool.Fleet.Permit(now.Impact))
		}})
		if outcome.OtherApply != "" {
			n.warn("is on a switch that someone else changed during this run", fmt.Sprintf(
				"The other apply on %s was made by %s. The pool's changes were checked again after it.", end.Switch, outcome.OtherApply))
		}
		if outcome.Err != nil {
			return fmt.Errorf("%s's switch port %s: %w", end.near.name, end, outcome.Err)
		}
		return nil
	})
}
