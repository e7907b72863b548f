package lab_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terraform.local/fabric/connectx/internal/inventory"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/pci"
	"terraform.local/fabric/connectx/internal/remote"
)

const (
	rail = "0000:5e:00.0"
	card = "0000:3b:00.0"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q does not contain %q", got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func startFleet(t *testing.T, hosts ...lab.HostSpec) *lab.Fleet {
	t.Helper()
	fleet, err := lab.Start(lab.Spec{Hosts: hosts}, t.TempDir())
	must(t, err)
	t.Cleanup(fleet.Close)
	return fleet
}

func connect(t *testing.T, fleet *lab.Fleet, name string, options remote.Options) *remote.Host {
	t.Helper()
	pool := remote.NewPool()
	t.Cleanup(pool.Close)
	options.ConfigFile, options.DisableAgent = fleet.SSHConfigFile, true
	return pool.Host(name, "", options)
}

// startHost gives one host, and the provider's own SSH client for it.
func startHost(t *testing.T, spec lab.HostSpec) (*lab.Host, *remote.Host) {
	t.Helper()
	t.Parallel()
	spec.Name = "node"
	fleet := startFleet(t, spec)
	return fleet.Host(spec.Name), connect(t, fleet, spec.Name, remote.Options{})
}

func console(t *testing.T, host *lab.Host, script string) string {
	t.Helper()
	result := host.Run(script)
	if result.ExitCode != 0 {
		t.Fatalf("%s: %+v", script, result)
	}
	return strings.TrimSpace(result.Stdout)
}

func overSSH(t *testing.T, client remote.Runner, script string) remote.Result {
	t.Helper()
	result, err := client.Run(t.Context(), remote.Script{Name: "test", Body: script})
	must(t, err)
	return result
}

func discover(t *testing.T, client remote.Runner, address string) (*inventory.Host, *inventory.Function) {
	t.Helper()
	seen, err := inventory.Read(t.Context(), client)
	must(t, err)
	function, err := seen.Function(pci.MustParse(address))
	must(t, err)
	return seen, function
}
