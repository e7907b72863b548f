package firmware

import (
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testkit"
)

func TestAFunctionWhoseQueryDiesIsNotTakenToHaveNothingStaged(t *testing.T) {
	b := newBench(t, lab.HostSpec{})
	second := b.card.Chip.Functions[1].Address
	testkit.Must(t, b.host.Chip(second.String()).Stage(1, "BOOT_VLAN", "7"))
	b.strike(lab.CommandFault{Args: `3b:00\.1`, Times: 1, Truncate: 90, Action: lab.Fail})
	for _, want := range []map[string]string{{UnreadKey: unreadText}, {"BOOT_VLAN": "1 -> 7"}} {
		survey, err := b.card.Survey(t.Context(), b.client)
		testkit.Must(t, err)
		equal(t, "what is staged", survey.Staged()[second], want)
	}
}
