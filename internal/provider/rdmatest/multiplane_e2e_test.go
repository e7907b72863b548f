//go:build e2e

package rdmatest_test

import (
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/acctest"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestHardwareMultiplaneShowsOneRDMADeviceARail(t *testing.T) {
	spec, err := lab.Parse([]byte(`
hosts: [{name: "n[1-2]", model: connectx-8, bmc: {}, spectrum_x_daemon: true}]
switches: [{name: leaf1, model: SN5600}, {name: leaf2, model: SN5600}]
cables:
  - {from: {host: n1, pci: "0002:03:00.0"}, to: {switch: leaf1, cage: 1}}
  - {from: {host: n1, pci: "0002:03:00.1"}, to: {switch: leaf2, cage: 1}}
  - {from: {host: n2, pci: "0002:03:00.0"}, to: {switch: leaf1, cage: 2}}
  - {from: {host: n2, pci: "0002:03:00.1"}, to: {switch: leaf2, cage: 2}}`))
	testkit.Must(t, err)
	a := acctest.StartLab(t, spec)
	for _, leaf := range []string{"leaf1", "leaf2"} {
		testkit.Must(t, a.Switch(leaf).NVUE().OtherApplies(`{"qos":{"roce":{"enable":"on","mode":"lossless"}},
			"interface":{"swp1-2":{"type":"swp","link":{"breakout":{"2x":{}}}},"swp1s0-1,swp2s0-1":{"type":"swp"}}}`))
	}
	a.Run(step{
		Config: `
resource "connectx_node_pool" "pod" {
  name         = "pod"
  rails        = { rail0 = "0002:03:00.0" }
  spectrum_x   = { version = "2.2", multiplane = "hwplb" }
  stable_names = true
  roce         = { mtu = 9000 }
  rollout      = { allowed_methods = ["reboot", "power_cycle"] }
  nodes = { for i in [1, 2] : "n${i}" => {
    roce_addresses = { rail0 = "10.1.${i}.0/31" }
    roce_gateways  = { rail0 = "10.1.${i}.1" }
    switch_ports   = { rail0_p1 = "leaf1/swp${i}s0", rail0_p2 = "leaf2/swp${i}s0" }
  } }
}
data "connectx_host" "n1" {
  host       = "n1"
  depends_on = [connectx_node_pool.pod]
}
data "connectx_adapters" "n1" {
  host       = "n1"
  depends_on = [connectx_node_pool.pod]
}
data "connectx_link" "second_plane" {
  host        = "n1"
  pci_address = "0002:03:00.1"
  depends_on  = [connectx_node_pool.pod]
}
` + config(`client = { host = "n1", pci_address = "0002:03:00.0" }
server = { host = "n2", interface = "eth_r0_p0" }
depends_on = [connectx_node_pool.pod]`),
		State: resources{
			theTest:                           {"client_port|rdma_device": "roce_r0", "server_port|rdma_device": "roce_r0"},
			"data.connectx_host.n1":           {"nccl_env|NCCL_IB_HCA": "=roce_r0:1"},
			"data.connectx_link.second_plane": {"verdict": "works"},
		},
	})
}
