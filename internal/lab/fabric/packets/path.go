package packets

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
)

// netdev is an interface, as `ip -j -d addr show` lists it.
type netdev struct {
	host Host

	Name     string   `json:"ifname"`
	Parent   string   `json:"link"`
	Layer    string   `json:"link_type"`
	MTU      int      `json:"mtu"`
	Flags    []string `json:"flags"`
	LinkInfo struct {
		Data struct {
			VLAN int    `json:"id"`
			PKey uint16 `json:"key"`
		} `json:"info_data"`
	} `json:"linkinfo"`
	Addresses []struct {
		Local     netip.Addr `json:"local"`
		Tentative bool       `json:"tentative"`
	} `json:"addr_info"`
}

func findNetdev(host Host, match func(*netdev) bool) *netdev {
	var all []*netdev
	if listing, ok := host.IP("-j", "-d", "addr", "show"); !ok || json.Unmarshal([]byte(listing), &all) != nil {
		return nil
	}
	i := slices.IndexFunc(all, match)
	if i < 0 {
		return nil
	}
	all[i].host = host
	return all[i]
}

func named(host Host, name string) *netdev {
	return findNetdev(host, func(d *netdev) bool { return d.Name == name })
}

func holder(host Host, address netip.Addr) *netdev {
	return findNetdev(host, func(d *netdev) bool {
		for _, a := range d.Addresses {
			if a.Local == address && !a.Tentative {
				return true
			}
		}
		return false
	})
}

func read(host Host, file string) string {
	content, _ := host.Files().ReadFile(file)
	return strings.TrimSpace(content)
}

func (d *netdev) carrier() bool { return slices.Contains(d.Flags, "LOWER_UP") }

func (d *netdev) infiniBand() bool { return d.Layer == "infiniband" }

// pkey asks ip, because a child that was made through netlink has no such file.
func (d *netdev) pkey() uint16 { return cmp.Or(d.LinkInfo.Data.PKey, parsePKey(d.attribute("pkey"))) }

func (d *netdev) attribute(name string) string {
	return read(d.host, "/sys/class/net/"+d.Name+"/"+name)
}

// gbps takes an interface that reports no speed for a gigabit one.
func (d *netdev) gbps() float64 {
	megabits, _ := strconv.Atoi(d.attribute("speed"))
	return float64(max(megabits, 1000)) / 1000
}

func (d *netdev) port() portID { return portID{d.host, cmp.Or(d.Parent, d.Name)} }

// path is a way there and back.
type path struct {
	source, destination netip.Addr
	near, far           *netdev
	// limit is the largest packet that the switches pass.
	limit int
}

func (p path) mtu() int { return min(p.near.MTU, p.far.MTU) }

var (
	errNotLocal = errors.New("the source is not an address of this host")
	errNoRoute  = errors.New("there is no route")
	// errNoNeighbour and errNoAnswer come with the near end of the path.
	errNoNeighbour = errors.New("the next hop does not answer")
	errNoAnswer    = errors.New("nothing comes back")
	errOnlyPing    = fmt.Errorf("%w from a switch, except to ping", errNoAnswer)
)

type route struct {
	Type    string     `json:"type"`
	Dev     string     `json:"dev"`
	Gateway netip.Addr `json:"gateway"`
	Source  netip.Addr `json:"prefsrc"`
}

func lookUp(host Host, from, to netip.Addr, device string) (route, *netdev) {
	args := []string{"-j", "route", "get", to.String()}
	if from.IsValid() {
		args = append(args, "from", from.String())
	}
	if device != "" {
		args = append(args, "oif", device)
	}
	var routes []route
	if answer, ok := host.IP(args...); !ok || json.Unmarshal([]byte(answer), &routes) != nil || len(routes) == 0 {
		return route{}, nil
	}
	return routes[0], named(host, routes[0].Dev)
}

// trace follows a packet and its answer. Source and device are optional.
func (n node) trace(source, destination netip.Addr, device string) (path, error) {
	if source.IsValid() && holder(n.host, source) == nil {
		return path{}, errNotLocal
	}
	out, near := lookUp(n.host, source, destination, device)
	if near == nil {
		return path{}, errNoRoute
	}
	p := path{source: cmp.Or(source, out.Source), destination: destination, near: near, limit: near.MTU}
	if out.Type == "local" {
		p.far = near
		return p, nil
	}
	from := enter(near, out.Gateway)
	if p.limit = from.mtu(); from.faces(destination) {
		p.far = near
		return p, errOnlyPing
	}
	n.mu.Lock()
	hosts := slices.Clone(n.hosts)
	n.mu.Unlock()
	for _, host := range hosts {
		if far := holder(host, destination); far != nil && far.carrier() && far.Layer == near.Layer &&
			(out.Gateway.IsValid() || adjacent(from, enter(far, netip.Addr{}))) {
			p.far = far
			break
		}
	}
	switch {
	case !near.carrier(), p.far == nil && !out.Gateway.IsValid(), out.Gateway.IsValid() && !from.findsGateway():
		return p, errNoNeighbour
	case p.far == nil:
		return p, errNoAnswer
	}
	// The answer is lost if it leaves by another network, such as that of the default route.
	home, back := lookUp(p.far.host, destination, p.source, "")
	if back == nil || !back.carrier() ||
		back.Name != p.far.Name && (back.Layer != p.far.Layer || rdmaPortOf(back) == "") {
		return p, errNoAnswer
	}
	to := enter(back, home.Gateway)
	between := switching.BridgedMTU(from.access, to.access, from.vlan())
	if out.Gateway.IsValid() {
		between = min(switching.RoutedMTU(from.access, to.access, destination), switching.RoutedMTU(to.access, from.access, p.source))
	}
	if p.limit = min(p.limit, to.mtu(), between); between == 0 || out.Gateway.IsValid() && !routed(from, to) {
		return p, errNoAnswer
	}
	return p, nil
}

// rdmaPortOf is the sysfs directory of the RDMA port that serves an interface, or empty.
func rdmaPortOf(d *netdev) string {
	files := d.host.Files()
	if d.infiniBand() {
		for _, device := range files.Glob("/sys/class/net/" + cmp.Or(d.Parent, d.Name) + "/device/infiniband/*") {
			if !strings.Contains(device, "/smi") {
				return device + "/ports/1"
			}
		}
		return ""
	}
	for _, file := range files.Glob("/sys/class/infiniband/*/ports/*/gid_attrs/ndevs/*") {
		if read(d.host, file) == d.Name {
			port, _, _ := strings.Cut(file, "/gid_attrs/")
			return port
		}
	}
	return ""
}
