package activation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform.local/fabric/connectx/internal/firmware"
	"terraform.local/fabric/connectx/internal/hostnet"
	"terraform.local/fabric/connectx/internal/impact"
	"terraform.local/fabric/connectx/internal/remote"
)

// Host is a connection that can be dropped while its machine reboots.
type Host interface {
	remote.Runner
	Disconnect()
}

// Request is one host's activation.
type Request struct {
	Goal Goal
	// Reviewed is the plan that the user saw. Nothing beyond it is done.
	Reviewed Plan
	// RebootFrom is a boot that must end, even if the targets seem to run in it.
	RebootFrom string
	// BeforeReboot is called just before each reboot.
	BeforeReboot func()
}

// Run makes the goal run and proves it, and returns the boot in which it does. The context carries the deadline.
func Run(ctx context.Context, host Host, request Request) (bootID string, err error) {
	goal := request.Goal
	seen, err := Observe(ctx, fresh{host}, goal)
	if err != nil {
		return "", err
	}
	needed, err := seen.Plan(goal)
	if err != nil {
		return "", err
	}
	if seen.Inventory.BootID == request.RebootFrom {
		needed = needed.WithReboot()
	}
	if err := needed.Within(request.Reviewed); err != nil {
		return "", err
	}

	rebooted := needed.Reboots() > 0
	if rebooted {
		if seen, err = rebootUntilRunning(ctx, host, request, seen); err != nil {
			return "", err
		}
	}
	live := slices.DeleteFunc(slices.Clone(goal.Interfaces), func(target Target) bool {
		return slices.Contains(needed.Dormant, target.Interface.Link)
	})
	if len(request.Reviewed.Steps) > 0 {
		options := hostnet.Options{Ceiling: request.Reviewed.Impact, First: seen.network}
		if err := configureInterfaces(ctx, host, live, options, rebooted); err != nil {
			return "", err
		}
	}
	tflog.Info(ctx, "Verifying the interfaces")
	return seen.Inventory.BootID, awaitInterfaces(ctx, host, live, rebooted)
}

func rebootUntilRunning(ctx context.Context, host Host, request Request, seen Observation) (Observation, error) {
	goal := request.Goal
	for left := request.Reviewed.Reboots() - 1; ; left-- {
		if err := errors.Join(seen.checkStaged(goal), seen.checkProtocolsStay(ctx, host, goal), CheckNotSelf(seen.Inventory)); err != nil {
			return seen, err
		}
		request.BeforeReboot()
		waiting := seen.waiting(goal)
		if err := reboot(ctx, host, seen.Inventory); err != nil {
			return seen, err
		}
		var err error
		if seen, err = awaitCards(ctx, host, goal); err != nil {
			return seen, err
		}

		pending := Plan{Pending: map[string]string{}}
		for address, want := range goal.Firmware {
			pending.add(address, firmware.Assess(want, seen.running[address]).Pending, impact.Reboot)
		}
		if len(pending.Pending) == 0 {
			return seen, nil
		}
		if left == 0 || len(waiting) == 0 {
			return seen, fmt.Errorf("the host rebooted, but its cards do not run:%s\nSome servers, DGX among them, load new settings "+
				"only at a power cycle. Power the host off and on, then apply again", impact.List(pending.Pending))
		}
		if seen, err = stageWaiting(ctx, host, goal, seen, waiting); err != nil {
			return seen, err
		}
	}
}

// waiting holds the parameters that could not be staged, because the firmware hides them until their gate runs.
func (o Observation) waiting(goal Goal) []Target {
	var waiting []Target
	for _, address := range goal.Cards() {
		if values := o.rows[address].Waiting(goal.Firmware[address]); len(values) > 0 {
			waiting = append(waiting, Target{Device: address, Firmware: values})
		}
	}
	return waiting
}

func stageWaiting(ctx context.Context, host Host, goal Goal, seen Observation, waiting []Target) (Observation, error) {
	tflog.Info(ctx, "Staging the parameters that the reboot has uncovered")
	for _, target := range waiting {
		card := seen.cards[target.Device]
		approve := func(rows firmware.Rows) error { return card.Check(rows, target.Firmware, nil) }
		if _, err := card.Stage(ctx, host, target.Firmware, approve); err != nil {
			return seen, err
		}
	}
	return Observe(ctx, fresh{host}, goal)
}
