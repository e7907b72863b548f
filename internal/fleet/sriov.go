package fleet

import (
	"context"

	"terraform.local/fabric/connectx/internal/firmware"
	"terraform.local/fabric/connectx/internal/hostnet"
)

// CheckVFsOffered fails when want waits for virtual functions that the firmware runs with, but the host withholds.
func (p Port) CheckVFsOffered(ctx context.Context, want hostnet.Interface) error {
	if p.own == nil || p.Network.Waiting(want) != hostnet.WaitFirmware {
		return nil
	}
	card, err := firmware.Open(p.seen, p.own)
	if err != nil {
		return nil //nolint:nilerr // a host that only has interfaces managed need not have the tool
	}
	rows, err := p.host.Settings(ctx, card.VFRequest())
	if err != nil {
		return nil //nolint:nilerr // the cause only refines a warning
	}
	return card.CheckVFsOffered(rows[0], p.Status.TotalVFs)
}
