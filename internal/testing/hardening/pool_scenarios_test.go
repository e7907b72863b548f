package hardening

import (
	"strings"

	"terraform.local/fabric/connectx/internal/lab"
)

// poolScenarios take the settings of the other resources' scenarios, which a pool has as nested attributes.
func poolScenarios(others []scenario) []scenario {
	byTitle := map[string]scenario{}
	for _, other := range others {
		byTitle[other.title()] = other
	}
	pool := func(name string, spec lab.Spec, ofNode values, settings ...values) scenario {
		return scenario{name: name, address: "connectx_node_pool", spec: spec, config: merged(
			values{"name": "pod", "rails": table{"rail0", card}, "nodes": table{node, ofNode}}, merged(settings...))}
	}
	part := func(from values, names string) values {
		picked := values{}
		for name := range strings.FieldsSeq(names) {
			if value, has := from[name]; has {
				picked[name] = value
			}
		}
		return picked
	}
	of := func(title, names string) values { return part(byTitle[title].config, names) }
	onRail := func(text string) table { return table{"rail0", text} }

	roce := pool("roce", ethernet, values{"link_type": "ethernet", "group": "rack", "roce_addresses": onRail("10.0.0.1/24"), "roce_gateways": onRail("10.0.0.254")}, values{
		"link_type": "ethernet", "on_destroy": "restore", "when_busy": "refuse", "timeouts": timeouts,
		"roce": of("roce_interface", "fec speed qos routes persistence"), "rollout": values{"only": list{node}, "allowed_methods": list{"reboot"}},
	})
	roce.id, roce.identity = "pod", values{"name": "pod"}
	split := pool("layout", oneHost(lab.HostSpec{Card: "cx8-c8180", Tool: "mlxconfig"}), values{"port_layout": "1x800G-XDR"}, values{"port_layout": "1x800G-XDR"})
	platform := pool("platform", lab.Spec{Hosts: []lab.HostSpec{{Name: node}}}, values{}, values{"platform": "dgx-h100"})
	delete(platform.config, "rails")
	far := func(name string, settings values) scenario {
		s := pool(name, cabled, values{"switch_ports": onRail(leaf + "/swp1")}, values{"switch_port": settings})
		s.failsLate = `vrf|bridge`
		return s
	}
	verify := pool("verify", cabled, values{}, of("activation verify", "verify"), values{"roce": values{"mtu": 9000}})
	verify.prepare, verify.failsLate, verify.hurry = linkUp, byTitle["activation verify"].failsLate, byTitle["activation verify"].hurry
	width := pool("width", oneSwitch("QM8700"), values{"switch_ports": onRail(leaf + "/1/1")}, values{"switch_port": of("switch_port MLNX-OS", "width")})
	width.spec.Hosts = infiniband.Hosts

	all := []scenario{
		roce, split, platform, verify, width,
		pool("stored", infiniband, values{}, of("port_config", "parameters presets")),
		pool("ipoib", infiniband, values{"ipoib_addresses": onRail("10.0.0.1/24")}, values{"ipoib": of("ipoib_interface", "pkey routes persistence")}),
		pool("vfs", byTitle["virtual_functions"].spec, values{}, values{"virtual_functions": of("virtual_functions", "num_vfs persistence")}),
		far("routed", of("switch_port", "description fec speed state vrf")), far("trunk", of("switch_port trunk", "bridge trunk_vlans native_vlan")),
	}
	spectrumX := oneHost(lab.HostSpec{Card: "cx8-c8180", LinkType: "ethernet", Tool: "mlxconfig", SpectrumXDaemon: true})
	profile := values{"spectrum_x": values{"version": "2.3", "multiplane": "none", "profile": `{format: 1, version: 2.3, modes: [{card: ConnectX-8, multiplane: none}],
		settings: [{parameters: {USER_PROGRAMMABLE_CC: 1}}]}`}}
	all = append(all, pool("spectrum_x", spectrumX, values{}, profile))
	for _, address := range []string{"connectx_adapter_config", "connectx_port_config", "connectx_roce_interface"} {
		all = append(all, scenario{name: "spectrum_x", address: address, spec: spectrumX, config: merged(onCard, profile)})
	}
	for _, name := range []string{"path", "url", "url_wo", "check"} {
		all = append(all, pool(name, byTitle["firmware "+name].spec, values{}, values{"firmware": of("firmware "+name, "images version")}))
	}
	for _, name := range []string{"command", "slurm", "kubernetes"} {
		like := byTitle["activation "+name]
		drain, _ := like.config["drain"].(values)
		kind, _ := drain[name].(values)
		like.address, like.config = roce.address, pool(name, like.spec, values{}, values{
			"link_type": "ethernet", "drain": merged(drain, values{name: part(kind, "run_on bin_dir config_file kubeconfig context args drain resume")}),
		}).config
		all = append(all, like)
	}
	return all
}
