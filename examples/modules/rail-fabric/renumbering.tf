# A derived number depends on the other switches of the sheet. The state remembers it, so that no edit changes it by accident.

locals {
  # given has the inputs that change a number on purpose.
  numbers = merge(
    { for name, switch in local.switches : "${name} asn" => {
      switch = name, key = "asn", value = tostring(switch.asn)
      given  = try(var.switches[name].asn, tostring(switch.role == "leaf" ? var.first_leaf_asn : var.spine_asn))
    } },
    { for name, switch in local.switches : "${name} loopback" => {
      switch = name, key = "loopback", value = switch.loopback
      given  = try(var.switches[name].loopback, var.loopback_range)
    } if switch.loopback != null },
    { for key, cables in { for cable in local.numbered_cables : "${cable.switch} su of rail ${cable.rail}, plane ${cable.plane}" => cable... } : key => {
      switch = cables[0].switch, key = "su", value = tostring(cables[0].su)
      given  = try(var.switches[cables[0].switch].su, "")
    } },
  )
}

resource "terraform_data" "number" {
  for_each         = local.numbers
  input            = each.value.value
  triggers_replace = each.value.given
  depends_on       = [terraform_data.checks]

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = self.input == each.value.value
      error_message = "This sheet would change the ${each.value.key} of ${each.value.switch} from ${self.input} to ${each.value.value}, which interrupts its traffic. Choose one in the module's input: switches = { ${each.value.switch} = { ${each.value.key} = \"${self.input}\" } } keeps it."
    }
  }
}
