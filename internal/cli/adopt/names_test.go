package adopt

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/testing/testkit"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

func TestTakesStableNamesThatAreInPlace(t *testing.T) {
	fleet := startLab(t, `hosts: [{name: n1, model: ethernet-only}]`)
	connections := ssh.NewPool()
	t.Cleanup(connections.Close)
	host := connections.Host("n1", "", ssh.Options{ConfigFile: fleet.SSHConfigFile, DisableAgent: true})
	for rail := range 2 {
		want, err := network.Decode(fmt.Sprintf("device=0000:3b:00.%d name=eth_r%[1]d rdma_device=roce_r%[1]d addresses=10.9.%[1]d.1/24", rail))
		testkit.Must(t, err)
		_, err = network.Stage(t.Context(), host, want)
		testkit.Must(t, err)
	}
	testkit.Must(t, fleet.Host("n1").Reboot())
	report, files := adoptLab(t, fleet, nil)
	expect(t, report+files, "stable_names = true", `rail1 = "10.9.1.1/24"`, "!its rails' addresses")
}

func TestSaysThatAPoolWouldRenameAHostThatJoinsIt(t *testing.T) {
	fleet, dir := startLab(t, `hosts: [{name: "n[1-2]", model: ethernet-only}]`), t.TempDir()
	adoptInto(t, dir, fleet, nil, [2]string{"n1"})
	path := filepath.Join(dir, hostsFile)
	written, err := os.ReadFile(path)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(path, bytes.Replace(written, []byte("drain = var.drain\n"), []byte("drain = var.drain\nstable_names = true\n"), 1), 0o600))
	report, _ := adoptInto(t, dir, fleet, nil, [2]string{"n2"})
	expect(t, report, "stable_names")
}
