package review

import (
	"fmt"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestUnreadSettingsShareALine(t *testing.T) {
	changes := []string{"LINK_TYPE_P1: IB(1) -> ETH(2); roce trust: unknown -> dscp"}
	for i := range 8 {
		changes = append(changes, fmt.Sprintf("roce ecn_np.%d: unknown -> 1; roce spectrum_x.slot0.%[1]d: unknown -> 655%[1]d", i))
	}
	terminal, markdown, jsonText := render(t, reviewOf(t, change("node_pool", "create", `"nodes":{"srv1":{}},"rails":{"rail0":"0000:03:00.0"},`+
		`"impact":"reboot","impacts":{"reboot":"srv1"},"pending_changes":{"srv1 rail0":"`+strings.Join(changes, "; ")+`"}`)))
	for _, text := range []string{terminal, markdown} {
		testkit.Contains(t, text, "IB(1) -> ETH(2)", "roce 17 settings, now unknown: trust=dscp, ecn_np.* (8, all 1), spectrum_x.* (8 values)")
		wantNone(t, text, "unknown ->")
	}
	testkit.Contains(t, jsonText, `roce spectrum_x.slot0.7: unknown -\u003e 6557`)
}
