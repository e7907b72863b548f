resource "connectx_ipoib_interface" "port" {
  host        = "gpu-01"
  pci_address = "0000:18:00.0"
  addresses   = ["10.10.0.1/16"]
  mtu         = 2044
}

# The link comes up once the subnet manager has put the port in this partition.
resource "connectx_ipoib_interface" "tenant" {
  host        = "gpu-01"
  pci_address = "0000:18:00.0"
  pkey        = "0x8001"
  addresses   = ["10.11.0.1/16"]
}
