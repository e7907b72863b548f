package cabling

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
)

// Position is the place of a host's rail in a fabric. Every number counts from 0.
type Position struct {
	// Host is the host's index in its scalable unit, SU.
	Host, Rail, Plane, SU int
	// Pod is set in a fabric of three tiers.
	Pod *int
	// Multiplane is "none", "swplb" or "hwplb". Empty means "none".
	Multiplane string
	// Range is where the scheme starts, and what it must stay inside. The zero value means NVIDIA's IPv4 range.
	Range netip.Prefix
}

// Addresses are those of one cable, and the routes that lead over it. None reaches outside the range.
type Addresses struct {
	Host, Leaf netip.Prefix
	// Subnet holds the hosts of one rail, plane and scalable unit.
	Subnet                 netip.Prefix
	RailRoute, FabricRoute netip.Prefix
}

// field is where a number goes in an address, counted from the lowest bit.
type field struct{ shift, bits int }

// scheme is one of the layouts in NVIDIA's k8s-launch-kit, pkg/networkoperatorplugin/spectrumx/addressing.go.
type scheme struct {
	host, su, pod, rail, plane field
	// hostEnd is the host's address within its link. The leaf has the next one.
	hostEnd                int64
	railRoute, fabricRoute int
	defaultRange           string
}

func (p Position) scheme() scheme {
	hasPlanes, host := p.Multiplane != "none", field{1, 7}
	switch {
	case p.Range.Addr().Is6():
		s := scheme{host: field{64, 8}, su: field{72, 8}, pod: field{80, 8}, rail: field{88, 8}, plane: field{96, 8}, hostEnd: 1, railRoute: 40, fabricRoute: 32}
		if hasPlanes {
			s.fabricRoute = 24
		}
		return s
	case p.Pod == nil && hasPlanes:
		return scheme{host: host, su: field{8, 6}, rail: field{14, 3}, plane: field{18, 2}, railRoute: 18, fabricRoute: 14, defaultRange: "172.16.0.0/12"}
	case p.Pod == nil:
		return scheme{host: host, su: field{8, 6}, rail: field{17, 3}, railRoute: 15, fabricRoute: 12, defaultRange: "172.16.0.0/12"}
	case hasPlanes:
		return scheme{host: host, su: field{8, 6}, pod: field{14, 5}, rail: field{19, 3}, plane: field{22, 2}, railRoute: 13, fabricRoute: 10, defaultRange: "10.0.0.0/8"}
	}
	return scheme{host: host, su: field{8, 8}, pod: field{16, 5}, rail: field{21, 3}, railRoute: 11, fabricRoute: 8, defaultRange: "10.0.0.0/8"}
}

// Addresses gives both ends of the rail's cable in NVIDIA's scheme.
func (p Position) Addresses() (Addresses, error) {
	p.Multiplane = cmp.Or(p.Multiplane, "none")
	if err := p.check(); err != nil {
		return Addresses{}, err
	}
	s := p.scheme()
	if !p.Range.IsValid() {
		p.Range = netip.MustParsePrefix(s.defaultRange)
	}
	offset, err := p.offset(s)
	if err != nil {
		return Addresses{}, err
	}
	size := p.Range.Addr().BitLen()
	if needed := size - max(offset.BitLen(), s.host.shift); p.Range.Bits() > needed {
		return Addresses{}, fmt.Errorf("the range %s is too small: host %d on rail %d, plane %d, of scalable unit %d needs a /%d or larger in NVIDIA's scheme",
			p.Range, p.Host, p.Rail, p.Plane, p.SU, needed)
	}
	base := p.Range.Addr().AsSlice()
	host, _ := netip.AddrFromSlice(offset.Or(offset, new(big.Int).SetBytes(base)).FillBytes(base))
	around := func(bits int) netip.Prefix { return netip.PrefixFrom(host, max(bits, p.Range.Bits())).Masked() }
	return Addresses{
		Host: netip.PrefixFrom(host, size-s.host.shift), Leaf: netip.PrefixFrom(host.Next(), size-s.host.shift),
		Subnet: around(size - s.su.shift), RailRoute: around(s.railRoute), FabricRoute: around(s.fabricRoute),
	}, nil
}

func (p Position) check() error {
	switch {
	case p.Multiplane == "uniplane":
		return errors.New(`NVIDIA's scheme has one address for a "uniplane" rail, whose two ports need one each; use "swplb" here, with plane 0 and 1 for the ports`)
	case p.Multiplane != "none" && p.Multiplane != "swplb" && p.Multiplane != "hwplb":
		return fmt.Errorf(`multiplane is %.60q; use "none", "swplb" or "hwplb"`, p.Multiplane)
	case p.Multiplane == "none" && p.Plane != 0:
		return fmt.Errorf(`plane is %d, but multiplane "none" has only plane 0; set multiplane to "swplb" or "hwplb"`, p.Plane)
	case p.Range.IsValid() && p.Range != p.Range.Masked():
		return fmt.Errorf("the range %s does not start at its first address; write %s", p.Range, p.Range.Masked())
	}
	return nil
}

// offset is the host's address, counted from the start of the range.
func (p Position) offset(s scheme) (*big.Int, error) {
	offset := big.NewInt(s.hostEnd)
	for _, part := range []struct {
		name  string
		value int
		field
	}{
		{"host", p.Host, s.host}, {"rail", p.Rail, s.rail}, {"plane", p.Plane, s.plane}, {"su", p.SU, s.su}, {"pod", *cmp.Or(p.Pod, new(int)), s.pod},
	} {
		if part.value < 0 || part.value >= 1<<part.bits {
			return nil, fmt.Errorf("%s is %d, but NVIDIA's scheme has room for 0 to %d", part.name, part.value, 1<<part.bits-1)
		}
		// With hardware load balancing, a rail's planes share one address.
		if part.name != "plane" || p.Multiplane != "hwplb" {
			offset.Or(offset, new(big.Int).Lsh(big.NewInt(int64(part.value)), uint(part.shift)))
		}
	}
	return offset, nil
}
