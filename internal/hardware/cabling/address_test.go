package cabling

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	in := netip.MustParsePrefix
	for _, c := range []struct {
		at   Position
		want string
	}{
		// These figures are also in the tests of NVIDIA's k8s-launch-kit.
		{Position{Host: 1, Multiplane: "swplb"}, "{172.16.0.2/31 172.16.0.3/31 172.16.0.0/24 172.16.0.0/18 172.16.0.0/14}"},
		{Position{Rail: 1, Plane: 1, Multiplane: "swplb"}, " 172.20.64.0/18 "},
		{Position{Plane: 3, Multiplane: "swplb"}, " 172.28.0.0/18 "},
		{Position{Plane: 3, Multiplane: "hwplb"}, "{172.16.0.0/31 172.16.0.1/31 "},
		{Position{Pod: new(2), SU: 3, Multiplane: "hwplb"}, "{10.0.131.0/31 10.0.131.1/31 10.0.131.0/24 10.0.0.0/13 10.0.0.0/10}"},
		{Position{Host: 3, Rail: 1, Pod: new(1), SU: 2, Multiplane: "hwplb"}, "{10.8.66.6/31 10.8.66.7/31 10.8.66.0/24 10.8.0.0/13 10.0.0.0/10}"},
		{
			Position{Host: 1, Rail: 1, Plane: 1, SU: 3, Multiplane: "swplb", Range: in("fd02::/16")},
			"{fd02:1:100:301::1/64 fd02:1:100:301::2/64 fd02:1:100:300::/56 fd02:1:100::/40 fd02::/24}",
		},
		{Position{Rail: 2, Plane: 3, Pod: new(4), SU: 5, Multiplane: "hwplb", Range: in("fd02::/24")}, " fd02:0:204:500::2/64 "},
		{Position{Range: in("fd02::/24")}, " fd02::/40 fd02::/32}"},

		// These follow from its formulas.
		{Position{Host: 127, Rail: 7, SU: 63}, "{172.30.63.254/31 172.30.63.255/31 172.30.63.0/24 172.30.0.0/15 172.16.0.0/12}"},
		{Position{Rail: 7, Plane: 3, SU: 1, Multiplane: "swplb"}, "{172.29.193.0/31 "},
		{Position{Rail: 7, Pod: new(31), SU: 255}, "{10.255.255.0/31 10.255.255.1/31 10.255.255.0/24 10.224.0.0/11 10.0.0.0/8}"},

		{Position{Rail: 1, Range: in("100.64.0.0/14")}, "{100.66.0.0/31 100.66.0.1/31 100.66.0.0/24 100.66.0.0/15 100.64.0.0/14}"},
		{Position{Rail: 2, Range: in("100.64.0.0/14")}, "needs a /13 or larger"},
		{Position{Range: in("10.0.0.0/32")}, "needs a /31 or larger"},
		{Position{Range: in("172.17.0.0/12")}, "write 172.16.0.0/12"},
		{Position{Host: 128}, "host is 128, but NVIDIA's scheme has room for 0 to 127"},
		{Position{Rail: -1}, "rail is -1"},
		{Position{SU: 64}, "su is 64"},
		{Position{Plane: 1}, "has only plane 0"},
		{Position{Multiplane: "on"}, `use "none"`},
		{Position{Multiplane: "uniplane"}, `whose two ports need one each; use "swplb" here`},
	} {
		if got := fmt.Sprint(c.at.Addresses()); !strings.Contains(got, c.want) {
			t.Errorf("%+v gives %s, want %s", c.at, got, c.want)
		}
	}
}
