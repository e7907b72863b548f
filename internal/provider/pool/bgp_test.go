package pool_test

import "testing"

func TestAPoolCannotBridgeANeighborsPort(t *testing.T) {
	cabled(t, 1).Run(step{
		Config: config(1, onLeaf, bySlurm+`switch_port = { access_vlan = 10 }`) + `
resource "connectx_switch_bgp" "leaf" {
  switch    = "leaf"
  asn       = 65001
  loopback  = "10.255.0.11"
  neighbors = { swp1 = {} }
}`,
		PlanError: "swp1...a BGP neighbour",
	})
}
