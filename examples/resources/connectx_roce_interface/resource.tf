# A port that runs Ethernet gets these settings at once, and again after every boot.
# While the host runs jobs, apply refuses a change that would interrupt the link.
resource "connectx_roce_interface" "rail3" {
  host        = "gpu-01"
  pci_address = "5e:00.0"
  name        = "eth_r3"
  rdma_device = "roce_r3"
  addresses   = ["10.1.3.1/24"]
  mtu         = 9000
  qos         = { mode = "lossless" }
}

# Here the live change waits for the host's activation, and so for its drain and its turn in max_unavailable.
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
  drain   = { slurm = { run_on = "login-01" } }
}

# A VLAN with its own routing table, for rails that share a subnet.
resource "connectx_roce_interface" "tenant" {
  host        = "gpu-01"
  pci_address = "0000:40:00.0"
  vlan        = 100
  addresses   = ["10.100.0.12/24"]
  gateway     = "10.100.0.1"
  route_table = 102
  mtu         = 9000

  speed = "400G"
  fec   = "rs"
  qos   = { mode = "lossless", ets = { 0 = 20, 3 = 80 } }
}

# A lab machine without a ConnectX card.
resource "connectx_roce_interface" "soft" {
  host      = "lab-01"
  interface = "eth1"
  soft_roce = true
  addresses = ["192.168.50.1/24"]
}
