resource "connectx_switch_breakout" "uplink" {
  switch = "leaf-01"
  port   = "swp33"
  mode   = "2x"
}

resource "connectx_switch_bgp" "leaf" {
  switch   = "leaf-01"
  asn      = 4200000011
  loopback = "10.255.0.11"

  # One unnumbered session on each uplink.
  neighbors = { for port in connectx_switch_breakout.uplink.ports : port => {} }

  # The hosts' /31s.
  redistribute = ["172.16.0.0/12"]

  ecmp = { max_paths = 128 }
  bfd  = {}
}
