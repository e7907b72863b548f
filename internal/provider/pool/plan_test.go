package pool_test

import (
	"fmt"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/acctest"
)

func TestAPoolSharesNoAddressWithAPortResource(t *testing.T) {
	a := cabled(t, 2)
	const entry = `roce_addresses = { rail0 = "10.1.0.1/24" }, roce_gateways = { rail0 = "10.1.0.254" }`
	onHost := `host = "n2"` + "\n" + `pci_address = "` + rail0 + `"`
	onLeaf := `switch = "leaf"` + "\n" + `port = "swp2"`
	resource := func(kind, place, address, more string) string {
		return fmt.Sprintf("resource %q \"x\" {\n%s\naddresses = [%q]\n%s\n}\n", kind, place, address, more)
	}
	var steps []step
	for _, other := range [][2]string{{"connectx_roce_interface", onHost}, {"connectx_ipoib_interface", onHost}, {"connectx_switch_port", onLeaf}} {
		kind, place := other[0], other[1]
		steps = append(steps, step{
			Config:    config(1, entry, "") + resource(kind, place, "10.1.0.1/16", "depends_on = ["+address+"]"),
			PlanError: "addresses has 10.1.0.1, which n1 rail0 of pool pod has in roce_addresses",
		}, step{
			Config:    config(1, entry, "depends_on = ["+kind+".x]") + resource(kind, place, "10.1.0.1/16", ""),
			PlanError: "n1 rail0: roce_addresses has 10.1.0.1, which the resource with id",
		})
	}
	// A switch port may be the pool's gateway, and resources that are no pools may share an address.
	a.Run(append(steps, step{Config: config(1, entry, bySlurm) +
		resource("connectx_switch_port", onLeaf, "10.1.0.254/24", "") +
		resource("connectx_roce_interface", onHost, "10.1.0.254/24", `apply_mode = "on_activation"`),
	})...)
}

func TestACreateNamesTheNodeThatDiedSinceItsPlan(t *testing.T) {
	a := acctest.StartLab(t, cluster(2, lab.HostSpec{}))
	fails := func(change func(), warning string) step {
		return step{
			Config: config(2, "", toEthernet+bySlurm), BeforeApply: change, ApplyError: "inconsistent final plan",
			After: func() {
				a.ExpectWarnings(warning)
				expectUndisturbed(t, a, "n1", "n2")
			},
		}
	}
	a.Run(
		fails(a.Host("n2").Stop, "n2 has dropped out since the last plan"),
		fails(func() { a.Must(a.Host("n2").Resume()) }, "n2 has come back since the last plan"),
	)
}
