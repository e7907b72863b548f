# Converts two simulated DGX H100 from InfiniBand to RoCE. "make demo" runs it.

terraform {
  required_providers {
    connectx = { source = "terraform.local/fabric/connectx" }
  }
}

provider "connectx" {
  # Written by: connectx lab lab.yaml --dir lab
  ssh = { config_file = "${path.module}/lab/ssh_config", agent = false }

  max_unavailable = 1
}

module "node" {
  source   = "./node"
  for_each = { gpu-01 = 1, gpu-02 = 2 }

  host   = each.key
  number = each.value
}

locals {
  row = "%-7s %-13s %-9s %-7s %-12s %-8s %s\n"
}

output "rails" {
  value = join("", flatten([
    format(local.row, "HOST", "PCI ADDRESS", "LINK", "STATE", "INTERFACE", "RDMA", "ROCE V2 GID"),
    [for host, node in module.node : [for address, port in node.ports : format(
      local.row, host, address, port.link_type, port.state, coalesce(port.interface, "-"), coalesce(port.rdma_device, "-"),
      join(", ", [for gid in port.roce_v2_gids : "${gid.address} (index ${gid.index})" if !startswith(gid.address, "fe80:")]),
    )]],
  ]))
}
