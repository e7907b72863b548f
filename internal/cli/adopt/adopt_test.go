package adopt

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"terraform.local/fabric/connectx/internal/base/printable"
	"terraform.local/fabric/connectx/internal/cli/hostlist"
	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/testing/labtest"
	"terraform.local/fabric/connectx/internal/testing/testkit"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

func startLab(t *testing.T, text string) *lab.Fleet {
	t.Helper()
	t.Parallel()
	spec, err := lab.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return labtest.Start(t, spec)
}

func run(t *testing.T, host *lab.Host, script string) {
	t.Helper()
	if result := host.Run(script); result.ExitCode != 0 {
		t.Fatalf("%s: %+v", script, result)
	}
}

// adoptLab gives the report and the files, after reading the lab's hosts and more.
func adoptLab(t *testing.T, fleet *lab.Fleet, switches []Switch, more ...[2]string) (report, files string) {
	t.Helper()
	var hosts [][2]string
	for _, host := range fleet.Hosts() {
		hosts = append(hosts, [2]string{host.Name(), ""})
	}
	return adoptInto(t, t.TempDir(), fleet, switches, append(hosts, more...)...)
}

// adoptInto takes each host's name and endpoint, and gives the report and all files of the directory.
func adoptInto(t *testing.T, dir string, fleet *lab.Fleet, switches []Switch, named ...[2]string) (report, files string) {
	t.Helper()
	pool := ssh.NewPool()
	defer pool.Close()
	options := ssh.Options{ConfigFile: fleet.SSHConfigFile, DisableAgent: true, ReadOnly: true}
	var hosts []Host
	var provider Provider
	for _, host := range named {
		hosts = append(hosts, Host{Name: host[0], Connection: pool.Host(host[0], host[1], options)})
		provider.Hosts = append(provider.Hosts, hostlist.Host{Name: host[0], Address: host[1]})
	}
	existing, err := OpenDirectory(dir)
	testkit.Must(t, err)
	last := 0
	cluster, err := Read(t.Context(), existing, hosts, switches, 3, func(done, _ int) { last = done })
	if err != nil || last != len(hosts)+len(switches) {
		t.Fatalf("%d devices done: %v", last, err)
	}
	var out strings.Builder
	cluster.Report(&out)
	testkit.Must(t, cluster.Render(provider).write(dir))
	for _, name := range fileNames {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		if _, problems := hclsyntax.ParseConfig(content, name, hcl.InitialPos); problems.HasErrors() || !bytes.Equal(content, hclwrite.Format(content)) {
			t.Errorf("%v in:\n%s", problems, content)
		}
		files += string(content)
	}
	return out.String(), files
}

// expect looks for each text, whatever its blanks. One that starts with "!" must be absent.
func expect(t *testing.T, text string, wants ...string) {
	t.Helper()
	var wrong []string
	for _, want := range wants {
		if sought, absent := strings.CutPrefix(want, "!"); strings.Contains(printable.Line(text), sought) == absent {
			wrong = append(wrong, want)
		}
	}
	if wrong != nil {
		t.Errorf("expected %q of:\n%s", wrong, text)
	}
}

func TestFoldsHostsAndReportsThoseThatDiffer(t *testing.T) {
	fleet := startLab(t, `hosts:
  - {name: "n[1-3]", model: dual-port}
  - {name: n4, model: dual-port, firmware: 20.31.1014, settings: {CNP_DSCP_P1: 40}}
  - {name: n5, model: dual-port, faults: {ports: [{pci: "3b:00.0", pcie_width: 8}]}}
  - {name: login, model: login}
  - {name: toolless, model: dual-port, tool: none}`)
	report, files := adoptLab(t, fleet, nil, [2]string{"gone", ""}, [2]string{"alias", "n1"})
	expect(t, report, "n[1-5]: pool connectx-6, rails 2", "n4: firmware is 20.31.1014, elsewhere", "n4: CNP_DSCP_P1 is 40, elsewhere 48 (0000:3b:00.0)",
		"n5: PCIe link is Gen4 x8, elsewhere Gen4 x16", "!n[1-3]:", "login: it has no ConnectX port", "alias: it is the same machine as n1",
		"Could not be read: toolless: neither mlxconfig", "gone: host is unreachable")
	expect(t, files, `rails = { rail0 = "0000:3b:00.0" rail1 = "0000:3b:00.1" } link_type = coalesce(var.link_type, "infiniband")`,
		`nodes = { "n1" = {} "n2" = {} "n3" = {} "n4" = {} "n5" = {} }`, "!pool2")
}

func TestEachKindOfServerGetsAPoolOfItsRails(t *testing.T) {
	report, files := adoptLab(t, startLab(t, `hosts:
  - {name: b200, model: hgx-b200}
  - {name: dell, model: dell-xe9680}
  - {name: in-band, model: in-band}`), nil)
	expect(t, report, "!missing", "is the NVSwitch management adapter", "dell: 0000:1b:00.0", "taken for a storage", "in-band: 0000:3b:00.0", "is a management card")
	expect(t, files, `platform = "dgx-b200"`, `platform = "dell-xe9680"`, `rails = { rail0 = "0000:d8:00.0" }`, "Left out on b200: 0000:05:00.0")
}

func TestTheLabsServersAreTheirPlatforms(t *testing.T) {
	fleet := startLab(t, `hosts:
  - {name: dgx-h100, model: dgx-h100}
  - {name: hgx-b200, model: hgx-b200}
  - {name: gb300, model: gb300}
  - {name: dell-xe9680, model: dell-xe9680}`)
	pool := ssh.NewPool()
	defer pool.Close()
	for _, host := range fleet.Hosts() {
		found, err := inventory.Read(t.Context(), pool.Host(host.Name(), "", ssh.Options{ConfigFile: fleet.SSHConfigFile, DisableAgent: true}))
		platform, errPlatform := catalog.FindPlatform(host.Name())
		testkit.Must(t, errors.Join(err, errPlatform))
		testkit.Equal(t, "rails of "+host.Name(), len(found.Rails()), len(platform.Rails))
		for i, address := range platform.Rails {
			if function, err := found.Function(address); err != nil || !function.Rail || function.GPU.Index != platform.GPUs[i] {
				t.Errorf("%s rail%d: %+v, %v", host.Name(), i, function, err)
			}
		}
	}
}

func TestACardThatNeedsALayoutGetsOne(t *testing.T) {
	report, files := adoptLab(t, startLab(t, `hosts: [{name: whole, model: gb300}, {name: short, model: gb300, pci: {flash_recovery: ["0012:03:00.0"]}}]`), nil)
	expect(t, files, `platform = "gb300" port_layout = var.link_type == "ethernet" ? "2x400GbE" : "1x800G-XDR"`, `allowed_methods = ["reboot", "power_cycle"]`)
	expect(t, report, "short,whole: pool gb300", "short: 0012:03:00.0 is a ConnectX-8 in flash recovery", "0007:01:00.0")
}

func TestHardwareMultiplaneIsALayout(t *testing.T) {
	_, files := adoptLab(t, startLab(t, `hosts: [{name: n1, model: connectx-8, link_type: ethernet,
  settings: {NUM_OF_PLANES_P1: 2, NUM_OF_PF: 2, "MODULE_SPLIT_M0[4..7]": 1, LAG_RESOURCE_ALLOCATION: 1}}]`), nil)
	expect(t, files, `port_layout = var.link_type == "infiniband" ? "1x800G-XDR" : "2x400GbE-hwplb"`)
}

func TestTakesAVFCountOnlyWhereAllHaveIt(t *testing.T) {
	_, files := adoptLab(t, startLab(t, `hosts:
  - {name: factory, model: dual-port}
  - {name: odd, model: dual-port, settings: {SRIOV_EN: 1, NUM_OF_VFS: 5}}
  - {name: set, model: socket-direct, settings: {SRIOV_EN: 1, NUM_OF_VFS: 3}}`), nil)
	expect(t, files, `rails = { rail0 = "0000:3b:00.0" } link_type = coalesce(var.link_type, "infiniband") num_vfs = 3`, "!num_vfs = 5")
}

func TestNoNodeWouldBeConvertedOrRebooted(t *testing.T) {
	fleet := startLab(t, `hosts:
  - {name: "n[1-3]", model: dual-port}
  - {name: eth, model: dual-port, link_type: ethernet}
  - {name: mixed, model: dual-port, settings: {LINK_TYPE_P2: 2}}`)
	run(t, fleet.Host("n3"), "mstconfig -y -d 3b:00.0 set LINK_TYPE_P1=2")
	report, files := adoptLab(t, fleet, nil)
	expect(t, report, "n3: the whole host", "0000:3b:00.0 LINK_TYPE_P1 IB(1) -> ETH(2)", "mixed: pool connectx-6-pool2")
	expect(t, files, `"eth" = { link_type = coalesce(var.link_type, "ethernet") } "n1" = {} "n2" = {} }`, `!"n3"`, "link_type = var.link_type")
}

// routeRail0 sets up by hand what roce_gateways would.
const routeRail0 = `name=$(ls /sys/bus/pci/devices/0000:3b:00.0/net)
ip link set "$(ls /sys/bus/pci/devices/0000:3b:00.1/net)" up
ip link set $name up && ip addr add 10.9.0.0/31 dev $name &&
ip route add 10.9.0.0/31 dev $name table 100 && ip route add default via 10.9.0.1 dev $name table 100 &&
ip rule add from 10.9.0.0 table 100 priority 30000 &&
(cd /proc/sys/net/ipv4/conf/$name; echo 1 >arp_ignore; echo 2 >arp_announce; echo 2 >rp_filter)`

func TestTakesAddressesGatewaysAndSwitchPortsThatAreInPlace(t *testing.T) {
	fleet := startLab(t, `hosts: [{name: "n[1-2]", model: ethernet-only}]
switches: [{name: leaf}]
cables: [{from: {host: n1}, to: {switch: leaf}}]`)
	testkit.Must(t, fleet.Switch("leaf").NVUE().OtherApplies(`{"interface":{"swp1":{"link":{"breakout":{"2x":{}}}},"swp1s0":{"link":{"mtu":9000}}}}`))
	run(t, fleet.Host("n1"), routeRail0)
	run(t, fleet.Host("n2"), `name=$(ls /sys/bus/pci/devices/0000:3b:00.0/net); ip addr add 10.9.1.1/24 dev $name; ip link set $name down`)
	config := func(context.Context) (*fabric.Config, error) {
		ports := map[string]fabric.Port{
			"swp1s0": {Role: fabric.Data, Settings: fabric.Settings{fabric.MTU: "9000", fabric.Addresses: "10.9.0.1/31"}},
			"swp9":   {Role: fabric.Data, Settings: fabric.Settings{fabric.MTU: "1500"}},
		}
		return &fabric.Config{Identity: fabric.Identity{Protocol: catalog.Ethernet}, Ports: ports}, nil
	}
	report, files := adoptLab(t, fleet, []Switch{{Name: "leaf", Config: config}})
	expect(t, files, `roce = { mtu = 1500, persistence = "none" } switch_port = { mtu = 9000 }`, `roce_addresses = { rail0 = "10.9.1.1/24" }`,
		`roce_addresses = { rail0 = "10.9.0.0/31" } roce_gateways = { rail0 = "10.9.0.1" } switch_ports = { rail0 = "leaf/swp1s0" }`, `!"swp1s0"`, `["swp9"]`)
	expect(t, report, "n2: 0000:3b:00.0 is down, and the first apply brings it up", "!its rails' addresses")
}

func TestARailThatIsDownOrUnusedCostsNoAddress(t *testing.T) {
	const rails = `a=$(ls /sys/bus/pci/devices/0000:3b:00.0/net) b=$(ls /sys/bus/pci/devices/0000:3b:00.1/net)
ip link set $a mtu 9000 && ip link set $a up && ip addr add 10.9.0.1/24 dev $a && `
	fleet := startLab(t, `hosts: [{name: down, model: ethernet-only}, {name: unused, model: ethernet-only}]`)
	run(t, fleet.Host("down"), rails+"ip link set $b down")
	run(t, fleet.Host("unused"), rails+"ip link set $b up")
	report, files := adoptInto(t, t.TempDir(), fleet, nil, [2]string{"down"})
	expect(t, report+files, "down: 0000:3b:00.1 is down", "roce = { mtu = 9000,", `rail0 = "10.9.0.1/24"`)
	// A new MTU would flap the rail that is up, so the pool has none.
	report, files = adoptInto(t, t.TempDir(), fleet, nil, [2]string{"unused"})
	expect(t, report+files, "!is down", "!mtu", `rail0 = "10.9.0.1/24"`)
}

func TestAHostThatJoinsAPoolBringsTheSwitchPortsThatFitIt(t *testing.T) {
	fleet := startLab(t, `hosts: [{name: "n[1-4]", model: ethernet-only}]
switches: [{name: leaf}]
cables:
  - {from: {host: n1, rails: [0]}, to: {switch: leaf, cage: 1}}
  - {from: {host: n2, rails: [0]}, to: {switch: leaf, cage: 2}}
  - {from: {host: n3, rails: [0]}, to: {switch: leaf, cage: 3}}
  - {from: {host: n4, rails: [0]}, to: {switch: leaf, cage: 4}}`)
	ports := map[string]fabric.Port{}
	leaf := []Switch{{
		Name: "leaf",
		Config: func(context.Context) (*fabric.Config, error) {
			return &fabric.Config{Identity: fabric.Identity{Protocol: catalog.Ethernet}, Ports: ports}, nil
		},
		MayBeManaged: func(_ context.Context, _ *fabric.Config, port string, _ fabric.Settings) (string, bool) {
			return map[string]string{"swp4s0": "this provider wrote them"}[port], false
		},
	}}
	plugIn := func(number, mtu string) [2]string {
		testkit.Must(t, fleet.Switch("leaf").NVUE().OtherApplies(
			`{"interface":{"swp`+number+`":{"link":{"breakout":{"2x":{}}}},"swp`+number+`s0":{"link":{"mtu":`+mtu+`}}}}`))
		run(t, fleet.Host("n"+number), routeRail0)
		ports["swp"+number+"s0"] = fabric.Port{Role: fabric.Data, Settings: fabric.Settings{fabric.MTU: mtu, fabric.Addresses: "10.9.0.1/31"}}
		return [2]string{"n" + number}
	}
	dir := t.TempDir()
	adoptInto(t, dir, fleet, leaf, plugIn("1", "9000"))
	report, files := adoptInto(t, dir, fleet, leaf, plugIn("2", "9000"), plugIn("3", "4000"), plugIn("4", "9000"))
	expect(t, files, `rail0 = "leaf/swp2s0"`, "!swp3s0", "!swp4s0")
	expect(t, report, "n3: the switch port of 0000:3b:00.0, which a pool would change", "n4: switch_ports that another state may manage")
}

func TestGroupsStayApartUnderNamesThatAPoolAccepts(t *testing.T) {
	testkit.Equal(t, "name", groupName(" Rack  7"), "Rack-7")
	if a, b := groupName("стойка А"), groupName("стойка Б"); a == b || notInGroup.MatchString(a) {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestAPoolHasALimit(t *testing.T) {
	k := &kind{}
	for _, name := range []string{"a", "b", "c"} {
		k.nodes = append(k.nodes, &node{name: name, rails: []rail{{}}})
	}
	pools := k.pools(2)
	testkit.Equal(t, "pools", [][]string{namesOf(pools[0].nodes), namesOf(pools[1].nodes)}, [][]string{{"a", "b"}, {"c"}})
}

func TestASecondRunAddsHostsAndKeepsEdits(t *testing.T) {
	fleet := startLab(t, `hosts: [{name: "n[1-2]", model: dual-port}, {name: other, model: socket-direct}]`)
	leaf := func(name string) Switch {
		return Switch{Name: name, Config: func(context.Context) (*fabric.Config, error) {
			return &fabric.Config{Identity: fabric.Identity{Protocol: catalog.Ethernet}, Ports: map[string]fabric.Port{
				"swp1": {Role: fabric.Data, Settings: fabric.Settings{fabric.MTU: "9000"}},
			}}, nil
		}}
	}
	dir := t.TempDir()
	adoptInto(t, dir, fleet, []Switch{leaf("a")}, [2]string{"n1"})
	edit := func(old, replacement string) {
		path := filepath.Join(dir, hostsFile)
		content, err := os.ReadFile(path)
		testkit.Must(t, errors.Join(err, os.WriteFile(path, bytes.Replace(content, []byte(old), []byte(replacement), 1), 0o600)))
	}
	edit(`"n1" = {}`, `n1 = { group = "mine" } # ask Ann first`)
	edit(`coalesce(var.link_type, "infiniband")`, `"ethernet"`)

	all := [][2]string{{"n1"}, {"second", "n2"}, {"other"}}
	report, files := adoptInto(t, dir, fleet, []Switch{leaf("a"), leaf("b")}, all...)
	expect(t, report, "second: added to connectx_node_pool.connectx_6", "other: pool connectx-7", "as they are there: a,n1")
	expect(t, files, `link_type = "ethernet"`, `n1 = { group = "mine" } # ask Ann first "second" = { link_type = coalesce(var.link_type, "infiniband") } }`,
		`hosts = { "second" = { endpoint = "n2" } }`, "to = connectx_node_pool.connectx_7", `switch_types_2 = { type_1 = { switches = ["b"]`)
	if _, again := adoptInto(t, dir, fleet, []Switch{leaf("a"), leaf("b")}, all...); again != files {
		t.Errorf("a third run changed the files:\n%s", again)
	}

	edit("nodes = {", "nodes = true ? {} : {")
	_, err := OpenDirectory(dir)
	testkit.FailsWith(t, err, "computes the nodes of connectx_node_pool.connectx_6", "--dir")
}

func TestSwitchPortsFoldAndManagementStaysOut(t *testing.T) {
	port := func(role fabric.Role, settings fabric.Settings) fabric.Port {
		return fabric.Port{Role: role, Settings: settings}
	}
	config := func(context.Context) (*fabric.Config, error) {
		return &fabric.Config{Identity: fabric.Identity{Protocol: catalog.Ethernet}, Ports: map[string]fabric.Port{
			"eth0": port(fabric.Management, fabric.Settings{fabric.MTU: "1400"}), "swp1": port(fabric.Data, nil),
			"swp2": port(fabric.Data, fabric.Settings{fabric.MTU: "9000"}), "swp10": port(fabric.Data, fabric.Settings{fabric.MTU: "9000"}),
			"swp3": port(fabric.Data, fabric.Settings{fabric.Addresses: "dhcp\nlocals {"}),
			"swp4": {Role: fabric.Data, SpeedForces: true, Settings: fabric.Settings{fabric.Speed: "100G"}},
		}}, nil
	}
	fails := func(context.Context) (*fabric.Config, error) { return nil, errors.New("said \x1b[2J") }
	report, files := adoptLab(t, startLab(t, "switches: [{name: unused}]"), []Switch{{Name: "a", Config: config}, {Name: "b", Config: config}, {Name: "c", Config: fails}})
	expect(t, files, `switches = ["a", "b"]`, `{ ports = ["swp2", "swp10"], mtu = 9000 }`, "# Left out: a swp3", "!eth0", `!"swp1"`, "!link_type")
	expect(t, files, `{ ports = ["swp4"], speed = "100G", auto_negotiate = false }`)
	if strings.Contains(report, "\x1b") {
		t.Errorf("an escape reached the terminal: %q", report)
	}
}

func TestTextStaysText(t *testing.T) {
	for _, text := range []string{`${file("x")}`, "%{ if true }", "$${a}", "$$${a}", "%%{a}", "%%%{a}", "$%{$", "a\"\\\n\t é", `\${a}`} {
		expression, problems := hclsyntax.ParseExpression([]byte(quote(text)), "", hcl.InitialPos)
		if value, more := expression.Value(nil); problems.HasErrors() || more.HasErrors() || value.AsString() != text {
			t.Errorf("%q was written as %s, and read as %#v", text, quote(text), value)
		}
	}
}

func TestSaveReplacesOnlyWhenForced(t *testing.T) {
	dir := t.TempDir()
	first, second := Files{providerFile: []byte("1"), switchesFile: []byte(header), hostsFile: []byte("mine")}, Files{providerFile: []byte("2")}
	read := func(name string) string {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		return string(content)
	}
	if err := first.Save(dir, false); err != nil {
		t.Fatal(err)
	}
	if err := second.Save(dir, false); err == nil || read(providerFile) != "1" {
		t.Errorf("unforced: %v, %q", err, read(providerFile))
	}
	if err := second.Save(dir, true); err != nil || read(providerFile)+read(switchesFile)+read(hostsFile) != "2mine" {
		t.Errorf("forced: %v, %q, %q, %q", err, read(providerFile), read(switchesFile), read(hostsFile))
	}
}

func TestForceNeverLeadsToADestroy(t *testing.T) {
	withPorts := func(ports string) Files {
		return Files{switchesFile: []byte(header + `locals {
  switch_types = { type_1 = { switches = ["leaf"], breakouts = [], ports = [{ ports = [` + ports + `], mtu = 9000 }] } }
}
resource "connectx_switch_port" "this" {}`)}
	}
	pool := Files{hostsFile: []byte(`resource "connectx_node_pool" "a" {}`)}
	for name, c := range map[string]struct {
		old, next Files
		refusal   string
	}{
		"per-port resources": {
			Files{hostsFile: []byte("resource \"connectx_roce_interface\" \"this\" {}\nresource \"connectx_activation\" \"this\" {}")}, pool,
			"terraform state rm connectx_activation.this connectx_roce_interface.this ",
		},
		"a switch that was not read":  {withPorts(`"swp1"`), pool, "rm switches.tf"},
		"a port that moves to a pool": {withPorts(`"swp1", "swp2"`), withPorts(`"swp2"`), "terraform state rm connectx_switch_port.this "},
		"a further port":              {withPorts(`"swp1"`), withPorts(`"swp1", "swp2"`), ""},
		"a pool under another name":   {Files{hostsFile: []byte(`resource "connectx_node_pool" "b" {}`)}, pool, ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			testkit.Must(t, c.old.Save(dir, false))
			left := c.next
			if err := c.next.Save(dir, true); c.refusal == "" {
				testkit.Must(t, err)
			} else {
				testkit.FailsWith(t, err, c.refusal)
				left = c.old
			}
			for _, file := range fileNames {
				content, _ := os.ReadFile(filepath.Join(dir, file))
				testkit.Equal(t, file, string(content), string(left[file]))
			}
		})
	}
}

func TestReportsACardThatHasDroppedOffTheBus(t *testing.T) {
	fleet := startLab(t, `hosts:
  - {name: n1, model: connectx-8-quad, faults: {missing_cards: ["40:00.0"]}}
  - {name: n2, model: connectx-8-quad}`)
	if err := fleet.Host("n1").Reboot(); err != nil {
		t.Fatal(err)
	}
	report, files := adoptLab(t, fleet, nil)
	expect(t, report, "n1: card is missing, elsewhere", "(0000:40:00.0)", "!n2: card")
	expect(t, files, `rail1 = "0000:40:00.0"`, `"n1" = {} "n2" = {}`)
}

func TestNamesASlowUplink(t *testing.T) {
	report, _ := adoptLab(t, startLab(t, `hosts:
  - {name: n1}
  - {name: n2, faults: {ports: [{pci: "18:00.0", uplink_generation: 3, uplink_width: 8}]}}`), nil)
	expect(t, report, "n2: PCIe link is Gen3 x8 on the uplink of the PCIe switch at 0000:16:00.0, elsewhere Gen5 x16 (0000:18:00.0)")
}
