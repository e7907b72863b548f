package lab

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"terraform.local/fabric/connectx/internal/lab/nic/nvconfig"
	"terraform.local/fabric/connectx/internal/lab/os/netstack"
)

// function is a PCI function of a card, as one boot found it.
type function struct {
	pciDevice
	card *card
	// number is the firmware's count of a card's functions, or a parent's virtual functions.
	number   int
	port     int
	siblings int
	totalVFs int
	virtual  []*function
	parent   *function
	// driver is what mlx5 makes of the function, once bound says that it has loaded.
	driver netstack.Function
	bound  bool
	// passedThrough is a virtual function that is bound to vfio-pci.
	passedThrough bool
	switchdev     bool
	// resetting lasts from the start of a firmware reset until the function is replaced.
	resetting     bool
	deviceControl atomic.Uint32
	// index is the N of mlx5_N and fwctlN.
	index int
}

// probe lists the cards' functions in the kernel's order.
func probe(cards []*card, spec HostSpec) []*function {
	var functions []*function
	for _, c := range cards {
		model, count := c.chip.Model(), c.chip.Functions()
		for side, bus := range c.buses {
			generation, width := model.PCIeGen, model.PCIeWidth
			if c.optionalLink {
				generation, width = c.chip.PCIeLink(side)
			}
			if width == 0 || c.inRecovery {
				continue
			}
			for number := range count {
				at, siblings, ordinal := bus.function(number), count, side*count+number
				if c.portPerBus {
					if number != side {
						continue
					}
					at, siblings, ordinal = bus, 1, side
				}
				f := &function{
					pciDevice: pciDevice{at, vendorMellanox, model.DeviceID, classInfiniBand, generation, width},
					card:      c, number: number, port: number%c.chip.Ports() + 1, siblings: siblings, totalVFs: c.chip.TotalVFs(number),
				}
				if c.chip.Ethernet(f.port) {
					f.class = classEthernet
				}
				f.driver = f.describe(model, c.guid+uint64(ordinal))
				f.driver.GroupMTU = spec.IPoIBMTU
				for _, key := range spec.Partitions {
					if f.class == classInfiniBand {
						f.driver.Partitions = append(f.driver.Partitions, uint16(key))
					}
				}
				spec.PCI.fit(f)
				f.deviceControl.Store(defaultDeviceControl)
				functions = append(functions, f)
			}
		}
	}
	slices.SortFunc(functions, byAddress)
	for i, f := range functions {
		f.name(i, spec.Driver)
	}
	return functions
}

func byAddress(a, b *function) int { return strings.Compare(a.at.address(), b.at.address()) }

// cabledPort numbers the function's cable. With hardware multiplane each plane has its own, though the firmware has one port.
func (f *function) cabledPort() int {
	switch {
	case f.parent != nil:
		return f.parent.cabledPort()
	case f.card.chip.Planes() > 1:
		return f.number + 1
	}
	return f.port
}

func (f *function) describe(model nvconfig.Model, guid uint64) netstack.Function {
	spec := netstack.Function{
		PCI: f.at.address(), Path: f.at.dir(), LinkLayer: netstack.InfiniBand, Cage: cageOf(model),
		Port: f.card.portAt(f.cabledPort()).address(), Virtual: f.parent != nil, Interfaces: make([]netstack.Interface, 1),
		Congestion: &netstack.Congestion{
			CNPDSCP:      int(f.card.running("CNP_DSCP", f.port, 48)),
			CNPPriority:  int(f.card.running("CNP_802P_PRIO", f.port, 6)),
			PriorityMask: uint8(f.card.running("ROCE_CC_PRIO_MASK", f.port, 255)),
		},
		RDMA: []netstack.RDMADevice{{
			NodeGUID: guid, SystemGUID: f.card.guid, BoardID: model.PSID, Firmware: model.Firmware, HCAType: fmt.Sprintf("MT%d", f.device),
		}},
	}
	if spec.Gbps, spec.Lanes = f.card.chip.Speed(f.port); f.class == classEthernet {
		spec.LinkLayer = netstack.Ethernet
		spec.Plane = f.parent == nil && f.cabledPort() != f.port
		return spec
	}
	if planes := f.card.running("NUM_OF_PLANES", f.port, 0); planes > 0 && f.parent == nil {
		smi := netstack.RDMADevice{NodeGUID: guid, SystemGUID: f.card.guid, Firmware: model.Firmware, Ports: int(planes), ManagementOnly: true}
		spec.RDMA = append(spec.RDMA, smi)
	}
	return spec
}

// name follows systemd's naming by PCI path. RDMA devices keep the kernel's
// names under OFED, and are renamed by rdma-core's rule otherwise.
func (f *function) name(index int, driver string) {
	physical := f
	if f.parent != nil {
		physical = f.parent
	}
	domain, bus := physical.at.domainAndBus()
	place := fmt.Sprintf("p%ds0", bus)
	if domain != 0 {
		place = fmt.Sprintf("P%d%s", domain, place)
	}
	if physical.siblings > 1 {
		place += fmt.Sprintf("f%d", physical.number)
	}
	if f.parent != nil {
		place += fmt.Sprintf("v%d", f.number)
	}

	netdev, rdma := netstack.Interface{Name: "ib" + place}, "ib"+place
	if f.class == classEthernet {
		netdev.Name, rdma = "en"+place, "roce"+place
		if f.parent == nil {
			netdev.PhysPortName = fmt.Sprintf("p%d", f.cabledPort()-1)
			netdev.Name += "n" + netdev.PhysPortName
		}
	}
	if driver == driverOFED {
		rdma = fmt.Sprintf("mlx5_%d", index)
	}
	f.index, f.driver.Interfaces[0], f.driver.RDMA[0].Name = index, netdev, rdma
	if len(f.driver.RDMA) > 1 {
		f.driver.RDMA[1].Name = fmt.Sprintf("smi%d", index+1)
	}
}

// newVF gives nil when the bus has no function number left for it.
func (f *function) newVF(number int) *function {
	position := max(f.siblings, 2) + f.number*f.totalVFs + number
	if position > 0xff {
		return nil
	}
	vf := &function{pciDevice: f.pciDevice, card: f.card, number: number, port: f.port, parent: f}
	vf.at, vf.device = f.at.function(position), deviceVF
	vf.driver = vf.describe(f.card.chip.Model(), 0) // a new VF has no GUID
	return vf
}

func (f *function) netdev() string { return f.driver.Interfaces[0].Name }
