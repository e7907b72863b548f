module "node" {
  source   = "./node"
  for_each = var.nodes

  host   = each.key
  subnet = each.value
}
