// Package frr rebuilds a routed fabric from Debian's FRR and the kernel, in namespaces of its own,
// so that software which is not ours judges the addresses and routes.
package frr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
)

// Switch is the applied NVUE configuration of a Cumulus Linux switch, in either dialect.
// A key that has no field here is an error, so nothing that bears on routing is dropped unseen.
type Switch struct {
	Interface map[string]port `json:"interface"`
	Router    struct {
		BGP struct {
			toggle
			ASN      uint32     `json:"autonomous-system"`
			RouterID netip.Addr `json:"router-id"`
		} `json:"bgp"`
		BFD struct {
			toggle
			Profile map[string]bfdTimers `json:"profile"`
		} `json:"bfd"`
		Policy struct {
			PrefixList map[string]prefixList `json:"prefix-list"`
			RouteMap   map[string]routeMap   `json:"route-map"`
		} `json:"policy"`
		AdaptiveRouting ignored `json:"adaptive-routing"`
	} `json:"router"`
	VRF struct {
		Default struct {
			Router struct {
				BGP instance `json:"bgp"`
			} `json:"router"`
		} `json:"default"`
		Management ignored `json:"mgmt"`
	} `json:"vrf"`
	Header ignored `json:"header"`
	QoS    ignored `json:"qos"`
	System ignored `json:"system"`
}

// ParseSwitch reads the reply to GET /nvue_v1/?rev=applied&filled=false.
func ParseSwitch(applied []byte) (Switch, error) {
	var s Switch
	decoder := json.NewDecoder(bytes.NewReader(applied))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		return s, fmt.Errorf("this configuration cannot be translated for FRR: %w", err)
	}
	return s, nil
}

// ignored is a setting that has no bearing on where a packet can go.
type ignored = json.RawMessage

// flag is "on" up to Cumulus Linux 5.14, and "enabled" after it.
type flag bool

func (f *flag) UnmarshalText(text []byte) error {
	switch string(text) {
	case "on", "enabled":
		*f = true
	case "off", "disabled":
		*f = false
	default:
		return fmt.Errorf("%q is neither on nor off", text)
	}
	return nil
}

type toggle struct {
	Enable *flag `json:"enable"`
	State  *flag `json:"state"`
}

func (t toggle) on() bool {
	return t.Enable != nil && bool(*t.Enable) || t.State != nil && bool(*t.State)
}

func (t toggle) off() bool { return t != toggle{} && !t.on() }

type port struct {
	Link struct {
		MTU           int                          `json:"mtu"`
		State         struct{ Up, Down *struct{} } `json:"state"`
		Breakout      ignored                      `json:"breakout"`
		Speed         ignored                      `json:"speed"`
		FEC           ignored                      `json:"fec"`
		AutoNegotiate ignored                      `json:"auto-negotiate"`
	} `json:"link"`
	IP     addressing `json:"ip"`
	IPv4   addressing `json:"ipv4"`
	VRF    string     `json:"vrf"`
	Router struct {
		AdaptiveRouting ignored `json:"adaptive-routing"`
	} `json:"router"`
	Type        ignored `json:"type"`
	Description ignored `json:"description"`
	QoS         ignored `json:"qos"`
}

type addressing struct {
	Address map[string]struct{} `json:"address"`
	VRF     string              `json:"vrf"`
}

// instance is BGP in the default VRF.
type instance struct {
	toggle
	Neighbor      map[string]neighbor `json:"neighbor"`
	PathSelection struct {
		Multipath struct {
			ASPathIgnore flag `json:"aspath-ignore"`
		} `json:"multipath"`
	} `json:"path-selection"`
	AddressFamily struct {
		IPv4 family `json:"ipv4-unicast"`
	} `json:"address-family"`
}

type neighbor struct {
	Type string `json:"type"`
	// RemoteAS is a number, "external" or "internal".
	RemoteAS    json.RawMessage `json:"remote-as"`
	Description ignored         `json:"description"`
	BFD         struct {
		toggle
		bfdTimers
		Profile string `json:"profile"`
	} `json:"bfd"`
}

type bfdTimers struct {
	Multiplier int `json:"detect-multiplier"`
	Receive    int `json:"min-rx-interval"`
	Transmit   int `json:"min-tx-interval"`
}

type family struct {
	toggle
	Redistribute struct {
		Connected struct {
			toggle
			RouteMap string `json:"route-map"`
		} `json:"connected"`
	} `json:"redistribute"`
	AggregateRoute map[string]struct {
		SummaryOnly flag `json:"summary-only"`
	} `json:"aggregate-route"`
	Multipaths struct {
		EBGP int `json:"ebgp"`
	} `json:"multipaths"`
}

type prefixList struct {
	Type string `json:"type"`
	Rule map[int]struct {
		Action string `json:"action"`
		Match  map[string]struct {
			MaxLength int `json:"max-prefix-len"`
		} `json:"match"`
	} `json:"rule"`
}

type routeMap struct {
	Rule map[int]struct {
		Action struct{ Permit, Deny *struct{} } `json:"action"`
		Match  struct {
			Type       string `json:"type"`
			Interface  string `json:"interface"`
			PrefixList string `json:"ip-prefix-list"`
		} `json:"match"`
	} `json:"rule"`
}
