# The switches. A host's leaf port is not here: the pool sets it up in that host's turn.

terraform {
  required_providers {
    connectx = { source = "terraform.local/fabric/connectx" }
  }
}

resource "connectx_switch_breakout" "cage" {
  for_each = local.cages
  switch   = each.value.switch
  port     = each.value.name
  mode     = "${each.value.split}x"

  allow_switchd_restart = var.allow_switchd_restart
  allow_file_overwrite  = var.allow_file_overwrite
  on_destroy            = var.on_destroy
  depends_on            = [terraform_data.checks]

  # Terraform then undoes a split last, once the pool, BGP and the watchdog have let go of its ports.
  lifecycle {
    create_before_destroy = true
  }
}

resource "connectx_switch_roce" "switch" {
  for_each         = local.switches
  switch           = each.key
  mode             = "lossless"
  adaptive_routing = var.adaptive_routing
  pfc_watchdog     = var.pfc_watchdog ? { ports = local.ports_of[each.key][*].name } : null
  buffer_shares    = { lossless = var.lossless_buffer_percent, lossy = 100 - var.lossless_buffer_percent }

  allow_switchd_restart = var.allow_switchd_restart
  allow_file_overwrite  = var.allow_file_overwrite
  on_destroy            = var.on_destroy
  depends_on            = [connectx_switch_breakout.cage]
}

resource "connectx_switch_port" "uplink" {
  for_each         = { for uplink in local.uplinks : "${uplink.switch}/${uplink.port}" => uplink }
  switch           = each.value.switch
  port             = each.value.port
  description      = "${each.value.peer} ${each.value.peer_port}"
  state            = "up"
  mtu              = var.mtu
  speed            = var.uplink_speed
  fec              = var.uplink_fec
  adaptive_routing = var.adaptive_routing

  allow_switchd_restart = var.allow_switchd_restart
  allow_file_overwrite  = var.allow_file_overwrite
  on_destroy            = var.on_destroy
  depends_on            = [connectx_switch_roce.switch]
}

# Unnumbered eBGP on every uplink. A leaf that has none routes between its own ports, and needs no BGP.
resource "connectx_switch_bgp" "switch" {
  for_each     = local.uplinks_of
  switch       = each.key
  asn          = local.switches[each.key].asn
  loopback     = local.switches[each.key].loopback
  neighbors    = { for uplink in each.value : uplink.port => { description = uplink.peer } }
  redistribute = local.switches[each.key].role == "leaf" ? [var.address_range] : null
  aggregates   = lookup(local.aggregates, each.key, null)
  ecmp         = { max_paths = 128 }
  bfd          = var.bfd == null ? null : { interval_ms = lookup(var.bfd, "interval_ms", 300), multiplier = lookup(var.bfd, "multiplier", 3) }

  allow_switchd_restart = var.allow_switchd_restart
  allow_file_overwrite  = var.allow_file_overwrite
  on_destroy            = var.on_destroy
  depends_on            = [connectx_switch_port.uplink]
}
