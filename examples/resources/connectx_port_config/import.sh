# host/pci_address/port. The link type is imported; parameters are not.
terraform import connectx_port_config.rail3 gpu-01/0000:5e:00.0/1
