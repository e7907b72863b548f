package frr

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
)

const daemonDir = "/usr/lib/frr/"

// Unavailable says why this machine cannot run a Network, or is nil.
func Unavailable() error {
	for _, program := range []string{daemonDir + "bgpd", "vtysh", "ip", "ping", "nsenter", "unshare"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is missing; on Debian, install frr iproute2 iputils-ping util-linux", program)
		}
	}
	if os.Geteuid() != 0 {
		return errors.New("making namespaces takes root")
	}
	if output, err := exec.Command("unshare", "--mount", "--net", "--pid", "--fork", "true").CombinedOutput(); err != nil {
		return fmt.Errorf("making namespaces takes CAP_SYS_ADMIN: %s", output)
	}
	return nil
}

// The first process covers each directory that ip and FRR use, and then waits for the end of its input.
const firstProcess = `
for dir in /run /etc/frr /var/tmp /var/log; do mount -t tmpfs none "$dir"; done
echo ready
exec cat`

// sandbox is a mount, network and PID namespace. When its first process ends, as it does even if the test is killed,
// the kernel ends every other, and removes the namespaces that were made inside.
type sandbox struct{ pid int }

func newSandbox(t testing.TB) sandbox {
	t.Helper()
	command := exec.Command("unshare", "--mount", "--propagation=private", "--net", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec", firstProcess)
	command.Stderr = os.Stderr
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	testkit.Must(t, errors.Join(inputErr, outputErr))
	testkit.Must(t, command.Start())
	t.Cleanup(func() { testkit.Must(t, errors.Join(input.Close(), command.Wait())) })
	if said, err := bufio.NewReader(output).ReadString('\n'); said != "ready\n" {
		t.Fatalf("the namespaces were not made: %q, %v", said, err)
	}
	return sandbox{command.Process.Pid}
}

// run runs a script in the sandbox, with its arguments and input.
func (s sandbox) run(input, script string, args ...string) (string, error) {
	namespaces := fmt.Sprintf("/proc/%d/ns/", s.pid)
	command := exec.Command("nsenter", append([]string{
		"--mount=" + namespaces + "mnt", "--net=" + namespaces + "net", "--pid=" + namespaces + "pid_for_children", "sh", "-ec", script, "sh",
	}, args...)...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %q: %w\n%s\n%s", script, args, err, output, input)
	}
	return string(output), err
}
