package inventory

import (
	"maps"
	"slices"
	"testing"

	"terraform.local/fabric/connectx/internal/testing/inputtest"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

func FuzzVPD(f *testing.F) {
	inputtest.Seed(f, "\x82\x03\x00CX7\x90\x0a\x00PN\x02abSN\x02\x1bc\x78", "\x91\xff\xff")
	f.Fuzz(func(t *testing.T, raw string) {
		data, err := parseVPD([]byte(raw))
		inputtest.Printable(t, append(slices.Collect(maps.Values(data.fields)), data.product)...)
		if err != nil {
			return
		}
		if padded, err := parseVPD([]byte(raw + "\xff\xff\xff")); err != nil || !maps.Equal(padded.fields, data.fields) {
			t.Fatalf("what follows the end tag changed %v to %v, %v", data.fields, padded.fields, err)
		}
	})
}

func FuzzHost(f *testing.F) {
	f.Add("device:0x1021\nclass:0x020000\nnuma_node:0\ncurrent_link_speed:32.0 GT/s\nnet/eth0/operstate:up\nnet/eth0/speed:400000\nnet/eth0/master:../bond0",
		"device:0x1021\ninfiniband/mlx5_1/sys_image_guid:1:2\ninfiniband/mlx5_1/ports/1/state:4: ACTIVE\ninfiniband/mlx5_1/ports/1/rate:400 Gb/sec\ninfiniband/mlx5_1/ports/1/gids/0:fe80:0:0:0:1:2:3:4",
		"/sys/devices/pci0000:00/0000:00:01.0/0000:5e:00.0\n/sys/devices/pci0000:00/0000:00:01.0/0000:5f:00.0",
		"/sys/class/net/bond0/lower_eth0\t../eth0\n/sys/class/fwctl/fwctl0/device\t../0000:5e:00.0")
	f.Fuzz(func(t *testing.T, first, second, locations, links string) {
		host, err := parse(map[string]ssh.Report{
			"product_uuid": {}, "product_serial": {}, "board_serial": {}, "hostname": {}, "uid": {},
			"boot_id": {Output: "00000000-0000-0000-0000-000000000001"}, "gpu 0000:5f:00.0": {}, "locations": {Output: locations}, "symlinks": {Output: links},
			"function 0000:5e:00.0": {Output: first}, "function 0000:5e:00.1": {Output: second},
		})
		if err != nil {
			t.Fatal(err)
		}
		if count := len(host.Functions()) + len(host.notAdapters); count != 2 {
			t.Fatalf("%d of 2 functions are accounted for", count)
		}
		for _, function := range host.Functions() {
			inputtest.Amounts(t, function.RateGbps, float64(function.NUMANode+1), float64(function.Link.Width))
			inputtest.Inert(t, "/", function.Fwctl)
			inputtest.Printable(t, function.Chip.PSID, function.PortGUID)
			if found, err := host.Function(function.Address); err != nil || found != function {
				t.Fatalf("%s is listed, but not found: %v", function.Address, err)
			}
		}
	})
}
