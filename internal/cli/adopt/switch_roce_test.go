package adopt

import (
	"testing"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestRoCETuningIsWrittenAsObjects(t *testing.T) {
	for want, settings := range map[string]fabric.Settings{
		`{ mode = "lossless", buffer_shares = { lossless = 90, lossy = 10 }, pfc_watchdog = { ports = ["swp1"] } }`: {
			fabric.WatchdogPorts: "swp1", fabric.LosslessShare: "90", fabric.LossyShare: "10",
		},
		`{ mode = "lossless", pfc_watchdog = { ports = [], robustness = 5 } }`: {fabric.WatchdogRobustness: "5"},
	} {
		settings[fabric.RoCE] = "lossless"
		s := describeSwitch("leaf", &fabric.Config{
			Identity: fabric.Identity{Protocol: catalog.Ethernet},
			Global:   fabric.Port{Settings: settings}, Ports: map[string]fabric.Port{"swp1": {Role: fabric.Data}},
		})
		testkit.Equal(t, "roce", s.roce.String(), want)
	}
}
