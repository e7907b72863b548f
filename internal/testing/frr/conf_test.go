package frr

import (
	"testing"

	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestTheTranslationRefusesWhatItDoesNotKnow(t *testing.T) {
	inBGP := func(keys string) string {
		return `{"router": {"bgp": {"enable": "on"}}, "vrf": {"default": {"router": {"bgp": {"enable": "on", ` + keys + `}}}}}`
	}
	for want, applied := range map[string]string{
		`"graceful-shutdown"`: `{"router": {"bgp": {"graceful-shutdown": "on"}}}`,
		`"community-list"`:    `{"router": {"policy": {"community-list": {}}}}`,
		`"set"`:               `{"router": {"policy": {"route-map": {"A": {"rule": {"10": {"set": {"metric": 5}}}}}}}}`,
		`"min-prefix-len"`:    `{"router": {"policy": {"prefix-list": {"A": {"rule": {"10": {"match": {"10.0.0.0/8": {"min-prefix-len": 24}}}}}}}}}`,
		`"ipv6"`:              `{"router": {"policy": {"prefix-list": {"A": {"type": "ipv6"}}}}}`,
		`"tenant"`:            `{"vrf": {"tenant": {}}}`,
		`"bridge"`:            `{"interface": {"swp1": {"bridge": {}}}}`,
		`"shutdown"`:          inBGP(`"neighbor": {"swp1": {"type": "unnumbered", "shutdown": "on"}}`),
		`"as-set"`:            inBGP(`"address-family": {"ipv4-unicast": {"aggregate-route": {"10.0.0.0/24": {"as-set": "on"}}}}`),
		`"auto"`:              inBGP(`"path-selection": {"multipath": {"aspath-ignore": "auto"}}`),
	} {
		s, err := ParseSwitch([]byte(applied))
		if err == nil {
			_, err = s.Conf()
		}
		testkit.FailsWith(t, err, want, "cannot be translated")
	}
}
