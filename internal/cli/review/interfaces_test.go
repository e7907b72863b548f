package review

import (
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestNewInterfacesShowTheirSettings(t *testing.T) {
	terminal, markdown, jsonText := render(t, mustRead(t, fixture(t, "convert")))
	const qos = "lossless (trust dscp, dscp 26, priority 3, cnp_dscp 48, cnp_priority 6)"
	testkit.Contains(t, terminal, "gpu-[01-03] rail[0-1]: mtu 9000; qos "+qos, "leaf-01: qos "+qos, "leaf-01 swp[1-6]: mtu 9216",
		"gpu-01 rail0: addresses 10.0.1.1/31", "leaf-01 swp1: addresses 10.0.1.0/31")
	testkit.Contains(t, markdown, "`gpu-01 rail0`: `addresses 10.0.1.1/31`", qos)
	testkit.Contains(t, jsonText, `"value": "10.0.1.1/31"`, `"on_activation": true`)
}

func TestInterfaceSettings(t *testing.T) {
	const staged = card + `"apply_mode":"on_activation","target":"t","addresses":["10.0.0.1/24"]`
	updated := strings.Replace(change("roce_interface", "update", card+`"mtu":9000,"gateway":null,"addresses":["10.0.0.2/24"]`),
		`"mtu":9000,"gateway":null,"addresses":["10.0.0.2/24"]`, `"mtu":9000,"gateway":"10.0.0.9","addresses":["10.0.0.1/24"]`, 1)
	for want, plan := range map[string]string{
		"addresses 10.0.0.1/24 -> 10.0.0.2/24; gateway 10.0.0.9 -> (unset)\n": updated,
		"pkey 0x8001; addresses 10.2.0.1/16, fd00::1/64; gateway 10.2.0.9; routes 10.3.0.0/16 via 10.2.0.8 metric 5, default; route_table 7": change(
			"ipoib_interface", "create", card+`"pkey":"0x8001","addresses":["10.2.0.1/16","fd00::1/64"],"gateway":"10.2.0.9","route_table":7,`+
				`"routes":[{"to":"10.3.0.0/16","via":"10.2.0.8","metric":5},{"to":"default","via":null}]`),
		"vlan 100; qos lossy (trust dscp, dscp 24, priority 3, cnp_dscp 48, cnp_priority 6, ets 0=20 3=80)": change(
			"roce_interface", "create", card+`"vlan":100,"qos":{"mode":"lossy","dscp":24,"pfc":null,"ets":{"0":20,"3":80}}`),
		"addresses (known after apply); gateway (sensitive)": change("roce_interface", "create", card+`"gateway":"10.0.0.9"`,
			`"after_unknown":{"addresses":true}`, `"after_sensitive":{"gateway":true}`),
		"00.0: name eth_r0\n": change("roce_interface", "create", card+`"name":"eth_r0","rdma_device":"mlx5_0","target":"gpu-01 interface name=eth_r0"`),
		"addresses none":      change("roce_interface", "create", card+`"addresses":[]`),
		"00.0: addresses 10.0.0.1/24": change("roce_interface", "no-op", staged) + "," +
			change("activation", "create", `"host":"gpu-01","impact":"reboot","targets":["t"]`),
	} {
		text, _, _ := render(t, reviewOf(t, plan))
		testkit.Contains(t, text, want)
	}
	untouched := reviewOf(t, change("roce_interface", "no-op", staged), change("roce_interface", "delete", staged))
	testkit.Equal(t, "interfaces that are not written", untouched.Interfaces, []Interface{})
}
