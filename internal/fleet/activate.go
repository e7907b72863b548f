package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform.local/fabric/connectx/internal/activation"
)

// Activate runs a reviewed plan. If it has steps, it waits for a slot of
// max_unavailable first, and the timeout starts when it has one.
func (h *Host) Activate(ctx context.Context, request activation.Request, timeout time.Duration) (bootID string, err error) {
	ctx = tflog.SetField(ctx, "host", h.Name)
	request.BeforeReboot = func() {
		// Resources that come after this one are planned from the host as it was before.
		// One that needs a failed read will report it.
		_, _ = h.Network(ctx, request.Goal.Devices()...)
		h.rebooted.Store(true)
	}
	work := func() error {
		ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %s; timeouts sets how long to wait", timeout))
		defer cancel()
		bootID, err = activation.Run(ctx, h, request)
		return err
	}

	if err := h.fleet.Permit(request.Reviewed.Impact); err != nil {
		return "", err
	}
	if len(request.Reviewed.Steps) == 0 {
		err = h.fleet.limit.watch(h.Name, work())
	} else {
		tflog.Info(ctx, "Waiting for a slot of max_unavailable")
		err = h.fleet.limit.run(ctx, h.Name, work)
	}
	return bootID, err
}
