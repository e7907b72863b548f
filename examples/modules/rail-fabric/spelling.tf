# A misspelt name reads as one more host or switch, so these look for the shapes that such a mistake leaves in the sheet.

locals {
  rails_of_host    = { for host, cables in local.cables_of_host : host => toset([for cable in cables : local.node_keys[cable.row]]) }
  hosts_with_rails = { for host, rails in local.rails_of_host : join(" ", rails) => host... }

  # Hosts whose set of rails no other host has.
  odd_hosts = [for hosts in local.hosts_with_rails : hosts[0] if length(hosts) == 1 && !contains(var.spelt_right, hosts[0])]

  # This fails the plan, because the pool would take a live rail away from the real host.
  host_spelling_problems = flatten([for index, a in local.odd_hosts : [for b in slice(local.odd_hosts, 0, index) :
    format(
      "Rows %s have %s, and rows %s have %s. Only together do they have the rails of the other hosts, so one name is probably misspelt; correct it, or if they are two hosts, add one to spelt_right.",
      join(", ", local.cables_of_host[b][*].row), b, join(", ", local.cables_of_host[a][*].row), a,
    )
    if length(setintersection(local.rails_of_host[a], local.rails_of_host[b])) == 0 &&
    can(local.hosts_with_rails[join(" ", setunion(local.rails_of_host[a], local.rails_of_host[b]))])
  ]])

  roles_in_several_rows = toset([for name, ports in local.ports_of : local.switches[name].role if length(ports) > 1])
  switch_spelling_doubts = [for name, ports in local.ports_of :
    "Row ${ports[0].row}: ${name} is in this row only, while another ${local.switches[name].role} is in several. Is it misspelt? If not, add it to spelt_right."
    if length(ports) == 1 && contains(local.roles_in_several_rows, local.switches[name].role) && !contains(var.spelt_right, name)
  ]
}

# This only warns, because a new switch can have one cable. Where the uplinks fail the plan, that error has these lines.
check "switch_names" {
  assert {
    condition     = length(local.switch_spelling_doubts) == 0 || length(local.uplink_problems) > 0
    error_message = join("\n", local.switch_spelling_doubts)
  }
}
