package pool

import (
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestThePlanSaysThatTheEndsDisagreeOnQoS(t *testing.T) {
	t.Parallel()
	r, spec, qos := cabled(t), twoRails(), network.DefaultQoS(network.Lossless)
	spec.Nodes["n1"], spec.RoCE = routed(1), &network.Interface{}
	spec.RoCE.QoS = &qos
	testkit.Contains(t, summaries(r.plan(spec)), "n1 has a qos that its switch does not match")

	warnsWithPlanned := func(mode string) bool {
		run := r.newRun()
		leaf := run.Fleet.Switch("leaf")
		_, err := leaf.Config(t.Context())
		testkit.Must(t, err)
		leaf.Announce(fabric.WholeSwitch, fabric.Settings{fabric.RoCE: mode})
		f, err := run.Plan(t.Context(), spec)
		testkit.Must(t, err)
		return strings.Contains(summaries(f), "has a qos")
	}
	testkit.Equal(t, "a warning if the plan makes the switch lossless", warnsWithPlanned("lossless"), false)
	testkit.Equal(t, "a warning if the plan makes the switch lossy", warnsWithPlanned("lossy"), true)
}

func TestQoSMismatch(t *testing.T) {
	t.Parallel()
	lossless, lossy := network.DefaultQoS(network.Lossless), network.DefaultQoS(network.Lossy)
	testkit.Equal(t, "ends that agree", qosMismatch(lossless, "lossless"), "")
	testkit.Equal(t, "a variant of lossless", qosMismatch(lossless, "lossless-single-ipool"), "")
	testkit.Contains(t, qosMismatch(lossy, "lossless-single-ipool"), "RoCE is lossless-single-ipool")
	testkit.Contains(t, qosMismatch(lossless, "lossy"), "RoCE is lossy")
	lossy.Priority = 4
	testkit.Contains(t, qosMismatch(lossy, "lossy"), "priority 4")
	testkit.Equal(t, "a mode with its own DSCP map", qosMismatch(lossy, "lossy-multi-tc"), "")
}

func TestADescriptionIsQuotedOnlyWhereItMustBe(t *testing.T) {
	t.Parallel()
	r, spec := cabled(t), twoRails()
	spec.Nodes["n1"], spec.SwitchPort = routed(1), fabric.Settings{fabric.Description: "a -> b"}
	r.apply(spec)
	spec.SwitchPort = fabric.Settings{fabric.Description: "gpu"}
	testkit.Equal(t, "the change", r.plan(spec).Fold(spec).Pending["n1 rail0 switch"], `description: "a -> b" -> gpu`)
}

func TestAConversionListsNoBootFileThatIsNotThere(t *testing.T) {
	t.Parallel()
	r, _ := oneHost(t, lab.HostSpec{})
	spec := twoRails()
	spec.IPoIB, spec.Nodes["n1"] = &network.Interface{Persistence: network.NoPersistence}, Node{IPoIBAddresses: prefixes("rail0", "10.2.0.1/16")}
	r.apply(spec)
	spec.LinkType = inventory.Ethernet
	testkit.Equal(t, "the change", r.plan(spec).Fold(spec).Pending["n1 rail0"], "LINK_TYPE_P1: IB(1) -> ETH(2); ipoib interface: present -> absent")
}
