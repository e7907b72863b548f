terraform {
  required_providers {
    connectx = { source = "terraform.local/fabric/connectx" }
  }
}

variable "switch" {
  type = string
}

variable "links" {
  description = "What is cabled to the switch, two to a cage from swp1."
  type        = list(object({ description = string, vlan = number }))
}

resource "connectx_switch_breakout" "cage" {
  count  = ceil(length(var.links) / 2)
  switch = var.switch
  port   = "swp${count.index + 1}"
  mode   = "2x"
}

resource "connectx_switch_port" "link" {
  count       = length(var.links)
  switch      = var.switch
  port        = connectx_switch_breakout.cage[floor(count.index / 2)].ports[count.index % 2]
  state       = "up"
  description = var.links[count.index].description
  fec         = "rs"
  mtu         = 9216
  access_vlan = var.links[count.index].vlan
}

resource "connectx_switch_roce" "leaf" {
  switch = var.switch
  mode   = "lossless"
}

output "qos" {
  description = "What the nodes must send. Whatever uses it waits for the ports too."
  value       = connectx_switch_roce.leaf.qos
  depends_on  = [connectx_switch_port.link]
}

output "ports" {
  value = connectx_switch_port.link[*].port
}
