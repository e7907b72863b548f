package network

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/hardware/pkey"
	"terraform.local/fabric/connectx/internal/testing/inputtest"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

func FuzzWords(f *testing.F) {
	inputtest.Seed(f, "5e:00.0/vlan100", "bond0/pkey8001", "10.0.0.1/31", "fd00::/64", "default", "fe80::1", "fe80::1%$(id)", "a;b", "-a", "02-00-00-00-00-01", "0002:c903:000e:0b72", "400G", "0x8001", "RS")
	f.Fuzz(func(t *testing.T, text string) {
		inputtest.Inert(t, ":./_-",
			inputtest.Canonical(t, text, ParseDevice), inputtest.Canonical(t, text, ParseInterfaceName),
			inputtest.Canonical(t, text, ParseNewName), inputtest.Canonical(t, text, ParseRDMAName),
			inputtest.Canonical(t, text, ParseAddress), inputtest.Canonical(t, text, ParseGateway), inputtest.Canonical(t, text, ParseDestination),
			inputtest.Canonical(t, text, ParseMAC), inputtest.Canonical(t, text, ParseGUID), inputtest.Canonical(t, text, ParseFEC),
			inputtest.RoundTrip(t, text, ParseSpeed, func(mbps int) string { return strconv.Itoa(mbps) + "M" }),
			inputtest.RoundTrip(t, text, pkey.Parse, func(key uint16) string { return fmt.Sprintf("%#x", key) }))
		for _, kind := range []Kind{RoCE, IPoIB} {
			inputtest.Inert(t, ":./_-", inputtest.Canonical(t, text, func(text string) (ID, error) { return ParseID(kind, text) }))
		}
	})
}

// What is accepted survives a target and a boot file.
func FuzzSettings(f *testing.F) {
	inputtest.Seed(f, "device=0000:5e:00.0 addresses=10.0.0.1/31,fd00::1/64 mtu=9000 gateway=10.0.0.0 routes=10.1.0.0/16@10.0.0.0@5,fd01::/64@fe80::1@0 route_table=100",
		"device=eth0 addresses=fd00::1/64 routes=fd01::/64@fe80::1%$(id)@0", "device=eth0 kind=$(id)", "device=bond0 vlan=100 persistence=networkmanager addresses=none", "device=5e:00.0 kind=ipoib pkey=0x8001",
		"device=5e:00.0 qos=lossless pfc=3 ets=0:50,3:50 rdma_cm_tos=106 speed=400000 fec=rs autoneg=false", "device=5e:00.0 kind=vfs num_vfs=1 macs=02:00:00:00:00:01")
	f.Fuzz(func(t *testing.T, text string) {
		spelled := inputtest.RoundTrip(t, text, Decode, Interface.Encode)
		if spelled == "" {
			return
		}
		inputtest.Inert(t, " =,@:./_-", spelled)
		want, _ := Decode(text)
		if format, read := parseHeader(strings.Split(bootScript(want), "\n")); format != bootFormat || read == nil || read.Encode() != spelled {
			t.Fatalf("the boot file of %q is read as format %d, %v", spelled, format, read)
		}
	})
}

func FuzzObservation(f *testing.F) {
	f.Add("tool ip\nsession 10.0.0.9 5 10.0.0.1 22\ndigest 00  /etc/connectx/interfaces/eth0/roce.sh\nheader /etc/connectx/interfaces/eth0/roce.sh:# connectx-settings: device=eth0 mtu=9000",
		"kind ethernet\nname eth0\nrdma mlx5_0\nlink roce eth0 link/ether 02:00:00:00:00:01 altname p0\nvalue roce mtu 9000\nvalue roce addresses 10.0.0.1/31\n"+
			"value roce routes 10.1.0.0/16@10.0.0.0@5@254\nvalue port pfc 3\nerror port speed no\ngid 1 3 ::ffff:10.0.0.1 eth0\nrun roce.status failed mtu",
		"default via 10.0.0.0 dev eth0 metric 5\n10.1.0.0/16 table 100\n\tnexthop via 10.0.0.0 dev eth0")
	want, err := Decode("device=eth0 addresses=10.0.0.1/31 mtu=9000 gateway=10.0.0.0 qos=lossless")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, host, device, routes string) {
		state := &State{
			host:    parseHost(map[string]ssh.Report{"host": {Output: host}, "routes": {Output: routes}}),
			devices: map[Device]*deviceReading{want.Device: parseDevice(want.Device, ssh.Report{Output: device})},
		}
		status := state.Status(want.ID)
		if state.Verify(want) == nil && (status.Err != nil || !status.Exists) {
			t.Fatalf("an interface that was not seen passed: %v", status.Err)
		}
		if saved := status.Boot.Settings; saved != nil && (saved.ID != want.ID || saved.Validate() != nil) {
			t.Fatalf("its boot file is taken for %s", saved.Encode())
		}
		if slices.ContainsFunc(status.Addresses, func(address netip.Prefix) bool { return !address.IsValid() }) {
			t.Fatalf("its addresses are %v", status.Addresses)
		}
		for _, route := range state.host.routes {
			if !route.to.IsValid() {
				t.Fatalf("a route has no destination: %+v", route)
			}
		}
	})
}
