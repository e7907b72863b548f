# What the sheet says: cables, ports, cages, and which switch is a leaf or a spine.

locals {
  cables = provider::connectx::parse_cabling(var.cabling)
  planes = coalesce(var.planes, var.multiplane == "none" ? 1 : 2)

  host_cables = [for cable in local.cables : cable if cable.host != null]

  # A cable between switches counts twice, once from each end.
  uplinks = flatten([for cable in local.cables : [
    { row = cable.row, switch = cable.switch, port = cable.port, peer = cable.peer_switch, peer_port = cable.peer_port },
    { row = cable.row, switch = cable.peer_switch, port = cable.peer_port, peer = cable.switch, peer_port = cable.port },
  ] if cable.host == null])

  # swp33s1 is sub-port 1 of cage 33. A name of any other form has no cage, which checks.tf reports.
  ports = { for end in concat(local.host_cables, local.uplinks) : "${end.switch}/${end.port}" => {
    row      = end.row
    switch   = end.switch
    name     = end.port
    cage     = try(tonumber(regex("^swp([1-9][0-9]*)(?:s[0-9])?$", end.port)[0]), null)
    sub_port = try(tonumber(regex("s([0-9])$", end.port)[0]), null)
    to_host  = can(end.host)
  } }

  # The inputs say how a cage is split. The sheet cannot, since it names only the sub-ports that are cabled so far.
  host_split   = tonumber(trimsuffix(coalesce(var.host_breakout, local.planes == 4 ? "4x" : "2x"), "x"))
  uplink_split = tonumber(trimsuffix(var.uplink_breakout, "x"))

  ports_by_cage = { for port in local.ports : "${port.switch}/swp${port.cage}" => port... if port.cage != null }
  cages = { for key, ports in local.ports_by_cage : key => {
    switch   = ports[0].switch
    name     = "swp${ports[0].cage}"
    has_host = anytrue(ports[*].to_host)
    split    = ports[0].sub_port == null ? 1 : anytrue(ports[*].to_host) ? local.host_split : local.uplink_split
  } }

  ports_of   = { for port in local.ports : port.switch => port... }
  hosts_of   = { for cable in local.host_cables : cable.switch => cable.host... }
  uplinks_of = { for uplink in local.uplinks : uplink.switch => uplink... }
  peers_of   = { for name in keys(local.ports_of) : name => distinct(try(local.uplinks_of[name][*].peer, [])) }

  # In the order of their names, with numbers padded so that leaf9 comes before leaf10.
  switch_names = flatten(values({
    for name in keys(local.ports_of) : replace(replace(name, "/([0-9]+)/", "00000000$1"), "/0*([0-9]{9})/", "$1") => name...
  }))

  # A spine has no hosts, and a cable to a switch that has some. So a leaf whose hosts are yet to come is a leaf already.
  spines = [for name in local.switch_names : name
    if !can(local.hosts_of[name]) && anytrue([for peer in local.peers_of[name] : can(local.hosts_of[peer])])
  ]
  leaves = [for name in local.switch_names : name if !contains(local.spines, name)]
}
