# Everything that is wrong with the sheet or the inputs, one sentence each. Any of them fails the plan.

locals {
  problems = concat(
    local.input_problems, local.port_problems, local.rail_problems, local.host_spelling_problems, local.address_problems,
    length(local.uplink_problems) > 0 ? local.switch_spelling_doubts : [], local.uplink_problems, local.bgp_problems,
  )

  input_problems = concat(
    length(local.host_cables) == 0 ? ["The sheet has no cable to a host."] : [],
    (var.multiplane == "none") != (local.planes == 1) ? ["planes is ${local.planes} and multiplane is ${var.multiplane}; none has 1 plane, and swplb and hwplb have 2 or 4."] : [],
    [for name in keys(var.switches) : "switches has ${name}, which is no switch of the sheet." if !can(local.ports_of[name])],
  )

  port_problems = concat(
    [for port in local.ports : "Row ${port.row}: ${port.switch} ${port.name} is not a port of Cumulus Linux, such as swp1 or swp1s0." if port.cage == null],
    flatten([for key, cage in local.cages : [for port in local.ports_by_cage[key] :
      "Row ${port.row}: ${port.switch} has no ${port.name} in a cage that is split ${cage.split}x; correct the port, or set ${cage.has_host ? "host_breakout" : "uplink_breakout"}."
      if coalesce(port.sub_port, 0) >= cage.split
    ]]),
  )

  cables_of_rail = { for cable in local.rail_cables : "${cable.host}/${cable.rail}" => cable... }
  rail_problems = concat(
    [for cable in local.host_cables :
      "Row ${cable.row}: the sheet does not name the rail of ${cable.host} ${cable.host_port}; add a rail column, or write the port as rail0 or eth_r0."
      if cable.rail == null
    ],
    [for cable in local.host_cables :
      "Row ${cable.row}: the sheet does not name the plane of ${cable.host}'s cable, which ${var.multiplane} needs; add a plane column, or write the port as eth_r0_p0."
      if cable.plane == null && var.multiplane != "none"
    ],
    [for cable in local.rail_cables :
      "Row ${cable.row}: ${cable.host}'s cable is in plane ${cable.plane}, but planes count from 0 and the last is ${local.planes - 1}; correct the row, or set multiplane and planes."
      if cable.plane >= local.planes
    ],
    [for cables in local.cables_of_rail :
      "Row ${cables[0].row}: rail ${cables[0].rail} of ${cables[0].host} has no cable in plane 0, which with hwplb has the rail's address."
      if var.multiplane == "hwplb" && !contains(cables[*].plane, 0)
    ],
    [for cables in local.cables_of_rail :
      "Rows ${join(", ", cables[*].row)}: rail ${cables[0].rail} of ${cables[0].host} has two planes on one leaf. With hwplb they share an address, so each needs its own leaf."
      if var.multiplane == "hwplb" && length(distinct(cables[*].switch)) < length(cables)
    ],
  )

  # An address in a range that starts at 0 is its distance from the start. The largest distance says how large the range must be.
  outside = [for link in local.links : merge(link, {
    distance = try(provider::connectx::rail_address(merge(link.position, { range = "0.0.0.0/0" })).gateway, null)
  }) if link.address == null && link.plane < local.planes]
  needed_length = min(31, [for link in local.outside :
    max([for bits in range(32) : bits if cidrhost("${link.distance}/${bits}", 0) == "0.0.0.0"]...) if link.distance != null
  ]...)
  links_at = { for link in local.addressed_links : link.address.host => link... }

  address_problems = concat(
    [for link in local.outside :
      "Row ${link.row}: address_range ${var.address_range} is too small for rail ${link.rail} of ${link.host}; this sheet needs a /${local.needed_length} or larger."
      if link.distance != null
    ],
    [for link in local.outside :
      "Row ${link.row}: ${link.host} is on rail ${link.rail} of scalable unit ${link.position.su}, but NVIDIA's scheme has rails 0 to 7 and units 0 to 63."
      if link.distance == null
    ],
    [for address, links in local.links_at :
      "Rows ${join(", ", links[*].row)} would share ${address}; give ${join(" and ", links[*].switch)} each its own su in switches." if length(links) > 1
    ],
  )

  # Separate planes need no route between them, and nor do separate rails.
  plane_leaves = { for rail, leaves in local.rail_leaves : split("/", rail)[1] => leaves... }
  unconnected = distinct(flatten([for lists in local.plane_leaves : [
    for leaf in flatten(lists) : leaf if length(local.peers_of[leaf]) == 0 && length(distinct(flatten(lists))) > 1
  ]]))
  leaf_pairs = distinct(flatten([for leaves in distinct(values(local.rail_leaves)) : [
    for index, a in leaves : [for b in slice(leaves, 0, index) : { a = b, b = a } if !contains(local.unconnected, a) && !contains(local.unconnected, b)]
  ]]))

  uplink_problems = concat(
    [for leaf in local.unconnected :
      "Row ${min(local.ports_of[leaf][*].row...)}: ${leaf} has no uplink, so its hosts cannot reach those of the other leaves; add its cables to the spines."
    ],
    [for pair in local.leaf_pairs :
      "Rows ${min(local.ports_of[pair.a][*].row...)}, ${min(local.ports_of[pair.b][*].row...)}: ${pair.a} and ${pair.b} carry the same rail, but share no spine and no cable. This module builds two tiers."
      if length(setintersection(concat([pair.a], local.peers_of[pair.a]), local.peers_of[pair.b])) == 0
    ],
    [for cable in local.cables :
      "Row ${cable.row}: ${cable.switch} and ${cable.peer_switch} have no hosts, and neither is a leaf under a spine. This module builds two tiers."
      if cable.host == null && try(
        local.switches[cable.switch].role == local.switches[cable.peer_switch].role && !can(local.hosts_of[cable.switch]) && !can(local.hosts_of[cable.peer_switch]),
        false,
      )
    ],
  )

  switches_with_asn      = { for name, switch in local.switches : tostring(switch.asn) => name... }
  switches_with_loopback = { for name, switch in local.switches : switch.loopback => name... if switch.loopback != null }
  rail_blocks            = distinct([for subnet in keys(local.links_in_subnet) : cidrhost("${cidrhost(subnet, 0)}/24", 0)])

  bgp_problems = concat(
    [for name, switch in local.switches :
      "Row ${min(local.ports_of[name][*].row...)}: ${name} would have ASN ${switch.asn}, but an ASN is a whole number from 1 to 4294967294; correct ${can(var.switches[name].asn) ? "its entry in switches" : switch.role == "spine" ? "spine_asn" : "first_leaf_asn"}."
      if switch.asn < 1 || switch.asn > 4294967294 || floor(switch.asn) != switch.asn
    ],
    [for asn, names in local.switches_with_asn :
      "${join(" and ", names)} would share ASN ${asn}, but a leaf needs its own; correct first_leaf_asn, spine_asn or switches."
      if length(names) > 1 && length(setsubtract(names, local.spines)) > 0
    ],
    [for name, switch in local.switches :
      "Row ${min(local.ports_of[name][*].row...)}: loopback_range ${var.loopback_range} is too small for ${name}. One half is for the leaves, and one for the spines."
      if switch.loopback == null
    ],
    [for loopback, names in local.switches_with_loopback :
      "${join(" and ", names)} would share the loopback ${loopback}; correct switches." if length(names) > 1
    ],
    [for loopback, names in local.switches_with_loopback :
      "The loopback of ${names[0]}, ${loopback}, is in a rail's subnet; move loopback_range out of address_range."
      if contains(local.rail_blocks, cidrhost("${loopback}/24", 0))
    ],
  )
}

# Every other resource waits for this one, so nothing is planned from a faulty sheet, even with -target.
resource "terraform_data" "checks" {
  lifecycle {
    precondition {
      condition = length(local.problems) == 0
      error_message = join("\n", [
        for index, problem in local.problems : index < 10 ? problem : "And ${length(local.problems) - 10} more." if index <= 10
      ])
    }
  }
}
