package lab_test

import (
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/inventory"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/labtest"
	"terraform.local/fabric/connectx/internal/pci"
	"terraform.local/fabric/connectx/internal/remote"
	"terraform.local/fabric/connectx/internal/testkit"
)

const (
	rail = "0000:5e:00.0"
	card = "0000:3b:00.0"
)

func startFleet(t *testing.T, hosts ...lab.HostSpec) *lab.Fleet {
	t.Helper()
	return labtest.Start(t, lab.Spec{Hosts: hosts})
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
	testkit.Must(t, err)
	return result
}

func discover(t *testing.T, client remote.Runner, address string) (*inventory.Host, *inventory.Function) {
	t.Helper()
	seen, err := inventory.Read(t.Context(), client)
	testkit.Must(t, err)
	function, err := seen.Function(pci.MustParse(address))
	testkit.Must(t, err)
	return seen, function
}
