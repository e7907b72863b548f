package hostnet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"terraform.local/fabric/connectx/internal/impact"
	"terraform.local/fabric/connectx/internal/pci"
	"terraform.local/fabric/connectx/internal/remote"
)

// CeilingError refuses changes that disturb more than was allowed.
type CeilingError struct {
	Device  pci.Address
	Changes Changes
	Ceiling impact.Level
}

func (e *CeilingError) Error() string {
	return fmt.Sprintf("%s: the changes now have impact %s, and only %s is allowed (%s); nothing was changed, so plan again",
		e.Device, e.Changes.Impact(), e.Ceiling, e.Changes)
}

// exitMoved is how scripts/apply.sh says that it wrote nothing, because the
// port is no longer as it was read.
const exitMoved = 76

var errMoved = errors.New("something else keeps changing the port, so nothing was written")

// Apply makes the live port match want, and leaves the boot file to Stage. Call
// it first, so that a change that is refused or rolled back is not staged.
//
// It fails with ErrNotEthernet or a *CeilingError before it writes. It returns
// a reading of that one port, also with an error when it has one.
func Apply(ctx context.Context, runner remote.Runner, want Interface, ceiling impact.Level) (*State, error) {
	return converge(ctx, runner, want.Device, ceiling, func(state *State) ([]setting, error) {
		pending, err := state.pending(want)
		if err == nil && !state.Port(want.Device).Ethernet {
			return nil, fmt.Errorf("%s %w: it is absent, runs InfiniBand or has no driver", want.Device, ErrNotEthernet)
		}
		return pending, err
	})
}

// Remove takes have's addresses off the live port, if it runs Ethernet, and then
// unstages it. Other addresses, the MTU, QoS and the link stay as they are.
func Remove(ctx context.Context, runner remote.Runner, have Interface, ceiling impact.Level) error {
	_, err := converge(ctx, runner, have.Device, ceiling, func(state *State) ([]setting, error) { return state.pendingRemoval(have) })
	if err != nil {
		return err
	}
	return Unstage(ctx, runner, have.Device)
}

// portLock is also taken by scripts/boot.sh.
func portLock(device pci.Address) string { return "net-" + device.String() }

func converge(ctx context.Context, runner remote.Runner, device pci.Address, ceiling impact.Level, plan func(*State) ([]setting, error)) (*State, error) {
	// The boot unit, or another port's loading of rdma_cm, can get in between.
	const attempts = 3
	state, err := observeOne(ctx, runner, device)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		port := state.Port(device)
		pending, err := plan(state)
		if err != nil {
			return state, err
		}
		if changes := port.describe(pending); changes.Impact() > ceiling {
			return state, &CeilingError{Device: device, Changes: changes, Ceiling: ceiling}
		}
		if !port.Ethernet || len(pending) == 0 && !port.Boot.held && port.Boot.Failure == "" {
			return state, nil
		}
		writeErr := write(ctx, runner, "change the network interface", portLock(device), applyScript(port, pending))
		if state, err = readBack(ctx, runner, device, portLock(device), writeErr); err != nil {
			return nil, err
		}
		if !errors.Is(writeErr, errMoved) || attempt == attempts {
			return state, judge(port, state, plan, writeErr)
		}
	}
}

func applyScript(port Port, pending []setting) string {
	var checks, changes strings.Builder
	checks.WriteString(call("begin", port.Device.String(), port.Name, port.index))
	checks.WriteString(call("expect", keyLink, port.live[keyLink].argument()))
	for _, want := range pending {
		have := port.live[want.key].argument()
		checks.WriteString(call("expect", want.key, have))
		changes.WriteString(call("change", want.key, have, want.value.argument()))
	}
	return library("paths", "port", "qos", "apply") + checks.String() + changes.String() + "finish\n"
}

// judge goes by what was read back, because a script whose end was not seen may
// have finished, and one that finished may have been undone.
func judge(before Port, after *State, plan func(*State) ([]setting, error), writeErr error) error {
	pending, err := plan(after)
	left := after.Port(before.Device).describe(pending)
	switch {
	case err != nil:
		return errors.Join(writeErr, err)
	case len(left) == 0:
		return nil
	case writeErr != nil:
		return fmt.Errorf("%s: %w\nStill to change: %s", before, writeErr, left)
	}
	return fmt.Errorf("%s: settings were written but did not last (%s); check whether NetworkManager, networkd, lldpad or the firmware's DCBX also manages the port", before, left)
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
func readBack(ctx context.Context, runner remote.Runner, device pci.Address, lock string, writeErr error) (*State, error) {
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
