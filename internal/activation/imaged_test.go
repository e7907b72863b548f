package activation

import (
	"fmt"
	"testing"

	"terraform.local/fabric/connectx/internal/hostnet"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/pci"
	"terraform.local/fabric/connectx/internal/testkit"
)

func TestABootFileThatGoesDuringTheRebootComesBackUnlessItWasDestroyed(t *testing.T) {
	for _, destroyed := range []bool{false, true} {
		t.Run(fmt.Sprint("destroyed: ", destroyed), func(t *testing.T) {
			fleet, connect := startFleet(t, lab.Faults{})
			host := connect()
			link := hostnet.Link{Device: hostnet.Device{PCI: pci.MustParse("3b:00.1")}, Kind: hostnet.IPoIB}
			_, err := hostnet.Stage(t.Context(), host, hostnet.Interface{Link: link, MTU: 2044})
			testkit.Must(t, err)

			request := triggered(t, host)
			request.Heartbeat = DefaultHeartbeat
			request.BeforeRenewal = func() { testkit.Must(t, hostnet.Unstage(t.Context(), host, link)) }
			request.Destroyed = func(hostnet.Link) bool { return destroyed }
			_, err = Run(t.Context(), host, request)
			testkit.Must(t, err)
			testkit.Equal(t, "the file is back", fleet.Host("node").Run("test -e "+hostnet.BootPath(link)).ExitCode == 0, !destroyed)
		})
	}
}
