package foreign

import (
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestWhichFileRaisesAPort(t *testing.T) {
	const (
		yaml    = "/etc/netplan/60-site.yaml"
		network = "/etc/systemd/network/20-rail.network"
		profile = "/etc/NetworkManager/system-connections/storage.nmconnection"

		netplanPort = "network:\n  vlans:\n    storage: {id: 100, link: enp94s0np0}\n  ethernets:\n    enp94s0np0: "
		policy      = "[Match]\nName=enp94s0np0\n[Link]\nActivationPolicy="
		vlanProfile = "[vlan]\nid=100\nparent=enp94s0np0\n[connection]\ntype=vlan\n"
	)
	for name, c := range map[string]struct {
		files tree
		want  string
	}{
		"netplan":                    {tree{yaml: netplanPort + "{}"}, yaml},
		"netplan, off":               {tree{yaml: netplanPort + "{activation-mode: off}"}, ""},
		"networkd, always up":        {tree{network: policy + "always-up"}, network},
		"networkd, manual":           {tree{network: policy + "manual"}, ""},
		"networkd, down by drop-in":  {tree{network: policy + "up", network + ".d/off.conf": "[Link]\nActivationPolicy=down"}, ""},
		"a VLAN's profile":           {tree{profile: vlanProfile}, profile},
		"a VLAN's profile, inactive": {tree{profile: vlanProfile + "autoconnect=false"}, ""},
	} {
		configs := Parse(underDash(t, c.files.enabling("systemd-networkd", "NetworkManager"), "none").Reports())
		testkit.Equal(t, name, configs.RaisedBy(port, []Interface{tagged}), c.want)
	}
}
