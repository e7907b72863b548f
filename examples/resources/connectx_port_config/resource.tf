resource "connectx_port_config" "rail3" {
  host        = "gpu-01"
  pci_address = "5e:00.0"
  link_type   = "ethernet"
  parameters  = { CNP_DSCP = 48 }
  on_destroy  = "restore"
}

# Without an activation, the card loads the change whenever the host next boots.
resource "connectx_activation" "node" {
  host    = "gpu-01"
  targets = [connectx_port_config.rail3.target]
}
