variable "targets" {
  description = "The targets of each node's resources, by host."
  type        = map(set(string))
}

resource "connectx_activation" "node" {
  for_each = var.targets
  host     = each.key
  targets  = each.value
}

# Test every rail between two nodes, once both run their settings.
resource "connectx_rdma_test" "rail" {
  for_each = provider::connectx::platform_rails("dgx-h100")

  client   = { host = "gpu-01", pci_address = each.value.pci_address }
  server   = { host = "gpu-02", pci_address = each.value.pci_address }
  min_gbps = 360

  # Wait for both nodes, and test again after either has rebooted.
  triggers = {
    client = connectx_activation.node["gpu-01"].boot_id
    server = connectx_activation.node["gpu-02"].boot_id
  }
}

# A bond, a VLAN or a Soft-RoCE card goes by its name.
resource "connectx_rdma_test" "storage" {
  client   = { host = "gpu-01", interface = "bond0.100" }
  server   = { host = "store-01", interface = "bond0.100", address = "10.100.0.10" }
  tests    = ["ping", "rping", "ib_write_bw", "iperf3"]
  duration = "10s"
}

output "rail_gbps" {
  value = { for rail, test in connectx_rdma_test.rail : rail => test.bandwidth_gbps }
}
