resource "connectx_adapter_config" "card" {
  host        = "gpu-01"
  pci_address = "0000:18:00.0"
  num_vfs     = 8
}

resource "connectx_virtual_functions" "tenants" {
  host        = "gpu-01"
  pci_address = "0000:18:00.0"
  num_vfs     = 4
}

# Reboots only if the firmware does not allow 8 yet.
resource "connectx_activation" "node" {
  host    = "gpu-01"
  targets = [connectx_adapter_config.card.target, connectx_virtual_functions.tenants.target]
}

output "guids" {
  value = connectx_virtual_functions.tenants.guids
}
