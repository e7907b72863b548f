# An SN5600 cage is one 800G port until it is split for two 400G adapters.
resource "connectx_switch_breakout" "cage1" {
  switch = "leaf-01"
  port   = "swp1"
  mode   = "2x"
}

resource "connectx_switch_port" "cage1" {
  for_each    = toset(connectx_switch_breakout.cage1.ports) # swp1s0 and swp1s1
  switch      = connectx_switch_breakout.cage1.switch
  port        = each.key
  access_vlan = 10
}
