# { host = "172.18.0.4/31", leaf = "172.18.0.5/31", gateway = "172.18.0.5",
#   subnet = "172.18.0.0/24", rail_route = "172.18.0.0/15", fabric_route = "172.16.0.0/12" }
output "third_host_second_rail" {
  value = provider::connectx::rail_address({ host = 2, rail = 1 })
}
