package pool_test

import (
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/acctest"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

// The watchdog brings the unconfigured ports up before the pool, whose plan saw them down, sets them.
func TestAPoolSharesItsSwitchPortsWithTheWatchdog(t *testing.T) {
	spec := cluster(1, lab.HostSpec{LinkType: "ethernet"})
	spec.Switches = []lab.SwitchSpec{{Name: "leaf", Model: "SN3700"}}
	spec.Cables = []lab.CableSpec{{From: lab.CableEnd{Host: "n1", PCI: rail0}, To: lab.CableEnd{Switch: "leaf", Cage: 1}}}
	a := acctest.StartLab(t, spec)
	a.Run(step{
		Config: config(1, onLeaf, bySlurm+`switch_port = { mtu = 9000 }
  roce       = { qos = { mode = "lossless" } }
  verify     = { timeout = "10s" }
  depends_on = [connectx_switch_roce.leaf]`) + `
resource "connectx_switch_roce" "leaf" {
  switch       = "leaf"
  mode         = "lossless"
  pfc_watchdog = { ports = ["swp1"] }
}`,
		After: func() {
			applied := a.Switch("leaf").NVUE().Applied()
			testkit.Equal(t, "MTU", mtuOf(applied, "swp1"), "9000")
			testkit.Equal(t, "watchdog", applied.Text("interface", "swp1", "qos", "pfc-watchdog", "state"), "enable")
		},
	})
}
