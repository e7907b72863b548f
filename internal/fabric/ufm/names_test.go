package ufm

import (
	"fmt"
	"strings"
	"testing"
)

func parses[T any](t *testing.T, parse func(string) (T, error), want string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if got, err := parse(text); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q is %v, %v; want %s", text, got, err, want)
		}
	}
}

func refuses[T any](t *testing.T, parse func(string) (T, error), why string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%q is %v, %v; want an error that says %q", text, got, err, why)
		}
	}
}

func TestParsePKey(t *testing.T) {
	parses(t, ParsePKey, "0x2fb", "0x2fb", "0x02FB", "0X82fb", " 0x2fb\r\n", "763")
	parses(t, ParsePKey, "0x7ffe", "0xfffe")
	refuses(t, ParsePKey, "management partition", "0x7fff", "0xFFFF", "32767", "65535")
	refuses(t, ParsePKey, "not a partition key", "", "0", "0x0", "0x8000", "0x10001", "-1", "2fb", "0x12/../0x7fff")
}

func TestParseGUID(t *testing.T) {
	parses(t, ParseGUID, "0002c903000e0b72",
		"0002c903000e0b72", "0x0002C903000E0B72", "0002:c903:000e:0b72\n", "00:02:c9:03:00:0e:0b:72", "\ufeff0002c903000e0b72\r\n", "0002c903000e0b72_1",
		"00:00:10:87:fe:80:00:00:00:00:00:00:00:02:c9:03:00:0e:0b:72", "fe80:0000:0000:0000:0002:c903:000e:0b72", "fe80::2:c903:e:b72")
	refuses(t, ParseGUID, "not a port GUID", "", "mlx5_0", "0x002c903000e0b72", "00:02:c9:0e:0b:72", "0002c903000e0b72,0002c903000e0b73", "::ffff:192.0.2.1",
		"00:ff:ff:ff:ff:12:40:1b:ff:ff:00:00:00:00:00:00:ff:ff:ff:ff")
	refuses(t, ParseGUID, "no GUID", "0x0000000000000000", "ffff:ffff:ffff:ffff", "fe80::")
}

func TestParseMembership(t *testing.T) {
	parses(t, ParseMembership, "limited", "limited", " Limited\n")
	refuses(t, ParseMembership, "not a membership", "", "both")
}
