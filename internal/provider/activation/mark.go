package activation

import (
	"context"
	"time"

	"terraform.local/fabric/connectx/internal/drain"
	"terraform.local/fabric/connectx/internal/fleet"
)

// markedByUs reports whether the scheduler still has our mark on the host. On an imaged host,
// whose record goes with each boot, that is all that is left of an activation that was stopped during its reboot.
func (m *model) markedByUs(ctx context.Context, host *fleet.Host) (bool, error) {
	c, _ := m.checks(ctx) // A bad drain is reported by the plan.
	if c.drain == nil {
		return false, nil
	}
	// This bounds only the retries. A plan of many hosts must not wait out a scheduler that is down for each.
	c.drain.Timeout = time.Second
	state, err := host.Scheduler(c.drain, m.Group.ValueString()).State(ctx)
	return state == drain.HeldByUs, err
}
