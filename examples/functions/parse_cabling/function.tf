locals {
  # Or file("cabling.csv").
  cables = provider::connectx::parse_cabling(<<-CSV
    host,    rail,    switch,   port
    gpu-01,  0,       leaf-01,  swp1s0
    gpu-01,  1,       leaf-02,  swp1s0
    leaf-01, swp33s0, spine-01, swp1s0
  CSV
  )
}

# { gpu-01 = ["leaf-01/swp1s0", "leaf-02/swp1s0"] }
output "switch_ports" {
  value = { for cable in local.cables : cable.host => "${cable.switch}/${cable.port}"... if cable.host != null }
}
