package activation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform.local/fabric/connectx/internal/hostnet"
	"terraform.local/fabric/connectx/internal/inventory"
	"terraform.local/fabric/connectx/internal/remote"
)

// poll tries until an attempt succeeds or is final. At the deadline it gives the last real reason.
func poll(ctx context.Context, attempt func() (final bool, err error)) error {
	const longestPause = 5 * time.Second
	var reason error
	for pause := 100 * time.Millisecond; ; pause = min(pause*3/2, longestPause) {
		final, err := attempt()
		if err == nil || final && ctx.Err() == nil {
			return err
		}
		if reason == nil || ctx.Err() == nil {
			reason = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("%w\n(%w)", reason, context.Cause(ctx))
		}
	}
}

// awaitCards waits for the drivers, which can load minutes after sshd.
func awaitCards(ctx context.Context, host Host, goal Goal) (seen Observation, err error) {
	tflog.Info(ctx, "Waiting for the cards")
	err = poll(ctx, func() (bool, error) {
		if seen, err = Observe(ctx, fresh{host, goal}, goal); err != nil {
			return errors.Is(err, remote.ErrHostKey), err
		}
		return false, checkDriven(seen.Inventory, goal)
	})
	if err != nil {
		return seen, fmt.Errorf("the host rebooted, but its cards are not back: %w", err)
	}
	return seen, nil
}

func checkDriven(seen *inventory.Host, goal Goal) error {
	for _, address := range goal.Devices() {
		if function, _ := seen.Function(address); function.Undriven() {
			return fmt.Errorf("%s has neither an interface nor an RDMA device; check that mlx5_core loads", function)
		}
	}
	return nil
}

// awaitInterfaces proves that the interfaces run. After a reboot it gives their boot units time.
func awaitInterfaces(ctx context.Context, host Host, targets []Target, rebooted bool) error {
	if len(targets) == 0 {
		return nil
	}
	return poll(ctx, func() (final bool, err error) {
		state, err := fresh{host, Goal{Interfaces: targets}}.Network(ctx)
		if err != nil {
			return !rebooted, err
		}
		var problems []error
		booting := false
		for _, target := range targets {
			if problem := checkLive(state, *target.Interface); problem != nil {
				problems = append(problems, problem)
				port := state.Port(target.Interface.Device)
				booting = booting || port.Boot.Running || rebooted && port.Boot.Failure == "" && !port.InfiniBand
			}
		}
		return !booting, errors.Join(problems...)
	})
}

func checkLive(state *hostnet.State, want hostnet.Interface) error {
	port := state.Port(want.Device)
	changes, err := state.Diff(want)
	switch {
	case err != nil:
		return err
	case !port.Ethernet:
		err = fmt.Errorf("%s %w", port, hostnet.ErrNotEthernet)
	case port.RDMADevice == "":
		err = fmt.Errorf("%s has no RDMA device, so it carries no RoCE", port)
	case len(changes) > 0:
		err = fmt.Errorf("%s does not run its settings (%s)", port, changes)
	}
	if err != nil && port.Boot.Failure != "" {
		return fmt.Errorf("%w; its boot unit failed: %s", err, port.Boot.Failure)
	}
	return err
}
