package rdmatest_test

import (
	"fmt"
	"testing"
)

func renamed(host string) string {
	return fmt.Sprintf(`
resource "connectx_roce_interface" %q {
  host        = %[1]q
  pci_address = "3b:00.0"
  name        = "eth_r0"
  rdma_device = "roce_r0"
}`, host)
}

func TestWhatFollowsARenameInOneApplyUsesTheNewNames(t *testing.T) {
	a := start(t)
	a.Run(step{
		Config: renamed("a") + renamed("b") + `
resource "connectx_activation" "b" {
  host    = "b"
  targets = [connectx_roce_interface.b.target]
  verify  = { link_up = true }
}
data "connectx_host" "b" {
  host       = "b"
  depends_on = [connectx_activation.b]
}
data "connectx_link" "b" {
  host        = "b"
  pci_address = "3b:00.0"
  depends_on  = [connectx_activation.b]
}
` + config(fromA+`server = { host = "b", interface = connectx_roce_interface.b.name }
depends_on = [connectx_roce_interface.a, connectx_activation.b]`),
		State: resources{
			theTest:                {"client_port|rdma_device": "roce_r0", "server_port|rdma_device": "roce_r0"},
			"data.connectx_host.b": {"nccl_env|NCCL_IB_HCA": "=roce_r0:1,mlx5_1:1"},
			"data.connectx_link.b": {"verdict": "works"},
		},
	})
}
