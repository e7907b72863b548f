package interfaces_test

import (
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/acctest"
)

const (
	spectrumX = "spectrum_x = { version = \"2.1\" }\n"
	// stagedProfile has the profile's stored settings, and loads them with the interface.
	stagedProfile = `
resource "connectx_adapter_config" "card" {
  host        = "node"
  pci_address = "3b:00.0"
  spectrum_x  = { version = "2.1" }
}
resource "connectx_activation" "node" {
  host            = "node"
  targets         = [connectx_adapter_config.card.target, connectx_roce_interface.i.target]
  allowed_methods = ["reboot"]
}
`
	profileAlone = `
resource "connectx_activation" "node" {
  host    = "node"
  targets = [connectx_roce_interface.i.target]
}
`
)

func TestASpectrumXProfileThroughItsLife(t *testing.T) {
	a := start(t, lab.HostSpec{Card: "cx8-c8240", Tool: "mlxconfig", ToolVersion: "4.33.0", SpectrumXDaemon: true})
	a.Run(
		step{Config: roce(addressed+spectrumX) + profileAlone, PlanError: "the card runs without USER_PROGRAMMABLE_CC"},
		step{Config: roce(addressed+spectrumX) + stagedProfile, After: func() { a.ExpectShell(node, "dcb pfc show dev enp59s0f0np0", "3:on") }},
		step{Import: theInterface, ImportID: "node/3b:00.0", ImportIgnores: []string{"pending_changes", "impact", "gid_index"}},
		step{
			Before: func() {
				a.ExpectShell(node, "mlxreg -d 3b:00.0 --reg_id 0x5017 --reg_len 8 --indexes 0x0.16:8=1 --set 0x4.2:8=33 --yes", "Sending")
			},
			Config: roce(addressed+spectrumX) + stagedProfile,
			Plan:   resources{theInterface: {"impact": "link_flap", "pending_changes|spectrum_x.inter_packet_gap": "33 -> 25"}},
		},
		step{Config: acctest.Nothing, After: func() { a.ExpectShell(node, "systemctl is-active connectx-congestion@0000:3b:00.0 || :", "inactive") }},
	)
}
