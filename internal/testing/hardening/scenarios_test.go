package hardening

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/lab/services/kubernetes"
	"terraform.local/fabric/connectx/internal/lab/services/slurm"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

const (
	node, leaf = "node", "leaf"
	netdev     = "enp59s0f0np0"
	psid       = "MT_0000000225"
)

// scenario is a valid use of one type.
type scenario struct {
	name, address string
	spec          lab.Spec
	// prepare has a script for some hosts.
	prepare map[string]string
	config  values
	// again repeats paths that an earlier scenario has, for another driver.
	again bool
	// failsLate matches the paths that only the apply can find fault with, and hurry keeps it from waiting.
	failsLate string
	hurry     map[string]string
	// id and identity import what the scenario makes.
	id       string
	identity values
}

func oneHost(host lab.HostSpec) lab.Spec {
	host.Name, host.Model = node, "dual-port"
	return lab.Spec{Hosts: []lab.HostSpec{host}}
}

func oneSwitch(model string) lab.Spec {
	return lab.Spec{Switches: []lab.SwitchSpec{{Name: leaf, Model: model}}}
}

var (
	ethernet   = oneHost(lab.HostSpec{LinkType: "ethernet"})
	infiniband = oneHost(lab.HostSpec{Partitions: []int{1}})
	cabled     = lab.Spec{
		Hosts: ethernet.Hosts, Switches: oneSwitch("SN3700").Switches,
		Cables: []lab.CableSpec{{From: lab.CableEnd{Host: node, PCI: card}, To: lab.CableEnd{Switch: leaf}}},
	}
	linkUp = map[string]string{node: "ip link set " + netdev + " up"}

	onHost   = values{"host": node, "endpoint": node}
	onCard   = merged(onHost, values{"pci_address": card})
	cardKey  = values{"host": node, "pci_address": card}
	timeouts = values{"create": "5m", "update": "5m"}
	routed   = values{
		"addresses": list{"2001:db8::1/64", "10.0.0.1/24"}, "gateway": "10.0.0.254", "gateway6": "2001:db8::fe", "apply_mode": "immediate", "persistence": "systemd",
		"when_busy": "refuse",
		"routes":    list{values{"to": "10.9.0.0/16", "via": "10.0.0.253"}},
	}
)

func scenarios(t *testing.T) []scenario {
	t.Helper()
	perPort := slices.Concat(hostScenarios(t), activationScenarios(), fabricScenarios())
	return slices.Concat(perPort, poolScenarios(perPort), readScenarios())
}

func hostScenarios(t *testing.T) []scenario {
	t.Helper()
	const version = "20.43.1014"
	content, file := lab.Image(psid, version, 4096), filepath.Join(t.TempDir(), "fw.bin")
	testkit.Must(t, os.WriteFile(file, content, 0o600))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }))
	t.Cleanup(server.Close)
	image := func(source, value string) scenario {
		return scenario{name: source, address: "connectx_firmware", spec: infiniband, config: merged(onCard, values{
			"images": table{psid, values{source: value, "version": version, "sha256": fmt.Sprintf("%x", sha256.Sum256(content))}},
		})}
	}
	pair := lab.Spec{Hosts: []lab.HostSpec{ethernet.Hosts[0], {Name: "peer", Model: "dual-port", LinkType: "ethernet"}}}
	up := func(n int) string {
		return fmt.Sprintf("ip link set %s up && ip addr add 10.0.0.%d/31 dev %[1]s", netdev, n)
	}
	traffic := func(name, client, server string) scenario {
		device := values{"interface": netdev, "pci_address": card}
		return scenario{name: name, address: "connectx_rdma_test", spec: pair, prepare: map[string]string{node: up(0), "peer": up(1)}, config: values{
			"client":   merged(onHost, values{"address": "10.0.0.0", client: device[client]}),
			"server":   values{"host": "peer", "endpoint": "peer", "address": "10.0.0.1", server: device[server]},
			"duration": "1s", "tests": list{"ping"}, "timeouts": timeouts, "triggers": table{"a", "b"},
		}}
	}
	return []scenario{
		{address: "connectx_port_config", spec: infiniband, id: node + "/" + card + "/1", identity: merged(cardKey, values{"port": 1}), config: merged(onCard, values{
			"link_type": "ethernet", "on_destroy": "restore", "parameters": table{"CNP_DSCP", "40"}, "presets": list{"relaxed_ordering"},
		})},
		{address: "connectx_adapter_config", spec: infiniband, id: node + "/" + card, identity: cardKey, config: merged(onCard, values{
			"on_destroy": "restore", "parameters": table{"ADVANCED_PCI_SETTINGS", "1"}, "presets": list{"gpudirect"},
		})},
		{name: "layout", address: "connectx_adapter_config", spec: oneHost(lab.HostSpec{Card: "cx8-c8180", Tool: "mlxconfig"}), config: merged(onCard, values{"port_layout": "2x400GbE"})},
		image("path", file), image("url", server.URL+"/fw.bin"), image("url_wo", server.URL+"/fw.bin"),
		{
			name: "check", address: "connectx_firmware", spec: oneHost(lab.HostSpec{Firmware: version}), id: node + "/" + card, identity: cardKey,
			config: merged(onCard, values{"version": version}),
		},
		{address: "connectx_roce_interface", spec: ethernet, id: node + "/" + card, identity: cardKey, config: merged(onCard, routed, values{
			"fec": "rs", "speed": "100G", "qos": values{"mode": "lossless", "trust": "dscp", "rdma_cm_mode": "v2", "ets": table{"3", 100}},
		})},
		{
			name: "named", address: "connectx_roce_interface", spec: oneHost(lab.HostSpec{SpareNIC: true, NetworkManager: lab.ManagerNetworkManager}),
			id: node + "/eth1", identity: values{"host": node, "interface": "eth1"},
			config: merged(onHost, values{"interface": "eth1", "soft_roce": true, "addresses": list{"10.0.0.1/24"}, "persistence": "networkmanager"}),
		},
		{name: "renamed", address: "connectx_roce_interface", spec: ethernet, config: merged(onCard, values{"name": "eth_r0", "rdma_device": "roce_r0"})},
		{name: "renamed", address: "connectx_ipoib_interface", spec: infiniband, config: merged(onCard, values{"name": "ib_r0", "rdma_device": "rail0"})},
		{
			address: "connectx_ipoib_interface", spec: infiniband, id: node + "/" + card + "/pkey8001", identity: merged(cardKey, values{"pkey": "0x8001"}),
			config: merged(onCard, routed, values{"pkey": "0x1"}),
		},
		{
			address: "connectx_virtual_functions", spec: oneHost(lab.HostSpec{LinkType: "ethernet", MaxVFs: 2}), id: node + "/" + card, identity: cardKey,
			config: merged(onCard, values{"num_vfs": 1, "macs": list{"02:00:00:00:00:01"}, "apply_mode": "immediate", "persistence": "systemd", "when_busy": "refuse"}),
		},
		{
			name: "guids", address: "connectx_virtual_functions", spec: oneHost(lab.HostSpec{MaxVFs: 2}),
			config: merged(onCard, values{"num_vfs": 1, "guids": list{"02:00:00:00:00:00:00:01"}}),
		},
		traffic("one way", "interface", "pci_address"), traffic("other way", "pci_address", "interface"),
	}
}

func activationScenarios() []scenario {
	converts := func(name string, spec lab.Spec, drain values) scenario {
		spec.Hosts = infiniband.Hosts
		return scenario{
			name: name, address: "connectx_activation", spec: spec, prepare: map[string]string{node: "mstconfig -y -d " + card + " set LINK_TYPE_P1=2"},
			failsLate: `run_on|args`, hurry: map[string]string{"drain.timeout": "1s"},
			config: merged(onHost, values{"targets": list{node + " firmware " + card + " LINK_TYPE_P1=2"}, "group": "rack", "drain": merged(drain, values{"timeout": "5m"})}),
		}
	}
	tools := values{"node": node, "run_on": node, "bin_dir": "/usr/bin"}
	bySlurm := converts("slurm", lab.Spec{Slurm: &slurm.Options{}}, values{"slurm": merged(tools, values{"config_file": "/etc/slurm/slurm.conf"})})
	byKubectl := converts("kubernetes", lab.Spec{Kubernetes: &kubernetes.Options{}}, values{"kubernetes": merged(tools, values{
		"kubeconfig": "/root/kubeconfig", "context": "lab", "args": list{"--grace-period=60"},
	})})
	byKubectl.prepare[node] += " && : >/root/kubeconfig"
	// A command's first word names a program by design. Its other words must stay arguments.
	byCommand := converts("command", lab.Spec{}, values{"command": values{"drain": list{"keep", "a"}, "resume": list{"keep", "a"}, "run_on": node}})
	return []scenario{byCommand, bySlurm, byKubectl, {
		name: "verify", address: "connectx_activation", spec: cabled, prepare: linkUp, id: node, identity: values{"host": node},
		failsLate: `lldp_peers\.\*`, hurry: map[string]string{"verify.timeout": "1s"},
		config: merged(onHost, values{
			"targets": list{node + " firmware " + card + " LINK_TYPE_P1=2"}, "allowed_methods": list{"reboot"}, "timeouts": timeouts, "triggers": table{"a", "b"},
			"when_busy": "refuse",
			"verify":    values{"ports": list{card}, "timeout": "30s", "lldp_peers": table{card, values{"system_name": leaf, "port": "swp1"}}},
		}),
	}}
}

func fabricScenarios() []scenario {
	cumulus, mlnxOS := oneSwitch("SN3700"), oneSwitch("QM8700")
	mlnxOS.Switches[0].MLNXOS.SplitReady = true
	port := func(name string) values { return values{"switch": leaf, "port": name} }
	return []scenario{
		{address: "connectx_switch_port", spec: cumulus, failsLate: "vrf", id: leaf + "/swp1", identity: port("swp1"), config: merged(port("swp1"), values{
			"description": "rail", "fec": "rs", "speed": "100G", "state": "up", "on_destroy": "reset", "addresses": list{"10.0.0.1/31"}, "vrf": "default",
		})},
		{name: "trunk", failsLate: "bridge", address: "connectx_switch_port", spec: cumulus, config: merged(port("swp1"), values{
			"bridge": "br_default", "trunk_vlans": list{"10"}, "native_vlan": "10",
		})},
		{name: "MLNX-OS", address: "connectx_switch_port", spec: mlnxOS, again: true, id: leaf + "/1/1", identity: port("1/1"), config: merged(port("1/1"), values{
			"description": "rail", "speed": "hdr", "width": "1x,4x", "state": "up",
		})},
		{address: "connectx_switch_breakout", spec: cumulus, id: leaf + "/swp1", identity: port("swp1"), config: merged(port("swp1"), values{"mode": "2x", "on_destroy": "reset"})},
		{name: "MLNX-OS", address: "connectx_switch_breakout", spec: mlnxOS, again: true, config: merged(port("1/1"), values{"mode": "2x"})},
		{address: "connectx_switch_roce", spec: cumulus, id: leaf, identity: values{"switch": leaf}, config: values{
			"switch": leaf, "mode": "lossless", "on_destroy": "reset", "pfc_watchdog": values{"ports": list{"swp1"}},
		}},
		{address: "connectx_switch_bgp", spec: cumulus, id: leaf, identity: values{"switch": leaf}, config: values{
			"switch": leaf, "asn": 65101, "loopback": "10.255.0.11", "router_id": "10.255.0.12", "on_destroy": "reset", "timeouts": timeouts,
			"neighbors": table{"swp1", values{"description": "spine"}}, "redistribute": list{"172.16.0.0/12"}, "aggregates": list{"172.16.0.0/24"},
		}},
		{
			address: "connectx_ib_partition", spec: lab.Spec{UFM: &lab.UFMSpec{}}, id: "0x12", identity: values{"pkey": "0x12"},
			config: values{"pkey": "0x12", "members": table{"0002c90300000001", "full"}},
		},
	}
}

func readScenarios() []scenario {
	managed := oneSwitch("QM8700")
	managed.UFM = &lab.UFMSpec{}
	return []scenario{
		{address: "data.connectx_host", spec: ethernet, config: onHost},
		{address: "data.connectx_adapters", spec: ethernet, config: merged(onHost, values{
			"filter": values{"family": "cx6", "link_type": "ethernet", "part_number": "MCX", "psid": psid},
		})},
		{address: "data.connectx_link", spec: cabled, prepare: linkUp, config: merged(onCard, values{"link_type": "ethernet", "switch": leaf, "switch_port": "swp1"})},
		{address: "data.connectx_switch", spec: oneSwitch("SN3700"), config: values{"switch": leaf, "source": "switch", "transceiver_ports": list{"swp1"}}},
		{name: "UFM", address: "data.connectx_switch", spec: managed, again: true, config: values{"switch": leaf, "source": "ufm"}},
		{address: "list.connectx_port_config", spec: ethernet, config: values{"host": node}},
		{address: "list.connectx_adapter_config", spec: ethernet, config: values{"host": node}},
		{address: "list.connectx_switch_port", spec: oneSwitch("SN3700"), config: values{"switch": leaf}},
		{address: "list.connectx_switch_breakout", spec: oneSwitch("SN3700"), config: values{"switch": leaf}},
	}
}
