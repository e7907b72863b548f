package fabric

import (
	"testing"

	"terraform.local/fabric/connectx/internal/testing/inputtest"
)

func FuzzSettings(f *testing.F) {
	inputtest.Seed(f, "400 Gb/s", "NDR, hdr", "10 - 12,7", "10.0.0.1/31 FD00::1/64", "2X-ndr", "1,2x", "base-r", "IB 1/5", "swa1p1", "to gpu-01", "10.255.0.11/32")
	f.Fuzz(func(t *testing.T, text string) {
		for _, key := range []Key{Speed, Bridge, Addresses, TrunkVLANs, AccessVLAN, NativeVLAN, Width, Breakout, State, FEC, Lanes, RoCE} {
			inputtest.Inert(t, ",.:/_-", inputtest.Canonical(t, text, func(text string) (string, error) { return Parse(key, text) }))
		}
		inputtest.Inert(t, "/._", inputtest.Canonical(t, text, ParsePort))
		inputtest.Inert(t, ".", inputtest.Canonical(t, text, ParseRouterAddress))
		inputtest.Inert(t, "./", inputtest.Canonical(t, text, ParseRange))
		inputtest.Printable(t, inputtest.Canonical(t, text, parseDescription))
	})
}
