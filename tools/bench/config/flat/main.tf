# The resources of ../modules, as one for_each each.

locals {
  rails = provider::connectx::platform_rails("dgx-h100")
  ports = merge([for host, subnet in var.nodes : {
    for name, rail in local.rails : "${host}/${name}" => merge(rail, { host = host, subnet = subnet })
  }]...)
}

resource "connectx_port_config" "rail" {
  for_each    = local.ports
  host        = each.value.host
  pci_address = each.value.pci_address
  link_type   = "ethernet"
}

resource "connectx_roce_interface" "rail" {
  for_each    = local.ports
  host        = each.value.host
  pci_address = each.value.pci_address
  addresses   = ["${cidrhost("10.${each.value.gpu_index + 100}.0.0/16", 2 * each.value.subnet)}/31"]
  mtu         = 9000
  qos         = { mode = "lossless" }
  apply_mode  = "on_activation"
}

resource "connectx_activation" "node" {
  for_each = var.nodes
  host     = each.key
  targets = concat(
    [for name in keys(local.rails) : connectx_port_config.rail["${each.key}/${name}"].target],
    [for name in keys(local.rails) : connectx_roce_interface.rail["${each.key}/${name}"].target],
  )
}
