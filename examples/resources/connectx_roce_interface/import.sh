# host/pci_address
terraform import connectx_roce_interface.rail3 gpu-01/0000:5e:00.0
