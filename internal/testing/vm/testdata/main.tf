terraform {
  required_providers {
    connectx = { source = "terraform.local/fabric/connectx" }
  }
}

variable "boot" { default = 0 }
variable "lossless" { default = false }
variable "extra_address" { default = false }

locals {
  nodes = { node-1 = 1, node-2 = 2 }
}

resource "connectx_roce_interface" "rail0" {
  for_each    = local.nodes
  host        = each.key
  interface   = "enp0s3"
  soft_roce   = true
  addresses   = concat(["192.0.2.${each.value}/24", "2001:db8::${each.value}/64"], var.extra_address ? ["192.0.2.10${each.value}/24"] : [])
  mtu         = 9000
  gateway     = "192.0.2.254"
  gateway6    = "2001:db8::fe"
  routes      = [{ to = "203.0.113.0/25" }]
  route_table = 101
  persistence = var.persistence[each.key]
}

# The subnet is rail0's and the cable is not, so traffic passes only if the source rules work.
resource "connectx_roce_interface" "rail1" {
  for_each    = local.nodes
  host        = each.key
  interface   = "enp0s4"
  name        = "eth_r1"
  rdma_device = "roce_r1"
  soft_roce   = true
  addresses   = ["192.0.2.1${each.value}/24"]
  mtu         = 4200
  route_table = 102
  qos         = var.lossless ? { mode = "lossless" } : null
}

resource "connectx_roce_interface" "vlan" {
  for_each    = local.nodes
  host        = each.key
  interface   = connectx_roce_interface.rail0[each.key].interface
  vlan        = 100
  addresses   = ["198.51.100.${each.value}/24"]
  mtu         = 4200
  routes      = [{ to = "203.0.113.128/25", via = "198.51.100.254", metric = 50 }]
  persistence = var.persistence[each.key]
}

resource "connectx_activation" "node" {
  for_each = local.nodes
  host     = each.key
  targets = [
    connectx_roce_interface.rail0[each.key].target,
    connectx_roce_interface.rail1[each.key].target,
    connectx_roce_interface.vlan[each.key].target,
  ]
  triggers = { boot = var.boot }
  timeouts = { create = "10m", update = "10m" }
}

# Debian 12's ib_write_bw cannot bind its TCP connection, and the guests have no management
# network in common. So it runs on the VLAN, whose subnet is on one interface only.
resource "connectx_rdma_test" "path" {
  for_each = {
    rail0 = { interface = "enp0s3", prefix = "192.0.2.", tests = ["ping", "rping", "iperf3"] }
    ipv6  = { interface = "enp0s3", prefix = "2001:db8::", tests = ["ping", "rping"] }
    vlan  = { interface = "enp0s3.100", prefix = "198.51.100.", tests = ["ping", "rping", "ib_write_bw"] }
    rail1 = { interface = "eth_r1", prefix = "192.0.2.1", tests = ["ping", "rping"] }
  }
  client   = { host = "node-1", interface = each.value.interface, address = "${each.value.prefix}1" }
  server   = { host = "node-2", interface = each.value.interface, address = "${each.value.prefix}2" }
  tests    = each.value.tests
  duration = "2s"
  triggers = { for name, node in connectx_activation.node : name => node.boot_id }
}

output "rail" {
  value = {
    for node, rail in connectx_roce_interface.rail0 :
    node => { for name in ["name", "rdma_device", "gid_index", "rdma_mtu"] : name => rail[name] }
  }
}

output "traffic" {
  value = { for name, test in connectx_rdma_test.path : name => { rping_rounds = test.rping_rounds, bandwidth_gbps = test.bandwidth_gbps } }
}
