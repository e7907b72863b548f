package nvue

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/linkmode"
)

// liveInterface is an entry of /interface.
type liveInterface struct {
	Type        scalar   `json:"type"`
	Description scalar   `json:"description"`
	Link        liveLink `json:"link"`
	VRF         scalar   `json:"vrf"`
	IP          struct {
		VRF scalar `json:"vrf"`
	} `json:"ip"`
	LLDP struct {
		Neighbors map[string]lldpNeighbor `json:"neighbor"`
	} `json:"lldp"`
	Pluggable lenient[transceiver] `json:"pluggable"`
}

type liveLink struct {
	State           scalar `json:"state"`
	AdminStatus     scalar `json:"admin-status"`
	OperStatus      scalar `json:"oper-status"`
	Speed           scalar `json:"speed"`
	Lanes           scalar `json:"lanes"`
	MTU             scalar `json:"mtu"`
	FEC             scalar `json:"fec"`
	Troubleshooting scalar `json:"troubleshooting-info"`

	Generation      scalar `json:"ib-speed"`
	LogicalState    scalar `json:"logical-state"`
	PhysicalState   scalar `json:"physical-state"`
	SupportedSpeeds scalar `json:"supported-ib-speed"`
	SupportedLanes  scalar `json:"supported-lanes"`
	MaxMTU          scalar `json:"max-supported-mtu"`
	Diagnostics     lenient[map[string]struct {
		Status scalar `json:"status"`
	}] `json:"diagnostics"`
}

type lldpNeighbor struct {
	Age     scalar `json:"age"`
	Chassis struct {
		ID         scalar `json:"chassis-id"`
		SystemName scalar `json:"system-name"`
	} `json:"chassis"`
	Port struct {
		Name        scalar `json:"name"`
		Description scalar `json:"description"`
	} `json:"port"`
}

var (
	statusFields   = []string{"type", "description", "link/state", "link/speed", "link/lanes", "link/mtu", "link/fec"}
	ethernetFields = []string{"vrf", "ip/vrf", "lldp/neighbor", "link/admin-status", "link/oper-status", "link/troubleshooting-info"}
	ibFields       = []string{"link/ib-speed", "link/logical-state", "link/physical-state", "link/diagnostics"}
)

// listPorts fetches /interface, whose keys can be ranges too.
func (d *Driver) listPorts(ctx context.Context, query url.Values) (map[string]liveInterface, error) {
	var entries document
	var listed map[string]liveInterface
	err := d.api.get(ctx, "/interface", query, &entries)
	if err == nil {
		err = entries.checkExpansion(interfaces)
	}
	if err == nil {
		err = entries.expanded(interfaces).decode(&listed)
	}
	if err != nil {
		return nil, fmt.Errorf("listing the ports: %w", err)
	}
	return listed, nil
}

// Status implements fabric.Driver.
func (d *Driver) Status(ctx context.Context) (*fabric.Status, error) {
	fields := ibFields
	if d.dialect.ethernet() {
		fields = ethernetFields
	}
	listed, err := d.listPorts(ctx, including(slices.Concat(statusFields, fields)...))
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(listed, func(name string, live liveInterface) bool {
		return d.dialect.role(name, string(live.Type), string(cmp.Or(live.VRF, live.IP.VRF))) != fabric.Data
	})
	for name := range listed {
		delete(listed, d.dialect.parent(name))
	}
	if err := d.addAdminStatus(ctx, listed); err != nil {
		return nil, err
	}

	status := &fabric.Status{Identity: d.identity, Ports: map[string]fabric.PortStatus{}, OmitsTransceivers: d.dialect.ethernet()}
	for name, live := range listed {
		status.Ports[name] = live.status()
	}
	status.Sessions, status.SessionsErr = d.Sessions(ctx)
	if !status.OmitsTransceivers {
		if err := d.AddTransceivers(ctx, status.Ports); err != nil {
			return nil, err
		}
	}
	return status, nil
}

// addAdminStatus asks the configuration where Cumulus Linux before 5.11 does not tell a shut port from a dead link.
func (d *Driver) addAdminStatus(ctx context.Context, listed map[string]liveInterface) error {
	lacksAdminStatus := func(live liveInterface) bool { return live.Link.AdminStatus == "" && live.Link.State != fabric.Up }
	if !d.dialect.ethernet() || !slices.ContainsFunc(slices.Collect(maps.Values(listed)), lacksAdminStatus) {
		return nil
	}
	query := including("type", "link/state")
	query.Set("rev", applied)
	configured, err := d.listPorts(ctx, query)
	if err != nil {
		return err
	}
	for name, live := range listed {
		if entry, ok := configured[name]; ok && lacksAdminStatus(live) {
			live.Link.AdminStatus = cmp.Or(entry.Link.State, fabric.Up)
			listed[name] = live
		}
	}
	return nil
}

func (live liveInterface) status() fabric.PortStatus {
	link := live.Link
	port := fabric.PortStatus{
		LinkUp:       cmp.Or(link.OperStatus, link.State).lower() == fabric.Up,
		LogicalState: string(link.LogicalState.lower()),
		FEC:          string(link.FEC.lower()),
		Description:  string(live.Description),
		Neighbor:     newestNeighbor(live.LLDP.Neighbors),
	}
	port.Enabled = port.LinkUp || link.AdminStatus.lower() == fabric.Up
	if physical := link.PhysicalState.lower(); physical != "" {
		port.LinkUp, port.Enabled = physical == "linkup", physical != "disabled"
	}
	port.MTU, _ = strconv.Atoi(string(link.MTU))
	if !port.LinkUp {
		port.Diagnosis = link.diagnosis()
		return port
	}
	port.Speed = string(cmp.Or(link.Generation.lower(), link.Speed))
	port.Gbps = linkmode.Gbps(string(link.Speed), 0)
	port.Lanes, _ = strconv.Atoi(strings.TrimSuffix(string(link.Lanes.lower()), "x"))
	return port
}

func (link liveLink) diagnosis() string {
	var findings []string
	for _, code := range slices.Sorted(maps.Keys(link.Diagnostics.value)) {
		// Code 0 is "No issue was observed".
		if code != "0" {
			findings = append(findings, string(link.Diagnostics.value[code].Status))
		}
	}
	return cmp.Or(strings.Join(findings, "; "), string(link.Troubleshooting))
}

// newestNeighbor prefers the newest neighbor, since one that was unplugged stays listed for a while.
func newestNeighbor(neighbors map[string]lldpNeighbor) *fabric.Neighbor {
	if len(neighbors) == 0 {
		return nil
	}
	age := func(name string) int {
		if seconds, err := strconv.Atoi(string(neighbors[name].Age)); err == nil {
			return seconds
		}
		return math.MaxInt
	}
	name := slices.MinFunc(slices.Sorted(maps.Keys(neighbors)), func(a, b string) int { return cmp.Compare(age(a), age(b)) })
	found := neighbors[name]
	return &fabric.Neighbor{
		SystemName: cmp.Or(string(found.Chassis.SystemName), name), ChassisID: string(found.Chassis.ID),
		Port: string(found.Port.Name), PortDescription: string(found.Port.Description),
	}
}
