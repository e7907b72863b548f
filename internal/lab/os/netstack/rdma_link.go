package netstack

import (
	"encoding/binary"
	"fmt"
	"strings"
)

const virtualDevices = "/sys/devices/virtual"

// VirtualInfiniBand is /sys/devices/virtual/infiniband: the Soft-RoCE devices.
func (s *Stack) VirtualInfiniBand() *Node {
	return s.mount(func() entries { return s.rdmaDirs(filter(s.rdma, func(d *rdmaDevice) bool { return d.soft })) })
}

// runRDMA is `rdma link` and `rdma dev set`. Of its refusals, only those of a second rxe device and of one on a VLAN were seen on a kernel.
func runRDMA(base *call) error {
	c := &ipCall{call: base}
	for c.more() && strings.HasPrefix(c.args[0], "-") {
		switch option := c.next(); option {
		case "-j", "--json":
			c.json = true
		case "-V", "--version":
			c.printf("rdma utility, iproute2-%s\n", c.iproute2Version())
			return nil
		default:
			return fail(1, "Unknown option.")
		}
	}
	defer c.settle()
	switch word := c.next(); expand(word, "dev", "link") {
	case "dev":
		return c.rdmaRename()
	case "":
		return fail(1, "Unknown object '%s'.", word)
	}
	switch word := choose(c.more(), c.next(), "show"); expand(word, "add", "delete", "show", "list") {
	case "add":
		return c.rdmaAdd()
	case "delete":
		return c.rdmaDelete()
	case "":
		return fail(1, "Unknown parameter '%s'.", word)
	}
	return c.rdmaShow()
}

var errWrongDevice = fail(1, "Wrong device name")

func rdmaError(reason netlinkError) error { return fail(1, "error: %s", reason) }

func (c *ipCall) rdmaShow() error {
	name, number, _ := strings.Cut(c.next(), "/")
	if name != "" && c.rdmaDevice(name) == nil {
		return errWrongDevice
	}
	var records []*record
	for index, d := range c.rdma {
		for _, p := range d.ports {
			if agrees(name, d.Name) && agrees(number, fmt.Sprint(p.number)) {
				records = append(records, p.record(index))
			}
		}
	}
	c.print(records)
	return nil
}

func (p *rdmaPort) record(index int) *record {
	r := &record{}
	r.put("ifindex", index, "")
	r.put("ifname", p.device.Name, "link %s/")
	r.put("port", p.number, "%d ")
	if !p.isEthernet() {
		r.put("subnet_prefix", "fe80:0000:0000:0000", "subnet_prefix %s ")
		r.put("lid", p.lid(), "lid %d ")
		r.put("sm_lid", choose(p.active(), 1, 0), "sm_lid %d ")
		r.put("lmc", 0, "lmc %d ")
	}
	r.put("state", p.state()[len("4: "):], "state %s ")
	r.put("physical_state", choose(p.linkUp(), "LINK_UP", choose(p.isEthernet(), "DISABLED", "POLLING")), "physical_state %s ")
	if l := p.device.link; l != nil && p.isEthernet() {
		r.put("netdev", l.name, "netdev %s ")
		r.put("netdev_index", l.index, "")
	}
	r.text += "\n"
	return r
}

// rdmaAdd needs no modprobe, because the kernel loads rdma_rxe by itself.
func (c *ipCall) rdmaAdd() error {
	name := c.next()
	if name == "" {
		return fail(1, "Please provide a link name to add.")
	}
	word, kind := c.next(), c.next()
	if word != "type" || kind == "" {
		return fail(1, "Please provide a link type name.")
	}
	word, device := c.next(), c.next()
	if word != "netdev" || device == "" {
		return fail(1, "Please provide a net device name.")
	}
	l := c.link(device)
	switch {
	case !c.root:
		return rdmaError(errPermission)
	case l == nil:
		return rdmaError(errNoDevice)
	case kind != "rxe" || l.kind == ipoib:
		return rdmaError(errInvalid)
	case l.kind == vlan:
		return rdmaError(errPermission)
	case c.softRoCE(l) != nil || c.rdmaDevice(name) != nil:
		return rdmaError(errExists)
	}
	guid := binary.BigEndian.Uint64(l.linkLocal().AsSlice()[8:])
	software := &function{Function: Function{Path: virtualDevices, LinkLayer: Ethernet, Foreign: true, Gbps: 1, Lanes: 1}}
	d := newRDMADevice(RDMADevice{Name: name, NodeGUID: guid, SystemGUID: guid}, software, l)
	d.soft = true
	c.rdma = append(c.rdma, d)
	c.wrote(l.name, true, "rdma link add %s", name)
	c.appeared = append(c.appeared, Device{Subsystem: "infiniband", Name: name})
	return nil
}

func (s *Stack) softRoCE(l *link) *rdmaDevice {
	return find(s.rdma, func(d *rdmaDevice) bool { return d.soft && d.link == l })
}

func (c *ipCall) rdmaDelete() error {
	switch d := c.rdmaDevice(c.next()); {
	case d == nil:
		return errWrongDevice
	case !c.root:
		return rdmaError(errPermission)
	case !d.soft:
		return rdmaError(errInvalid)
	default:
		c.wrote(d.owner(), true, "rdma link delete %s", d.Name)
		c.flap(d.link) // the interface stays up, but all its RDMA traffic ends
		c.unregisterRDMA(d.function)
		return nil
	}
}
