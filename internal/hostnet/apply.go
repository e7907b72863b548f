package hostnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform.local/fabric/connectx/internal/impact"
	"terraform.local/fabric/connectx/internal/remote"
)

// CeilingError refuses changes that disturb more than was allowed.
type CeilingError struct {
	Link    Link
	Changes Changes
	Ceiling impact.Level
}

func (e *CeilingError) Error() string {
	return fmt.Sprintf("%s: the changes now have impact %s, and only %s is allowed (%s); nothing was changed, so plan again",
		e.Link, e.Changes.Impact(), e.Ceiling, e.Changes)
}

// exitMoved is how scripts/apply.sh says that it wrote nothing, because the
// port is no longer as it was read.
const exitMoved = 76

var errMoved = errors.New("something else keeps changing the port, so nothing was written")

// Options says what Apply may do, and what came before it.
type Options struct {
	// Previous is the Interface that the resource last applied, if any. Its routes and rules go
	// unless they are still wanted, as do those that the host has recorded as last made live.
	Previous *Interface
	Ceiling  impact.Level
	// First is the run's first reading, if any. A port that was down then, and that
	// another Interface has brought up since, still counts as down.
	First *State
}

// Apply makes the live Link match want, and leaves the boot file to Stage. Call
// it first, so that a change that is refused or rolled back is not staged.
//
// It fails with ErrNotReady, ErrVFInUse or a *CeilingError before it writes. It
// returns a reading of that one device, also with an error when it has one.
func Apply(ctx context.Context, runner remote.Runner, want Interface, options Options) (*State, error) {
	return converge(ctx, runner, job{subject: want, Options: options})
}

// Remove takes have's addresses, routes and rules off the live port, deletes a child or the
// virtual functions, and then unstages it. The port's link, MTU and own settings stay as they are.
func Remove(ctx context.Context, runner remote.Runner, have Interface, ceiling impact.Level) error {
	state, err := converge(ctx, runner, job{subject: have, Options: Options{Ceiling: ceiling}, removal: true})
	if err != nil {
		return err
	}
	// A port of the other protocol has nothing live, but NetworkManager still knows the profile.
	return unstage(ctx, runner, have.Link, state.Status(have.Link).device.profiles[have.slot()] != "")
}

// job is the setting up, or the removal, of one Interface.
type job struct {
	Options
	subject Interface
	removal bool
}

func (j job) status(state *State) Status {
	status := state.Status(j.subject.Link)
	if j.First.Has(j.subject.Device) {
		first := j.First.Status(j.subject.Link)
		wasBusy, _ := first.busy()
		status.justRaised = first.Ready && !wasBusy && slices.ContainsFunc(status.device.recordedSlots(), func(slot string) bool {
			record := slot + ".record"
			return slot != string(VFs) && status.device.runFiles[record] != first.device.runFiles[record]
		})
	}
	return status
}

// plan gives all the settings, differing or not.
func (j job) plan(status Status) ([]setting, error) {
	if j.removal {
		return status.planRemoval(j.subject)
	}
	wanted, err := status.plan(j.subject, j.Previous)
	if err := cmp.Or(err, status.notReady(j.subject)); err != nil {
		return nil, err
	}
	if err := status.checkRouting(j.subject, false); err != nil {
		return nil, fmt.Errorf("%s: %w", status, err)
	}
	return wanted, nil
}

// holds tells whether the boot file would undo the job, if udev ran it before Stage or Unstage did their part.
func (j job) holds(status Status) bool {
	return status.Boot.Settings != nil && (j.removal || status.Boot.Settings.Encode() != j.subject.Encode())
}

// isRecorded tells whether the host's own notes need no write either.
func (j job) isRecorded(status Status) bool {
	if j.removal {
		return !status.Ready || status.record == nil
	}
	return status.record != nil && status.record.Encode() == j.subject.Encode() && status.Boot.held == j.holds(status) && status.Boot.Failure == ""
}

// portLock is also taken by scripts/boot.sh.
func portLock(device Device) string { return "net-" + device.String() }

func converge(ctx context.Context, runner remote.Runner, j job) (*State, error) {
	// The boot unit, and each of the port's other Interfaces, can get in between.
	const attempts = 12
	device := j.subject.Device
	state, err := observeOne(ctx, runner, device)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		before := j.status(state)
		wanted, err := j.plan(before)
		pending := before.differing(wanted)
		if err := cmp.Or(err, before.checkVFUse(j.subject, pending)); err != nil {
			return state, err
		}
		changes := before.describe(pending)
		if changes.Impact() > j.Ceiling {
			return state, &CeilingError{Link: j.subject.Link, Changes: changes, Ceiling: j.Ceiling}
		}
		if len(pending) == 0 && j.isRecorded(before) {
			return state, nil
		}
		writeErr := write(ctx, runner, "change the network interface", portLock(device), j.script(before, wanted, changes.Impact()))
		if state, err = readBack(ctx, runner, device, portLock(device), writeErr); err != nil {
			return nil, err
		}
		after := j.status(state)
		wanted, err = j.plan(after)
		left := after.differing(wanted)
		// A new RDMA device, or a child that networkd has taken, has settings that could not be read before.
		revealed := writeErr == nil && len(left) > 0 && !slices.ContainsFunc(left, func(s setting) bool { return !before.lacks(s.key) })
		if !errors.Is(writeErr, errMoved) && !revealed || attempt == attempts {
			if err != nil {
				return state, errors.Join(writeErr, err)
			}
			return state, judge(after, left, writeErr)
		}
	}
}

// judge goes by what was read back, because a script whose end was not seen may
// have finished, and one that finished may have been undone.
func judge(after Status, left []setting, writeErr error) error {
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

func write(ctx context.Context, runner remote.Runner, name, lock, body string) error {
	result, err := runner.Run(ctx, remote.Script{Name: name, Body: remote.Locked(lock, body), Timeout: remote.LockWait + 5*time.Minute, Writes: true})
	switch {
	case err != nil:
		return err
	case result.ExitCode == exitMoved:
		return errMoved
	case result.ExitCode == remote.ExitLocked:
		return fmt.Errorf("another run held the host's %s lock for %s, so nothing was written; try again when it has ended", lock, remote.LockWait)
	}
	return result.Err()
}

// readBack observes a port after a write, once that write has certainly ended.
func readBack(ctx context.Context, runner remote.Runner, device Device, lock string, writeErr error) (*State, error) {
	var err error
	if errors.Is(writeErr, remote.ErrInterrupted) {
		_, err = runner.Run(ctx, remote.Script{Name: "wait for an interrupted change", Body: remote.Locked(lock, ":"), Timeout: remote.LockWait + time.Minute})
	}
	var state *State
	if err == nil {
		state, err = observeOne(ctx, runner, device)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: the outcome of a change is unknown, and the next plan will show it: %w", device, errors.Join(writeErr, err))
	}
	return state, nil
}
