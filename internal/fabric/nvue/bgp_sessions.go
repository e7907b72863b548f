package nvue

import (
	"cmp"
	"context"
	"fmt"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/transport/rest"
)

// liveSession is an entry of a VRF's neighbours.
type liveSession struct {
	// State is the session's before Cumulus Linux 5.15, and the neighbour's toggle from then on.
	State          scalar `json:"state"`
	SessionState   scalar `json:"session-state"`
	RemoteAS       scalar `json:"remote-as"`
	RemoteHostname scalar `json:"remote-hostname"`
	LastReset      scalar `json:"last-reset-reason"`
	Families       lenient[map[string]lenient[struct {
		Received scalar `json:"rx-prefix"`
		Sent     scalar `json:"tx-prefix"`
	}]] `json:"address-family"`
}

var _ fabric.SessionReader = (*Driver)(nil)

// Sessions implements fabric.SessionReader.
func (d *Driver) Sessions(ctx context.Context) (map[string]fabric.Session, error) {
	if !d.dialect.ethernet() {
		return nil, nil
	}
	var listed map[string]lenient[liveSession]
	if err := d.api.optionalState(ctx, "/vrf/default/router/bgp/neighbor", &listed); err != nil {
		return nil, fmt.Errorf("listing the BGP sessions: %w", err)
	}
	sessions := map[string]fabric.Session{}
	for peer, entry := range listed {
		live := entry.value
		prefixes := live.Families.value["ipv4-unicast"].value
		sessions[peer] = fabric.Session{
			State: rest.Printable(string(cmp.Or(live.SessionState, live.State).lower())), RemoteAS: fabric.ParseASN(string(live.RemoteAS)),
			RemoteHostname: string(live.RemoteHostname), LastReset: rest.Printable(string(live.LastReset)),
			PrefixesReceived: int(fabric.ParseNumber(string(prefixes.Received))), PrefixesSent: int(fabric.ParseNumber(string(prefixes.Sent))),
		}
	}
	return sessions, nil
}
