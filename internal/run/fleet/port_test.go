package fleet

import (
	"testing"

	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestTheManagementGuardFollowsARename(t *testing.T) {
	r := newRig(t, lab.HostSpec{SpareNIC: true})
	want, err := network.Decode("device=eth1 soft_roce=true name=eth_r0 addresses=10.9.0.1/24")
	testkit.Must(t, err)
	_, err = network.Apply(t.Context(), r.host, want, network.Options{Ceiling: impact.LinkFlap})
	testkit.Must(t, err)
	testkit.Equal(t, "ip's complaint", r.lab.Run("ip route add default via 10.9.0.254 metric 9").Stderr, "")

	r.rerun()
	port, err := r.host.Devices.Port(t.Context(), want.ID, inventory.OptIns{})
	testkit.Must(t, err)
	testkit.FailsWith(t, port.CheckDisturb(impact.LinkFlap), "eth_r0 carries the default route")
}
