package pool

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflogtest"

	"terraform.local/fabric/connectx/internal/rollout/verify"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestAMistypedSwitchPortIsNamedByThePlanAndByVerify(t *testing.T) {
	t.Parallel()
	r, spec := cabled(t), twoRails()
	spec.Rails, spec.Nodes["n1"] = spec.Rails[:1], routed(1)
	r.apply(spec)

	var log bytes.Buffer
	_, err := r.newRun().Plan(tflogtest.RootLogger(t.Context(), &log), spec)
	testkit.Must(t, err)
	testkit.Equal(t, "a plan with no change reads LLDP", slices.Contains(scriptsIn(t, &log, "n1"), "read the LLDP neighbours"), false)

	warning := func(f Forecast) string {
		if i := slices.IndexFunc(f.Warnings, func(w Warning) bool { return w.Summary == "is not cabled as switch_ports says" }); i >= 0 {
			return f.Warnings[i].Detail
		}
		return ""
	}
	const mistyped = `rail0: switch_ports says leaf/swp11, but LLDP shows "leaf" port "swp1".`
	spec.Nodes["n1"], spec.Verify = routed(11), &verify.Spec{LinkUp: true, Timeout: time.Millisecond}
	testkit.Contains(t, warning(r.plan(spec)), mistyped)

	p := r.newRun()
	planned, err := p.Plan(t.Context(), spec)
	testkit.Must(t, err)
	outcome, err := p.Apply(t.Context(), planned)
	testkit.Must(t, err)
	testkit.FailsWith(t, outcome.Failed["n1"], "move the cable, or correct switch_ports")
	r.save(p)
	testkit.Contains(t, warning(r.plan(spec)), mistyped)

	spec.Nodes["n1"] = routed(1)
	testkit.Equal(t, "the warning once the entry is corrected", warning(r.plan(spec)), "")
}
