//go:build e2e

package main

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

const handBuiltLab = `
hosts:
  - {name: "n[1-4]", model: dual-port, settings: {SRIOV_EN: 1, NUM_OF_VFS: 3}}
  - {name: eth, model: ethernet-only}
  - {name: sd, model: socket-direct}
  - {name: cx8, model: connectx-8, bmc: {}}
switches:
  - {name: leaf}
  - {name: ib, model: QM8700}
cables:
  - {from: {host: eth, rails: [0]}, to: {switch: leaf, cage: 4}}
`

const handBuiltLeaf = `{"qos":{"roce":{"enable":"on","mode":"lossless"},"pfc-watchdog":{"robustness":5},
	"traffic-pool":{"roce-lossless":{"memory-percent":90},"default-lossy":{"memory-percent":10}}},"bridge":{"domain":{"br_default":{"vlan":{"10,20-22":{}}}}},"interface":{
	"swp1":{"description":"${file(\"x\")} %{if} $${y}","link":{"mtu":9000,"auto-negotiate":"off","speed":"400G"},"ip":{"address":{"10.0.0.1/31":{}}}},
	"swp2":{"qos":{"pfc-watchdog":{"state":"enable"}},"bridge":{"domain":{"br_default":{"vlan":{"10,20-22":{}},"untagged":10}}}},
	"swp4":{"link":{"breakout":{"2x":{}}}},"swp4s0":{"link":{"mtu":9000},"ip":{"address":{"10.8.0.1/31":{}}}},
	"swp3":{"link":{"breakout":{"2x":{}}}},
	"swp3s0":{"bridge":{"domain":{"br_default":{"access":10}}}},"swp3s1":{"bridge":{"domain":{"br_default":{"access":10}}}}}}`

func buildByHand(t *testing.T, fleet *lab.Fleet) {
	t.Helper()
	if err := cmp.Or(fleet.Switch("leaf").NVUE().OtherApplies(handBuiltLeaf), fleet.Switch("ib").MLNXOS().Run("interface ib 1/1 op-vls 4", "interface ib 1/2 shutdown")); err != nil {
		t.Fatal(err)
	}
	const firstPort = `name=$(ls /sys/bus/pci/devices/0000:3b:00.0/net); ip link set $name up && `
	for host, script := range map[string]string{
		"n1": firstPort + `ip addr add 10.9.0.1/24 dev $name`,
		"eth": firstPort + `ip link set "$(ls /sys/bus/pci/devices/0000:3b:00.1/net)" up && ip addr add 10.8.0.0/31 dev $name &&
ip route add 10.8.0.0/31 dev $name table 100 && ip route add default via 10.8.0.1 dev $name table 100 && ip rule add from 10.8.0.0 table 100 priority 30000 &&
(cd /proc/sys/net/ipv4/conf/$name; echo 1 >arp_ignore; echo 2 >arp_announce; echo 2 >rp_filter)`,
	} {
		if result := fleet.Host(host).Run(script); result.ExitCode != 0 {
			t.Fatalf("%+v", result)
		}
		fleet.Host(host).ResetStats()
	}
}

func expectNoDeviceChanged(t *testing.T, fleet *lab.Fleet) {
	t.Helper()
	for _, host := range fleet.Hosts() {
		if s := host.Stats(); s.FirmwareWrites+s.FileWrites-s.RecordWrites+s.Reboots+s.Resets+s.Shutdowns+len(s.LinkFlaps) > 0 {
			t.Errorf("%s was changed: %+v", host.Name(), s)
		}
	}
	for _, device := range fleet.Switches() {
		if writes := device.Front().Stats().Writes; writes > 0 {
			t.Errorf("%s had %d writes", device.Name(), writes)
		}
	}
}

func expectOnlyImports(t *testing.T, planJSON []byte, types int) {
	t.Helper()
	var plan struct {
		Changes []struct {
			Address, Type string
			Change        struct {
				Actions   []string
				Importing *struct{}
				After     struct {
					Impact  string
					Pending map[string]string `json:"pending_changes"`
				}
			}
		} `json:"resource_changes"`
	}
	if err := json.Unmarshal(planJSON, &plan); err != nil {
		t.Fatal(err)
	}
	kinds := map[string]bool{}
	for _, r := range plan.Changes {
		kinds[r.Type] = true
		// A pool's import reads nothing, so its first update records its arguments and its ownership.
		stateOnly := r.Type == "connectx_node_pool"
		quiet := slices.Equal(r.Change.Actions, []string{"no-op"}) || stateOnly && slices.Equal(r.Change.Actions, []string{"update"})
		for _, change := range r.Change.After.Pending {
			quiet = quiet && (!stateOnly || strings.HasPrefix(change, "owner: ") && !strings.Contains(change, "; "))
		}
		if !quiet || r.Change.Importing == nil || r.Change.After.Impact != "none" {
			t.Errorf("%s: %+v", r.Address, r.Change)
		}
	}
	if len(kinds) != types {
		t.Errorf("the plan has only %v", kinds)
	}
}

func builtBinaries(t *testing.T) string {
	t.Helper()
	bin := os.Getenv("CONNECTX_E2E_BIN")
	if bin == "" {
		t.Skip("run make test-e2e")
	}
	return bin
}

func runCLI(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	command := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("TF_ACC_TERRAFORM_PATH"), "terraform"), args...)
	command.Dir, command.Env = dir, append(os.Environ(), "CHECKPOINT_DISABLE=1", "CONNECTX_BMC_OFF_TIME=10ms", "CONNECTX_MAX_UNAVAILABLE=5")
	var problems strings.Builder
	command.Stderr = &problems
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, output, &problems)
	}
	return output
}

func TestAdoptImportConvert(t *testing.T) {
	bin := builtBinaries(t)
	fleet, labDir := startLabToAdopt(t, handBuiltLab)
	buildByHand(t, fleet)
	dir := t.TempDir()
	cli := func(args ...string) []byte { return runCLI(t, dir, args...) }
	adopt := func(args ...string) {
		t.Helper()
		output, err := execute(t.Context(), append([]string{"adopt", "--lab", labDir, "--dir", dir}, args...)...)
		if err != nil || strings.Contains(output, "Left out") {
			t.Fatalf("%v:\n%s", err, output)
		}
		cli("fmt", "-check", "-diff")
	}
	expectEthernet := func(want ...string) {
		t.Helper()
		var got []string
		for _, host := range fleet.Hosts() {
			if layers := host.Run("cat /sys/class/infiniband/*/ports/1/link_layer").Stdout; layers != "" && !strings.Contains(layers, "InfiniBand") {
				got = append(got, host.Name())
			} else if reboots := host.Stats().Reboots; reboots > 0 {
				t.Errorf("%s is not converted, and had %d reboots", host.Name(), reboots)
			}
		}
		testkit.Equal(t, "hosts on Ethernet", slices.Sorted(slices.Values(got)), want)
	}

	adopt("n[1-3],eth,cx8", "--switch", "leaf", "--switch", "ib")
	hostsFile := filepath.Join(dir, "hosts.tf")
	written, err := os.ReadFile(hostsFile)
	testkit.Must(t, err)
	testkit.Contains(t, string(written), `rail0 = "10.9.0.1/24"`, `rail0 = "10.8.0.1"`, `rail0 = "leaf/swp4s0"`)
	cli("init", "-no-color", "-plugin-dir", filepath.Join(bin, "plugins"))
	cli("plan", "-no-color", "-out", "import.plan")
	expectOnlyImports(t, cli("show", "-json", "import.plan"), 4)
	cli("apply", "-no-color", "import.plan")
	expectNoDeviceChanged(t, fleet)

	edited := regexp.MustCompile(`("n[23]") = \{\}`).ReplaceAll(written, []byte(`$1 = { link_type = "ethernet" }`))
	testkit.Must(t, os.WriteFile(hostsFile, edited, 0o600))
	adopt("n[1-4],sd")
	cli("apply", "-no-color", "-auto-approve")
	expectEthernet("eth", "n2", "n3")

	testkit.Must(t, os.WriteFile(filepath.Join(dir, "terraform.tfvars"), []byte(`link_type = "ethernet"`), 0o600))
	cli("apply", "-no-color", "-auto-approve")
	cli("plan", "-no-color", "-detailed-exitcode")
	expectEthernet("cx8", "eth", "n1", "n2", "n3", "n4", "sd")
	testkit.Equal(t, "reboots of eth and n2", []int{fleet.Host("eth").Stats().Reboots, fleet.Host("n2").Stats().Reboots}, []int{0, 1})

	// Its card is split now, which a fresh configuration must leave alone too.
	// With the first directory's owner marks, the second would plan a takeover.
	fleet.Host("cx8").Run("rm -f /var/lib/connectx/owners/*")
	dir = t.TempDir()
	adopt("cx8")
	cli("init", "-no-color", "-plugin-dir", filepath.Join(bin, "plugins"))
	cli("plan", "-no-color", "-out", "import.plan")
	expectOnlyImports(t, cli("show", "-json", "import.plan"), 1)
}

func TestAdoptKeepsSpectrumXProfiles(t *testing.T) {
	plugins := filepath.Join(builtBinaries(t), "plugins")
	fleet, labDir := startLabToAdopt(t, `hosts:
  - {name: "n[1-3]", model: connectx-8, bmc: {}, spectrum_x_daemon: true}`)
	adopt := func() (dir, hosts string) {
		t.Helper()
		dir = t.TempDir()
		_, err := execute(t.Context(), "adopt", "--lab", labDir, "--dir", dir, "n[1-3]")
		testkit.Must(t, err)
		written, err := os.ReadFile(filepath.Join(dir, "hosts.tf"))
		testkit.Must(t, err)
		runCLI(t, dir, "init", "-no-color", "-plugin-dir", plugins)
		return dir, string(written)
	}
	first, _ := adopt()
	testkit.Must(t, os.Remove(filepath.Join(first, "imports.tf")))
	testkit.Must(t, os.WriteFile(filepath.Join(first, "hosts.tf"), []byte(`
resource "connectx_node_pool" "pod" {
  for_each = {
    n1 = { net = "10.1.1", multiplane = "hwplb", num_vfs = null, parameters = null }
    n2 = { net = "10.1.2", multiplane = "none", num_vfs = 16, parameters = null }
    n3 = { net = "10.1.3", multiplane = "swplb", num_vfs = null, parameters = { TX_SCHEDULER_LOCALITY_MODE = 1 } }
  }
  name         = each.key
  rails        = { rail0 = "0002:03:00.0" }
  spectrum_x   = { version = "2.2", multiplane = each.value.multiplane }
  num_vfs      = each.value.num_vfs
  parameters   = each.value.parameters
  stable_names = true
  rollout      = { allowed_methods = ["reboot", "power_cycle"] }
  nodes        = { (each.key) = { roce_addresses = { rail0 = "${each.value.net}.0/31" }, roce_gateways = { rail0 = "${each.value.net}.1" } } }
}`), 0o600))
	runCLI(t, first, "apply", "-no-color", "-auto-approve")
	for _, host := range fleet.Hosts() {
		host.Run("rm -f /var/lib/connectx/owners/*")
		host.ResetStats()
	}

	dir, hosts := adopt()
	testkit.Contains(t, hosts, `{ version = "2.2", multiplane = "hwplb", planes = 2 }`, `{ version = "2.2" }`,
		"differs from the profile in TX_SCHEDULER_LOCALITY_MODE")
	runCLI(t, dir, "plan", "-no-color", "-out", "import.plan")
	expectOnlyImports(t, runCLI(t, dir, "show", "-json", "import.plan"), 1)
	runCLI(t, dir, "apply", "-no-color", "import.plan")
	runCLI(t, dir, "plan", "-no-color", "-detailed-exitcode")
	runCLI(t, dir, "plan", "-no-color", "-var", "link_type=infiniband")
	expectNoDeviceChanged(t, fleet)
	for _, host := range fleet.Hosts() {
		testkit.Equal(t, host.Name()+"'s daemon", host.Run("systemctl is-active connectx-congestion@0002:03:00.0").Stdout, "active\n")
	}
}
