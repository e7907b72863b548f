terraform {
  required_providers {
    connectx = { source = "terraform.local/fabric/connectx" }
  }
}

variable "lab" {
  description = "The directory of: connectx lab lab.yaml --dir lab. Set it to \"\" for real machines."
  default     = "lab"
}

locals {
  lab  = var.lab == "" ? null : jsondecode(file("${var.lab}/lab_endpoints.json"))
  bmcs = { for n in range(1, 5) : "gpu-0${n}" => { bmc = { endpoint = "bmc-0${n}.example" } } }
}

# Real switches and BMCs take CONNECTX_SWITCH_USERNAME and CONNECTX_BMC_USERNAME, each with _PASSWORD and _CA_FILE.
provider "connectx" {
  ssh         = var.lab == "" ? null : { config_file = "${var.lab}/ssh_config", agent = false }
  backup_dir  = var.lab == "" ? null : "${var.lab}/backups"
  switch_auth = var.lab == "" ? null : local.lab.switch_auth
  switches    = var.lab == "" ? null : local.lab.switches
  bmc_auth    = var.lab == "" ? null : local.lab.bmc_auth
  hosts       = var.lab == "" ? local.bmcs : local.lab.hosts
}
