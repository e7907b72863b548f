# { rail0 = { gpu_index = 0, pci_address = "0000:18:00.0" }, rail1 = ... }
resource "connectx_port_config" "rail" {
  for_each    = provider::connectx::platform_rails("dgx-h100")
  host        = "gpu-01"
  pci_address = each.value.pci_address
  link_type   = "ethernet"
}
