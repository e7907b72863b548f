terraform import connectx_virtual_functions.tenants gpu-01/0000:18:00.0
