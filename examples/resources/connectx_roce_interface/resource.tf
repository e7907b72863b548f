# A port that runs Ethernet gets these settings at once, and again after every boot.
resource "connectx_roce_interface" "rail3" {
  host        = "gpu-01"
  pci_address = "5e:00.0"
  addresses   = ["10.1.3.1/24"]
  mtu         = 9000
  qos         = { mode = "lossless" }
}

# Here the live change waits for the host's activation, and so for its turn in max_unavailable.
resource "connectx_roce_interface" "rail4" {
  host        = "gpu-01"
  pci_address = "9a:00.0"
  addresses   = ["10.1.4.1/24"]
  qos         = { mode = "lossless", dscp = 24 }
  apply_mode  = "on_activation"
}

resource "connectx_activation" "node" {
  host    = "gpu-01"
  targets = [connectx_roce_interface.rail4.target]
}
