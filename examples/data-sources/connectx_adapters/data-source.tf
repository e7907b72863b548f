data "connectx_adapters" "rails" {
  host         = "gpu-01"
  filter       = { gpu_rail = true }
  expect_count = 8
}

output "link_types" {
  value = { for address, port in data.connectx_adapters.rails.ports : address => port.link_type }
}

output "slow_pcie_links" {
  value = [for address, adapter in data.connectx_adapters.rails.adapters : address if adapter.pcie.degraded == true]
}
