variable "cabling" {
  description = "The text of the cabling sheet, as parse_cabling reads it: file(\"cabling.csv\")."
  type        = string
  nullable    = false
}

variable "address_range" {
  description = "The IPv4 range of the rails, such as 172.16.0.0/12. NVIDIA's scheme is laid out from its start."
  type        = string
  nullable    = false

  validation {
    condition     = can(cidrnetmask(var.address_range)) && try(cidrsubnet(var.address_range, 0, 0) == var.address_range, false)
    error_message = "address_range must be an IPv4 range, written from its first address, such as 172.16.0.0/12."
  }
}

variable "multiplane" {
  description = "none, swplb or hwplb, as in the pool's spectrum_x."
  type        = string
  default     = "none"
  nullable    = false

  validation {
    condition     = contains(["none", "swplb", "hwplb"], var.multiplane)
    error_message = "multiplane must be none, swplb or hwplb. For a uniplane pool use swplb, since NVIDIA's scheme has no other way to give both ports an address."
  }
}

variable "planes" {
  description = "How many planes there are. The default is 1 without multiplane, and 2 with it."
  type        = number
  default     = null

  validation {
    condition     = contains([1, 2, 4], coalesce(var.planes, 1))
    error_message = "planes must be 1, 2 or 4."
  }
}

variable "host_breakout" {
  description = "How a split cage with a host in it is split: 2x, 4x or 8x. The default is 4x with four planes, and otherwise 2x."
  type        = string
  default     = null

  validation {
    condition     = contains(["2x", "4x", "8x"], coalesce(var.host_breakout, "2x"))
    error_message = "host_breakout must be 2x, 4x or 8x. For a whole cage, write swp1 in the sheet in place of swp1s0."
  }
}

variable "uplink_breakout" {
  description = "How every other split cage is split: 2x, 4x or 8x."
  type        = string
  default     = "2x"
  nullable    = false

  validation {
    condition     = contains(["2x", "4x", "8x"], var.uplink_breakout)
    error_message = "uplink_breakout must be 2x, 4x or 8x. For a whole cage, write swp1 in the sheet in place of swp1s0."
  }
}

variable "uplink_speed" {
  description = "The speed of the links between switches, such as 400G. By default they negotiate it."
  type        = string
  default     = null
}

variable "uplink_fec" {
  description = "The FEC of the links between switches, such as rs. By default they negotiate it."
  type        = string
  default     = null
}

variable "mtu" {
  description = "The MTU of the switches' ports."
  type        = number
  default     = 9216
  nullable    = false
}

variable "adaptive_routing" {
  description = "Adaptive routing on every switch and port. It needs Spectrum-4."
  type        = bool
  default     = true
  nullable    = false
}

variable "pfc_watchdog" {
  description = "The PFC watchdog on every port of the sheet."
  type        = bool
  default     = true
  nullable    = false
}

variable "lossless_buffer_percent" {
  description = "RoCE's share of each switch's buffer. Other traffic gets the rest."
  type        = number
  default     = 90
  nullable    = false

  validation {
    condition     = contains(range(1, 100), var.lossless_buffer_percent)
    error_message = "lossless_buffer_percent must be a whole number from 1 to 99."
  }
}

variable "bfd" {
  description = "BFD on every BGP session, as in connectx_switch_bgp. null turns it off."
  type        = map(number) # An object type would drop a misspelt key without a word.
  default     = {}

  validation {
    condition     = length(setsubtract(try(keys(var.bfd), []), ["interval_ms", "multiplier"])) == 0
    error_message = "bfd takes only interval_ms and multiplier."
  }
}

variable "spine_asn" {
  description = "The ASN that the spines share."
  type        = number
  default     = 4200000000
  nullable    = false
}

variable "first_leaf_asn" {
  description = "The ASN of the first leaf. Each further leaf has the next."
  type        = number
  default     = 4200000001
  nullable    = false
}

variable "loopback_range" {
  description = "The leaves' loopbacks count from the start of this range, and the spines' from its middle."
  type        = string
  default     = "10.255.0.0/23"
  nullable    = false

  validation {
    condition     = can(cidrnetmask(cidrsubnet(var.loopback_range, 1, 0)))
    error_message = "loopback_range must be an IPv4 range, such as 10.255.0.0/23."
  }
}

variable "switches" {
  description = "By switch, numbers to use in place of the derived ones: { leaf-01 = { asn = 65101, loopback = \"10.0.0.1\", su = 3 } }."
  type        = map(map(string))
  default     = {}
  nullable    = false

  validation {
    condition = alltrue(flatten([for numbers in values(var.switches) : [
      for key, value in numbers : key == "loopback" ? can(cidrnetmask("${value}/32")) : contains(["asn", "su"], key) && can(parseint(value, 10))
    ]]))
    error_message = "An entry of switches takes asn and su, which are whole numbers, and loopback, an IPv4 address without a prefix length."
  }
}

variable "spelt_right" {
  description = "Hosts and switches of the sheet that the module takes for typing mistakes, but that are right."
  type        = set(string)
  default     = []
  nullable    = false
}

variable "allow_switchd_restart" {
  description = "As in connectx_switch_port. Up to Cumulus Linux 5.12, adaptive routing needs it."
  type        = bool
  default     = null
}

variable "allow_file_overwrite" {
  description = "As in connectx_switch_port. A switch's first NVUE apply needs it."
  type        = bool
  default     = null
}

variable "on_destroy" {
  description = "What becomes of a switch or a cable that leaves the sheet, and of all in a destroy: reset, the default, or keep."
  type        = string
  default     = null
}
