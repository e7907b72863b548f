# ASNs, loopbacks and addresses. Each follows from a switch's name or a port's place, and never from the order of the rows.

locals {
  derived = merge(
    { for index, name in local.leaves : name => {
      role     = "leaf"
      asn      = var.first_leaf_asn + index
      loopback = try(cidrhost(cidrsubnet(var.loopback_range, 1, 0), index + 1), null)
    } },
    # With one ASN, no spine accepts a path that has been through another, so traffic never goes down and up again.
    { for index, name in local.spines : name => {
      role     = "spine"
      asn      = var.spine_asn
      loopback = try(cidrhost(cidrsubnet(var.loopback_range, 1, 1), index + 1), null)
    } },
  )

  switches = { for name, derived in local.derived : name => {
    role     = derived.role
    asn      = try(tonumber(var.switches[name].asn), derived.asn)
    loopback = try(var.switches[name].loopback, derived.loopback)
  } }

  # The hosts' cables that can be given an address. checks.tf reports the others.
  rail_cables = [for cable in local.host_cables : merge(cable, {
    plane = coalesce(cable.plane, 0)
    place = local.ports["${cable.switch}/${cable.port}"]
  }) if cable.rail != null && local.ports["${cable.switch}/${cable.port}"].cage != null]

  # A scalable unit has one leaf for each rail and plane, so the nth leaf that carries them is in unit n.
  carriers = { for cable in local.rail_cables : "${cable.rail}/${cable.plane}" => cable.switch... }
  rail_leaves = { for rail, names in local.carriers : rail => [
    for leaf in local.leaves : leaf if contains(names, leaf)
  ] }

  # With hwplb a rail has one address, which is that of its cable in plane 0.
  numbered_cables = [for cable in local.rail_cables : merge(cable, {
    su   = try(tonumber(var.switches[cable.switch].su), index(local.rail_leaves["${cable.rail}/${cable.plane}"], cable.switch))
    slot = (cable.place.cage - 1) * local.host_split + coalesce(cable.place.sub_port, 0)
  }) if cable.plane == 0 || var.multiplane != "hwplb"]

  # A /24 holds 128 links. A leaf with more ports than that goes on in the /24 of the 16th unit after its own.
  positions = [for cable in local.numbered_cables : {
    host       = cable.slot % 128
    su         = cable.su + 16 * floor(cable.slot / 128)
    rail       = cable.rail
    plane      = cable.plane
    multiplane = var.multiplane
  }]

  links = [for index, cable in local.numbered_cables : merge(cable, {
    position = local.positions[index]
    address  = try(provider::connectx::rail_address(merge(local.positions[index], { range = var.address_range })), null)
  })]
  addressed_links = [for link in local.links : link if link.address != null]

  # Each cable's address: its own, or with hwplb its rail's.
  address_of = { for link in local.addressed_links : "${link.host}/${link.rail}/${link.plane}" => link.address }
  cable_addresses = [for cable in local.rail_cables : {
    switch  = cable.switch
    address = try(local.address_of["${cable.host}/${cable.rail}/${var.multiplane == "hwplb" ? 0 : cable.plane}"], null)
  }]

  # A leaf summarises a subnet only if it has every link in it: it would drop the traffic for any other.
  links_in_subnet = { for link in local.addressed_links : link.address.subnet => link.row... }
  links_on_leaf   = { for cable in local.cable_addresses : "${cable.switch} ${cable.address.subnet}" => cable.switch... if cable.address != null }
  aggregates = { for key, links in local.links_on_leaf : links[0] => split(" ", key)[1]...
    if length(links) == length(local.links_in_subnet[split(" ", key)[1]])
  }
}
