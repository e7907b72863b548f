module "fabric" {
  source        = "../../modules/rail-fabric"
  cabling       = file("cabling.csv")
  address_range = "172.16.0.0/12"
  multiplane    = "swplb"
  planes        = 2
}

resource "connectx_node_pool" "pod" {
  name         = "pod1"
  platform     = "gb300"
  spectrum_x   = { version = "2.2", multiplane = "swplb", planes = 2 }
  stable_names = true

  nodes       = module.fabric.nodes
  switch_port = module.fabric.switch_port
  roce        = { mtu = 9000, qos = module.fabric.qos }

  rollout = { max_unavailable = 3, allowed_methods = ["reboot", "power_cycle"] } # only a power cycle splits a card
  verify  = { min_speed_gbps = 400, ping_gateway = true }
}

# gpu-01 and gpu-03 are on different leaves, so this goes through a spine in each plane.
resource "connectx_rdma_test" "plane" {
  for_each   = toset(["eth_r0_p0", "eth_r0_p1"])
  client     = { host = "gpu-01", interface = each.key }
  server     = { host = "gpu-03", interface = each.key }
  min_gbps   = 360
  depends_on = [connectx_node_pool.pod]
}
