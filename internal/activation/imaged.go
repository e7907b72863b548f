package activation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform.local/fabric/connectx/internal/drain"
	"terraform.local/fabric/connectx/internal/firmware"
	"terraform.local/fabric/connectx/internal/hostnet"
	"terraform.local/fabric/connectx/internal/remote"
)

// hostFiles is a copy of what the provider keeps on a host. An imaged host, as under Base Command Manager,
// Warewulf or xCAT, loses /etc and /var/lib at every boot. Nothing shows that beforehand, so every host's files are copied.
type hostFiles struct {
	// others has the boot files of the interfaces that are in no target.
	others  []hostnet.Interface
	backups firmware.Backups
}

func copyFiles(ctx context.Context, host Host, goal Goal) (hostFiles, error) {
	network, err := hostnet.Observe(ctx, host, nil)
	if err != nil {
		return hostFiles{}, err
	}
	backups, err := firmware.CopyBackups(ctx, host)
	if err != nil {
		// Most hosts keep them anyway, so this must not stop a reboot.
		tflog.Warn(ctx, "Cannot copy the backups, which an imaged host loses when it boots", map[string]any{"cause": err.Error()})
	}
	others := slices.DeleteFunc(network.Staged(), func(staged hostnet.Interface) bool { return goal.has(staged.Link) })
	return hostFiles{others, backups}, nil
}

// restoreRecord writes the record, the lease and the backups again. It does not wait for the cards, which may never come back.
func (r *run) restoreRecord(ctx context.Context, files hostFiles) error {
	err := poll(ctx, func() (final bool, err error) {
		err = r.note(ctx, func(*Record) {})
		// The write is safe to repeat, and a host that has just booted can drop a connection.
		return !lostConnection(err), err
	})
	if err != nil {
		return err
	}
	r.recordAtRisk = false
	if err := files.backups.PutBack(ctx, r.host); err != nil {
		tflog.Warn(ctx, "Cannot put back the backups that the host lost when it booted", map[string]any{"cause": err.Error()})
	}
	return nil
}

// recordFromMark gives a record to an unfinished host that lost it in a boot which no run saw to its end.
func (r *run) recordFromMark(ctx context.Context) error {
	if !r.Unfinished || r.record != nil || r.Scheduler == nil {
		return nil
	}
	if state, err := r.Scheduler.State(ctx); err != nil || state != drain.HeldByUs {
		return err
	}
	return r.note(ctx, func(record *Record) { record.Drained = true })
}

// restage writes the boot files that the host has lost, and lists their interfaces, which this boot has not set up.
func (r *run) restage(ctx context.Context, files hostFiles) error {
	r.restaged = nil
	for _, target := range r.Goal.Interfaces {
		want := *target.Interface
		if len(r.seen.network.BootDiff(want)) == 0 {
			continue
		}
		tflog.Info(ctx, "Writing a boot file that the host lost when it booted", map[string]any{"link": want.String()})
		if err := poll(ctx, func() (final bool, err error) {
			state, err := hostnet.Stage(ctx, r.host, want)
			// The host can make a bond later than it starts sshd.
			late := state != nil && want.Device.Named() && state.Waiting(want) == hostnet.WaitDevice
			return !late && !lostConnection(err), err
		}); err != nil {
			return fmt.Errorf("the host lost a boot file when it booted, as an imaged host does, and it cannot be written again: %w", err)
		}
		r.restaged = append(r.restaged, want)
	}
	return r.restageOthers(ctx, files.others)
}

// restageOthers replaces no file, since the resource of an interface that is in no target may be changing it right now.
func (r *run) restageOthers(ctx context.Context, others []hostnet.Interface) error {
	if len(others) == 0 {
		return nil
	}
	network, err := hostnet.Observe(ctx, r.host, nil)
	if err != nil {
		return err
	}
	present := network.Staged()
	for _, other := range others {
		// Terraform can destroy such an interface while the host reboots. Its file is then gone, and not lost.
		if hasLink(present, other.Link) || r.Destroyed != nil && r.Destroyed(other.Link) {
			continue
		}
		if _, err := hostnet.Stage(ctx, r.host, other); err != nil {
			warnOfOther(ctx, other, err)
			continue
		}
		r.restaged = append(r.restaged, other)
	}
	return nil
}

// configureOthers does what the lost boot files of the interfaces that are in no target would have done.
// As with a boot file, a failure there is left for the next plan to show.
func (r *run) configureOthers(ctx context.Context, options hostnet.Options) {
	for _, other := range r.restaged {
		if r.Goal.has(other.Link) {
			continue
		}
		if _, err := hostnet.Apply(ctx, r.host, other, options); err != nil && !errors.Is(err, hostnet.ErrNotReady) {
			warnOfOther(ctx, other, err)
		}
	}
}

func warnOfOther(ctx context.Context, other hostnet.Interface, err error) {
	tflog.Warn(ctx, "Cannot bring back an interface that is in no target", map[string]any{"link": other.String(), "cause": err.Error()})
}

func lostConnection(err error) bool {
	return errors.Is(err, remote.ErrUnreachable) || errors.Is(err, remote.ErrInterrupted)
}

func hasLink(interfaces []hostnet.Interface, link hostnet.Link) bool {
	return slices.ContainsFunc(interfaces, func(each hostnet.Interface) bool { return each.Link == link })
}

func (g Goal) has(link hostnet.Link) bool {
	return slices.ContainsFunc(g.Interfaces, func(target Target) bool { return target.Interface.Link == link })
}
