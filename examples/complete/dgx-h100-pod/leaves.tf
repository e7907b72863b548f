# Each leaf carries two rails, and node N has its cage N. The pool sets up the ports, each in its node's turn.

locals {
  leaves = [for number in range(1, 5) : format("leaf-%02d", number)]

  cages = merge([for host, number in local.nodes : {
    for leaf in local.leaves : "${leaf}/${host}" => { leaf = leaf, port = "swp${number}" }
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

  # When a node leaves, Terraform then undoes its split last, once the pool has let go of the ports.
  lifecycle {
    create_before_destroy = true
  }
}
