# host/pci_address
terraform import connectx_roce_interface.rail3 gpu-01/0000:5e:00.0
terraform import connectx_roce_interface.tenant gpu-01/0000:40:00.0/vlan100
