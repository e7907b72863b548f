data "connectx_host" "node" {
  host = "gpu-01"
}

# The content of /etc/nccl.conf
output "nccl_conf" {
  value = join("", [for name, value in data.connectx_host.node.nccl_env : "${name}=${value}\n"])
}

output "rails" {
  value = {
    for address, port in data.connectx_host.node.ports :
    address => "GPU ${port.nearest_gpu} (${port.distance})" if port.gpu_rail
  }
}

# Both facts are null when they cannot be known, so compare them.
check "ready_to_train" {
  assert {
    condition     = data.connectx_host.node.gpudirect.ready == true
    error_message = "GPUDirect RDMA is not known to be ready: ${jsonencode(data.connectx_host.node.gpudirect)}"
  }
  assert {
    condition     = data.connectx_host.node.pending_reboot != true
    error_message = "The host awaits a reboot."
  }
}
