# A routed Ethernet port, which negotiates its speed. connectx_switch_bgp can announce its subnet.
resource "connectx_switch_port" "gpu01_rail0" {
  switch      = "leaf-01"
  port        = "swp1"
  state       = "up"
  description = "gpu-01 rail 0"
  fec         = "rs"
  mtu         = 9216
  addresses   = ["10.1.0.0/31"]
}

resource "connectx_switch_port" "storage" {
  switch      = "leaf-01"
  port        = "swp2"
  trunk_vlans = [10, "20-29"]
  native_vlan = 10
}

# A far end that does not negotiate needs the same speed and FEC.
resource "connectx_switch_port" "firewall" {
  switch         = "leaf-01"
  port           = "swp3"
  auto_negotiate = false
  speed          = "100G"
  lanes          = 4
  fec            = "rs"
}

resource "connectx_switch_port" "infiniband" {
  switch = "ib-leaf-01"
  port   = "sw1p1"
  speed  = "ndr"
  mtu    = 4096
  vls    = 4
}
