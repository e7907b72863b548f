package pool_test

import (
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/acctest"
)

func TestAProfileTakesThePlaceOfTheLinkType(t *testing.T) {
	a := acctest.StartLab(t, cluster(1, lab.HostSpec{Card: "cx8-c8240", Tool: "mlxconfig", SpectrumXDaemon: true}))
	const profile = `spectrum_x = { version = "2.1" }` + "\n"
	a.Run(
		step{Config: config(1, "", profile+toInfiniBand), PlanError: "spectrum_x makes the rails Ethernet"},
		step{Config: config(1, "", profile+`port_layout = "2x400GbE"`), PlanError: "set only one of port_layout and spectrum_x"},
		step{
			Config: config(1, "", profile+bySlurm+"num_vfs = 4"),
			Plan:   pool(is{"impact": "reboot"}),
			After: func() {
				expectRebooted(t, a, "n1")
				a.ExpectValue("n1", rail0, "ROCE_ADAPTIVE_ROUTING_EN", 1, 1)
				a.ExpectValue("n1", rail0, "NUM_OF_VFS", 4, 4)
			},
		},
	)
}
