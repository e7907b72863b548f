package switches

import (
	"net/netip"

	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// useAddresses refuses an address that a pool of this plan uses. The switch and the port must be known.
func (m *portModel) useAddresses(run *fleet.Fleet) error {
	var addresses []netip.Prefix
	for _, text := range tfx.Strings(m.Addresses.Elements()) {
		if address, err := netip.ParsePrefix(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	id := fleet.HolderOf(m.Switch.ValueString(), portOf(m))
	return run.UseAddresses(id, id, addresses)
}
