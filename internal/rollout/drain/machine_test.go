package drain

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	labkube "terraform.local/fabric/connectx/internal/lab/services/kubernetes"
	labslurm "terraform.local/fabric/connectx/internal/lab/services/slurm"
	"terraform.local/fabric/connectx/internal/testing/testkit"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

func TestCheckRefusesAnotherMachinesNode(t *testing.T) {
	s := newSite(t, lab.Spec{Slurm: &labslurm.Options{}, Kubernetes: &labkube.Options{}})
	for _, spec := range []func(node string) Spec{
		func(node string) Spec { return Spec{Slurm: &Slurm{Node: node}, RunOn: "login"} },
		func(node string) Spec { return Spec{Kubernetes: &Kubernetes{Node: node}, RunOn: "login"} },
	} {
		testkit.Must(t, New(spec("gpu-01"), gpu01, s.runOn).Check(t.Context()))
		err := New(spec("gpu-02"), gpu01, s.runOn).Check(t.Context())
		testkit.FailsWith(t, err, "node gpu-02", `host name "gpu-01"`)
		testkit.Equal(t, "ErrOtherMachine", errors.Is(err, ErrOtherMachine), true)
	}
}

func TestEitherBootIDOrUUIDVouchesForAKubernetesNode(t *testing.T) {
	s := newSite(t, lab.Spec{Kubernetes: &labkube.Options{}})
	host, scheduler := s.Host("gpu-01"), New(Spec{Kubernetes: &Kubernetes{}}, gpu01, s.runOn)
	uuid := strings.TrimSpace(host.Run("cat /sys/class/dmi/id/product_uuid").Stdout)

	s.Kubernetes().ReportMachine("gpu-01", "an earlier boot", strings.ToUpper(uuid))
	testkit.Must(t, scheduler.Check(t.Context()))
	s.Kubernetes().ReportMachine("gpu-01", host.BootID(), "")
	testkit.Must(t, scheduler.Check(t.Context()))
}

func TestSlurmNodeUnderAnotherName(t *testing.T) {
	t.Parallel()
	const booted = 1700000000
	for name, test := range map[string]struct {
		node                      slurmNode
		hostname, resolved, nodes string
		own                       bool
	}{
		"NodeHostName":                    {node: slurmNode{hostname: "Box7.cluster"}, hostname: "box7.example", own: true},
		"NodeAddr":                        {node: slurmNode{address: "10.0.0.7"}, hostname: "box7", own: true},
		"NodeAddr as a name":              {node: slurmNode{address: "n7-ib"}, hostname: "box7", resolved: "10.0.0.7 STREAM n7-ib", own: true},
		"another address":                 {node: slurmNode{address: "10.0.0.70"}, hostname: "box7"},
		"loopback":                        {node: slurmNode{address: "127.0.0.1"}, hostname: "box7"},
		"boot time":                       {node: slurmNode{booted: booted + 1}, hostname: "box7", nodes: "n7|idle|none\n", own: true},
		"boot time, but another's name":   {node: slurmNode{booted: booted + 1}, hostname: "n8", nodes: "n7|idle|none\nn8|idle|none\n"},
		"a boot time that is not its own": {node: slurmNode{booted: booted + 60}, hostname: "box7"},
	} {
		host := runnerFunc(func(_ context.Context, script ssh.Script) (result ssh.Result, _ error) {
			if strings.Contains(script.Body, "sinfo") {
				return ssh.Result{Stdout: test.nodes}, nil
			}
			for name, output := range map[string]string{
				"product_uuid": "", "product_serial": "", "board_serial": "", "uid": "0",
				"hostname": test.hostname, "resolved": test.resolved, "stat": fmt.Sprint("btime ", booted),
				"addresses": `[{"addr_info":[{"local":"127.0.0.1"}]},{"addr_info":[{"local":"10.0.0.7"}]}]`,
			} {
				result.Stdout += fmt.Sprintf("%[1]s|:%[2]s\n%[1]s|:exit 0\n", name, output)
			}
			return result, nil
		})
		test.node.name = "n7"
		spec := Spec{Slurm: &Slurm{}, Timeout: DefaultTimeout}
		err := newSlurm(common{spec: spec, node: gpu01, runOn: always(host), executor: overSSH{"login", always(host)}}).checkMachine(t.Context(), test.node)
		if (err == nil) != test.own || err != nil && !errors.Is(err, ErrOtherMachine) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
