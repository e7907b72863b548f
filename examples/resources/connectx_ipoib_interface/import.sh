terraform import connectx_ipoib_interface.port gpu-01/0000:18:00.0
terraform import connectx_ipoib_interface.tenant gpu-01/0000:18:00.0/pkey8001
