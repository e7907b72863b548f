resource "connectx_switch_roce" "leaf" {
  switch = "leaf-01"
  mode   = "lossless"

  pfc_watchdog  = { ports = ["swp1", "swp2"] } # or {}, for every port in use
  buffer_shares = { lossless = 90, lossy = 10 }
}

# The host marks and pauses what the switch expects.
resource "connectx_roce_interface" "rail0" {
  host        = "gpu-01"
  pci_address = "18:00.0"
  addresses   = ["10.1.0.1/24"]
  qos         = connectx_switch_roce.leaf.qos
}
