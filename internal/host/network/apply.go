package network

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// exitPortChanged is how scripts/apply.sh says that it wrote nothing, because the
// port is no longer as it was read.
const exitPortChanged = 76

var errPortChanged = errors.New("something else keeps changing the port, so nothing was written")

// Options limits what Apply and Remove may do.
type Options struct {
	// Previous is the Interface that the resource last applied, if any. Its routes and rules are removed
	// unless they are still wanted, and so are those in the host's record of the last apply.
	Previous *Interface
	Ceiling  impact.Level
	// First is the run's first reading, if any. A port that was down then, and that
	// another Interface has brought up since, still counts as down.
	First *State
	// Planned is the reading that the plan listed its changes from. A setting that has been changed since is not
	// overwritten. It is nil after a reboot or a reset, which makes the port anew.
	Planned *State
	// Approve, if set, can refuse the first write that disturbs anything, just before it is made.
	Approve func(context.Context, impact.Level) error
	// BeforeChange, if set, is called before each write that changes a live setting, whatever its impact.
	BeforeChange func()
}

// Apply makes the live interface match want, and leaves the boot file to Stage. Call
// it first, so that a change that is refused or rolled back is not staged.
//
// Before it writes, it refuses an impact above the Ceiling, and can fail with ErrNotReady, ErrVFInUse, impact.ErrUnlisted or Approve's error.
// It returns a reading of that one device, also with an error when it has one.
func Apply(ctx context.Context, runner ssh.Runner, want Interface, options Options) (*State, error) {
	return converge(ctx, runner, job{subject: want, Options: options})
}

// Remove takes have's addresses, routes and rules off the live port, deletes a child or the
// virtual functions, and then unstages it. The port's link, MTU and own settings stay as they are.
func Remove(ctx context.Context, runner ssh.Runner, have Interface, options Options) error {
	state, err := converge(ctx, runner, job{subject: have, Options: options, removal: true})
	if err != nil {
		return err
	}
	first := "rm -f \"$record_file\"\n"
	// A port that runs the other protocol has no live settings, but NetworkManager still knows the profile.
	if state.Status(have.ID).device.profiles[have.slot()] != "" {
		first += "remove_profile\n"
	}
	return unstage(ctx, runner, have.ID, first)
}

// portLock is also taken by scripts/boot.sh.
func portLock(device Device) string { return "net-" + device.String() }

func converge(ctx context.Context, runner ssh.Runner, j job) (*State, error) {
	// The boot unit and each of the port's other Interfaces can change the port between our read and our write.
	const attempts = 12
	device := j.subject.Device
	state, err := observeOne(ctx, runner, device)
	if err != nil {
		return nil, err
	}
	for attempt, refused := 1, false; ; attempt++ {
		before := j.status(state)
		wanted, level, err := j.permit(before)
		switch {
		case err != nil && (refused || !before.Ready):
			return state, err
		case err != nil:
			// The reading may have caught another change halfway. Read once more before refusing.
			refused = true
			if state, err = observeSettled(ctx, runner, device, portLock(device)); err != nil {
				return nil, err
			}
			continue
		case len(before.differing(wanted)) == 0 && j.isRecorded(before):
			return state, nil
		}
		if level > impact.None && j.Approve != nil {
			if err := j.Approve(ctx, level); err != nil {
				return state, fmt.Errorf("%s: %w", before, err)
			}
			// Ask only once: a change that has begun to disturb the port must be finished.
			j.Approve = nil
		}
		if j.BeforeChange != nil && len(before.differing(wanted)) > 0 {
			j.BeforeChange()
		}
		writeErr := write(ctx, runner, "change the network interface", portLock(device), j.script(before, wanted, level))
		if state, err = readBack(ctx, runner, device, portLock(device), writeErr); err != nil {
			return nil, err
		}
		if !errors.Is(writeErr, errPortChanged) {
			// From here on, a difference from the planned reading may come from our own write.
			j.Planned = nil
		}
		after := j.status(state)
		now, err := j.plan(after)
		if writeErr == nil && j.subject.isChild() && (err != nil || len(after.differing(now)) > 0) {
			// The reading may have caught a rename of the port halfway.
			if state, err = observeSettled(ctx, runner, device, portLock(device)); err != nil {
				return nil, err
			}
			after = j.status(state)
			now, err = j.plan(after)
		}
		left := after.differing(now)
		if attempt < attempts && (errors.Is(writeErr, errPortChanged) || writeErr == nil && needsAnotherPass(before, wanted, left)) {
			continue
		}
		if err != nil {
			return state, errors.Join(writeErr, err)
		}
		return state, writeOutcome(after, left, writeErr)
	}
}

// needsAnotherPass tells whether what is left after a good write is new work, rather than a setting that did not last.
// A new RDMA device has settings that could not be read before, and NetworkManager cleans up after it has answered.
func needsAnotherPass(before Status, wanted, left []setting) bool {
	if includes(before.differing(wanted), keyManager, keyProfile) && !includes(left, keyManager, keyProfile) {
		return len(left) > 0
	}
	return len(left) > 0 && !slices.ContainsFunc(left, func(s setting) bool { return !before.lacks(s.key) })
}

// writeOutcome trusts the read-back over the script's result: an interrupted script may
// have finished, and another program may have undone one that succeeded.
func writeOutcome(after Status, left []setting, writeErr error) error {
	changes := after.describe(left)
	switch {
	case len(left) == 0:
		return nil
	case writeErr != nil:
		return fmt.Errorf("%s: %w\nStill to change: %s", after, writeErr, changes)
	case after.InfiniBand && includes(left, keyMTU):
		return fmt.Errorf("%s: the kernel holds the MTU to %d, that of the partition's broadcast group; raise that in the subnet manager, or set mtu = %[2]d", after, after.MTU)
	}
	return fmt.Errorf("%s: settings were written but did not last (%s); check whether NetworkManager, networkd, lldpad or the firmware's DCBX also manages the port", after, changes)
}

func write(ctx context.Context, runner ssh.Runner, name, lock, body string) error {
	result, err := runner.Run(ctx, ssh.Script{Name: name, Body: ssh.Locked(lock, body), Timeout: ssh.LockWait + 5*time.Minute, Writes: true})
	switch {
	case err != nil:
		return err
	case result.ExitCode == exitPortChanged:
		return errPortChanged
	case result.ExitCode == ssh.ExitLocked:
		return fmt.Errorf("another run held the host's %s lock for %s, so nothing was written; try again when it has ended", lock, ssh.LockWait)
	}
	return result.Err()
}

// observeSettled reads a device once the script that holds the lock has ended.
func observeSettled(ctx context.Context, runner ssh.Runner, device Device, lock string) (*State, error) {
	_, err := runner.Run(ctx, ssh.Script{Name: "wait for a change to end", Body: ssh.Locked(lock, ":"), Timeout: ssh.LockWait + time.Minute})
	if err != nil {
		return nil, err
	}
	return observeOne(ctx, runner, device)
}

// readBack observes a device after a write, once that write has certainly ended.
func readBack(ctx context.Context, runner ssh.Runner, device Device, lock string, writeErr error) (state *State, err error) {
	if errors.Is(writeErr, ssh.ErrInterrupted) {
		state, err = observeSettled(ctx, runner, device, lock)
	} else {
		state, err = observeOne(ctx, runner, device)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: the outcome of a change is unknown, and the next plan will show it: %w", device, errors.Join(writeErr, err))
	}
	return state, nil
}
