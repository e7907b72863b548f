package pool

import (
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func withDSCP(value string) Spec {
	spec := twoRails("n1")
	spec.Rails, spec.Parameters = spec.Rails[:1], map[string]string{"CNP_802P_PRIO": "5"}
	if value != "" {
		spec.Parameters["CNP_DSCP"] = value
	}
	return spec
}

// applyUnsaved is an apply that is killed just before Terraform saves the state.
func (r *rig) applyUnsaved(spec Spec) {
	r.t.Helper()
	memory, applied := r.memory, r.applied
	r.apply(spec)
	r.memory, r.applied = memory, applied
}

func setDSCPByHand(t *testing.T, host *lab.Host, value string) {
	t.Helper()
	testkit.Equal(t, "the exit code", host.Run("mstconfig -y -d "+first+" set CNP_DSCP_P1="+value).ExitCode, 0)
}

func TestAKilledUpdateKeepsTheOriginal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rerun string
		lose  func(*rig)
	}{
		"the same value, from another runner":   {"40", func(r *rig) { r.config.BackupDir = r.t.TempDir() }},
		"another value, on a host that forgets": {"50", func(r *rig) { r.Host("n1").Run("rm -rf /var/lib/connectx/originals") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, host := oneHost(t, lab.HostSpec{LinkType: "ethernet", Settings: map[string]string{"CNP_DSCP_P1": "20"}})
			r.apply(withDSCP(""))
			setDSCPByHand(t, host, "30")
			r.applyUnsaved(withDSCP("40"))
			c.lose(r)
			r.apply(withDSCP(c.rerun))
			r.apply(withDSCP(""))
			expectValue(t, host, "CNP_DSCP_P1", 30, 30)
		})
	}
}

func TestAParameterThatReturnsHasANewOriginal(t *testing.T) {
	t.Parallel()
	r, host := oneHost(t, lab.HostSpec{LinkType: "ethernet", Settings: map[string]string{"CNP_DSCP_P1": "20"}})
	r.apply(withDSCP("40"))
	r.apply(withDSCP(""))
	setDSCPByHand(t, host, "30")
	r.apply(withDSCP("40"))
	r.apply(withDSCP(""))
	expectValue(t, host, "CNP_DSCP_P1", 30, 30)
}
