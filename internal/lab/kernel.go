package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"terraform.local/fabric/connectx/internal/lab/os/netstack"
	"terraform.local/fabric/connectx/internal/lab/os/networkmanager"
	"terraform.local/fabric/connectx/internal/lab/os/systemd"
	"terraform.local/fabric/connectx/internal/lab/os/vfs"
)

// The management network exists only inside the simulation. Its addresses are
// from the ranges kept for benchmarks and for documentation.
const (
	managementGateway = "198.18.0.1"
	clientAddress     = "203.0.113.10"
	managementBond    = "bond0"
	managementNIC     = "eno1"
)

func managementAddress(hostIndex int) string {
	return fmt.Sprintf("198.18.%d.%d", 1+hostIndex/250, 1+hostIndex%250)
}

// kernel is one boot of a host: all that a reboot forgets.
type kernel struct {
	host   *Host
	bootID string
	// running ends with the boot, and takes every process with it.
	running   context.Context
	halt      context.CancelFunc
	rebooting atomic.Bool
	// dark says that the halted kernel has turned its ports off. The stack's lock guards it.
	dark bool

	net     *netstack.Stack
	units   *systemd.Manager
	manager *networkmanager.Manager // nil unless the host runs it
	// physical holds the cards' functions. A firmware reset replaces it.
	physical atomic.Pointer[[]*function]
	sysfs    atomic.Pointer[vfs.Entries]

	processes processTable
	runtime   runtimeState

	// mu guards the functions' drivers and virtual functions.
	mu        sync.Mutex
	nextIndex int
}

func newKernel(h *Host, cards []*card) (*kernel, error) {
	k := &kernel{host: h, bootID: newUUID()}
	k.physical.Store(new(probe(cards, h.spec)))
	options := netstack.Options{
		Driver: netstack.Driver(h.spec.Driver), KernelRelease: kernelRelease, Appeared: k.appeared, Cabling: k.exchange, Faults: h.portFault,
	}
	if h.spec.Driver == driverOFED {
		options.DriverVersion = ofedModuleVersion
	}
	k.running, k.halt = context.WithCancel(h.fleet.running)
	k.net = netstack.New(options)
	k.nextIndex = len(k.functions())
	k.units = systemd.New(k.running, h.system, systemd.Power{Reboot: h.rebootCommand, Off: h.poweroffCommand})
	if h.spec.NetworkManager == ManagerNetworkManager {
		k.manager = k.newNetworkManager()
	}
	if h.spec.Driver == driverOFED {
		k.net.LoadRDMACM() // as openibd does
	}
	for _, nic := range k.foreignNICs() {
		if err := k.net.AddFunction(nic.driver); err != nil {
			return nil, err
		}
	}
	if err := k.bind(func(f *function) bool { return f.card.role == inBand }); err != nil {
		return nil, err
	}
	return k, k.startManagement()
}

func (k *kernel) functions() []*function { return *k.physical.Load() }

func newUUID() string {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

type foreignNIC struct {
	pciDevice
	driver netstack.Function
}

func (k *kernel) foreignNICs() []foreignNIC {
	nic := func(device pciDevice, gbps int, name string, rdma ...netstack.RDMADevice) foreignNIC {
		return foreignNIC{device, netstack.Function{
			PCI: device.at.address(), Path: device.at.dir(), Foreign: true, Gbps: gbps,
			Driver:     map[uint16]string{vendorBroadcom: "tg3", vendorIntel: "ice"}[device.vendor],
			Interfaces: []netstack.Interface{{Name: name}}, RDMA: rdma,
		}}
	}
	nics := []foreignNIC{nic(pciDevice{onBus(0x01), vendorBroadcom, 0x165f, classEthernet, 2, 1}, 1, managementNIC)}
	if k.host.spec.SpareNIC {
		nics = append(nics, nic(pciDevice{onBus(0x02), vendorBroadcom, 0x165f, classEthernet, 2, 1}, 1, spareNIC))
	}
	if k.host.spec.ForeignRDMA {
		const guid = 0x020000fffe000001
		nics = append(nics, nic(pciDevice{onBus(0x0c), vendorIntel, 0x159b, classEthernet, 4, 8}, 25, "ens2f0",
			netstack.RDMADevice{Name: "irdma0", NodeGUID: guid, SystemGUID: guid, Firmware: "1.72"}))
	}
	return nics
}

// startManagement sets up the interface that SSH arrives on. If no port is left
// for the bond it takes the onboard NIC, where a real host would be cut off.
func (k *kernel) startManagement() error {
	bond := netstack.Bond{Name: managementBond}
	for _, f := range k.functions() {
		if f.card.role == inBand && f.number == 1 && f.class == classEthernet {
			bond.Members = append(bond.Members, f.netdev())
		}
	}
	device := managementNIC
	if len(bond.Members) > 0 {
		device = bond.Name
		if err := k.net.AddBond(bond); err != nil {
			return err
		}
	}
	defer k.net.ResetDisturbances()
	return errors.Join(
		k.net.Run("ip", "link", "set", "dev", device, "up"),
		k.net.Run("ip", "addr", "add", k.host.address+"/16", "dev", device),
		k.net.Run("ip", "route", "add", "default", "via", managementGateway, "dev", device),
	)
}

func (k *kernel) allFunctions() []*function {
	all := slices.Clone(k.functions())
	for _, f := range k.functions() {
		all = append(all, f.virtual...)
	}
	return all
}

// bind loads the driver for the chosen functions that still lack it.
func (k *kernel) bind(chosen func(*function) bool) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer k.publish()
	for _, f := range k.functions() {
		if !f.bound && !f.resetting && chosen(f) {
			if err := k.net.AddFunction(f.driver); err != nil {
				return err
			}
			f.bound = true
		}
	}
	return nil
}

func (k *kernel) bindAll() error {
	return errors.Join(k.bind(func(*function) bool { return true }), k.startBond())
}

// cardDevices are the devices that come and go with mlx5.
func (k *kernel) cardDevices() []netstack.Device {
	var addresses []string
	for _, f := range k.functions() {
		addresses = append(addresses, f.driver.PCI)
	}
	return slices.DeleteFunc(k.net.Devices(), func(d netstack.Device) bool {
		return !slices.Contains(addresses, d.PCI) && d.Name != dataBond && d.Name != managementBond
	})
}

// reloadDriver makes the cards' devices anew, and with them the bonds.
func (k *kernel) reloadDriver() error {
	for _, f := range k.functions() {
		if _, _, err := k.setVFs(f, 0); err != nil {
			return err
		}
	}
	bonded := k.net.RemoveInterface(managementBond) == nil
	k.forgetRegisters()
	k.net.ReloadDriver()
	defer k.net.ResetDisturbances()
	if bonded {
		return errors.Join(k.startManagement(), k.startBond())
	}
	return k.startBond()
}
