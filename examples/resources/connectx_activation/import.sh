# The host's name
terraform import connectx_activation.node gpu-01
