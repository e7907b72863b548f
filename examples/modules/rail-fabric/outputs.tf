locals {
  # The pool counts a card's ports from 1.
  node_keys = { for cable in local.rail_cables : cable.row => var.multiplane == "none" ? "rail${cable.rail}" : "rail${cable.rail}_p${cable.plane + 1}" }

  cables_of_host = { for cable in local.rail_cables : cable.host => cable... }
  links_of_host  = { for link in local.addressed_links : link.host => link... }
}

output "nodes" {
  description = "The nodes of a connectx_node_pool. What uses it waits for the switches."
  value = { for host, links in local.links_of_host : host => {
    roce_addresses = { for link in links : local.node_keys[link.row] => link.address.host }
    roce_gateways  = { for link in links : local.node_keys[link.row] => link.address.gateway }
    switch_ports   = { for cable in local.cables_of_host[host] : local.node_keys[cable.row] => "${cable.switch}/${cable.port}" }
  } }
  depends_on = [connectx_switch_breakout.cage, connectx_switch_roce.switch, connectx_switch_bgp.switch]
}

output "switch_port" {
  description = "The switch_port of the pool: the settings of the hosts' leaf ports."
  value       = { state = "up", mtu = var.mtu, adaptive_routing = var.adaptive_routing }
}

output "qos" {
  description = "The qos of the pool's roce: what the switches expect the hosts to send."
  value       = one(distinct(values(connectx_switch_roce.switch)[*].qos))
}

output "switches" {
  description = "Each switch's role, asn, loopback, and the aggregates that it announces."
  value = { for name, switch in local.switches : name => merge(switch, {
    aggregates = can(local.uplinks_of[name]) ? lookup(local.aggregates, name, []) : []
  }) }
}
