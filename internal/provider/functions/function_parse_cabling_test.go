package functions_test

import (
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/acctest"
)

func TestASheetGivesRailAddresses(t *testing.T) {
	a := acctest.Start(t, lab.HostSpec{Name: "unused", Model: "dual-port"})
	a.Run(acctest.Step{
		Config:    `resource "terraform_data" "r" { input = provider::connectx::rail_address({ host = 1 }) }`,
		PlanError: "give both host and rail",
	}, acctest.Step{
		Config: `resource "terraform_data" "r" {
  input = [
    for cable in provider::connectx::parse_cabling("host;rail;switch;port\ngpu-01;eth_r1_p1;leaf-01;swp1s0\nleaf-01;swp33;spine-01;swp1") :
    merge(cable, cable.host == null ? {} : provider::connectx::rail_address({ host = 2, rail = cable.rail, plane = cable.plane, multiplane = "swplb", pod = null }))
  ]
}`,
		State: acctest.Resources{"terraform_data.r": {
			"output|0|host": "172.20.64.4/31", "output|0|gateway": "172.20.64.5", "output|0|port": "swp1s0", "output|0|fabric_route": "172.20.0.0/14",
			"output|1|row": 3, "output|1|peer_switch": "spine-01", "output|1|peer_port": "swp1",
		}},
	})
}
