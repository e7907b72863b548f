# Each leaf carries two rails, and node N has its cage N. The ports do not follow converted_nodes: Terraform destroys
# before it drains, so a rollback would cut the links of a node that still runs jobs.

locals {
  leaves = [for number in range(1, 5) : format("leaf-%02d", number)]

  cages = merge([for host, number in local.nodes : {
    for leaf in local.leaves : "${leaf}/${host}" => { leaf = leaf, port = "swp${number}" }
  }]...)

  links = merge([for host in keys(local.nodes) : {
    for name, rail in local.rails : "${host}/${name}" => {
      cage   = "${local.leaves[floor(rail.gpu_index / 2)]}/${host}"
      branch = rail.gpu_index % 2
      vlan   = 100 + rail.gpu_index
      label  = "${host} ${name}"
    }
  }]...)

  qos = one(distinct(values(connectx_switch_roce.leaf)[*].qos))
}

resource "connectx_switch_roce" "leaf" {
  for_each = toset(local.leaves)
  switch   = each.key
  mode     = "lossless"
}

resource "connectx_switch_breakout" "cage" {
  for_each = local.cages
  switch   = each.value.leaf
  port     = each.value.port
  mode     = "2x"
}

resource "connectx_switch_port" "link" {
  for_each    = local.links
  switch      = local.cages[each.value.cage].leaf
  port        = connectx_switch_breakout.cage[each.value.cage].ports[each.value.branch]
  description = each.value.label
  state       = "up"
  fec         = "rs"
  mtu         = 9216
  access_vlan = each.value.vlan
}
