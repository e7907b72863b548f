package adopt

import (
	"context"
	"errors"
	"fmt"

	"terraform.local/fabric/connectx/internal/hostnet"
	"terraform.local/fabric/connectx/internal/inventory"
	"terraform.local/fabric/connectx/internal/remote"
)

type netInterface = hostnet.Interface

// addInterfaces takes the ports' own interfaces that have an address.
func (n *node) addInterfaces(ctx context.Context, host remote.Runner, functions []*inventory.Function) error {
	var devices []hostnet.Device
	for _, function := range functions {
		devices = append(devices, hostnet.ByPCI(function.Address))
	}
	if devices == nil {
		return nil
	}
	network, err := hostnet.Observe(ctx, host, devices)
	if err != nil {
		return err
	}
	for _, device := range devices {
		for _, kind := range []hostnet.Kind{hostnet.RoCE, hostnet.IPoIB} {
			status := network.Status(hostnet.Link{Device: device, Kind: kind})
			if !status.Exists || len(status.Addresses) == 0 {
				continue
			}
			if want, err := adoptable(network, status); err != nil {
				n.warn("the interface of %s: %v", device, err)
			} else {
				n.interfaces = append(n.interfaces, want)
			}
		}
	}
	return nil
}

// adoptable gives the settings that the provider would accept, and find nothing to change for.
func adoptable(network *hostnet.State, status hostnet.Status) (netInterface, error) {
	have, err := network.Import(status.Link)
	if err != nil {
		return have, err
	}
	want := netInterface{Link: have.Link, Persistence: have.Persistence, Addresses: have.Addresses, MTU: have.MTU}
	if have.QoS != nil {
		qos := hostnet.DefaultQoS(have.QoS.Mode)
		qos.DSCP, qos.Priority, qos.CNPDSCP, qos.CNPPriority = have.QoS.DSCP, have.QoS.Priority, have.QoS.CNPDSCP, have.QoS.CNPPriority
		qos.GlobalPause = have.QoS.GlobalPause
		want.QoS = &qos
	}
	if want.Encode() != have.Encode() {
		return have, errors.New("another Terraform configuration has given it further settings; import it by hand if that one is gone")
	}
	// Whatever sets it up at boot goes on doing so, and the first apply writes no boot file.
	if status.Boot.Settings == nil {
		want.Persistence = hostnet.NoPersistence
	}
	if err := errors.Join(want.Validate(), network.CheckSession(want)); err != nil {
		return have, err
	}
	changes, err := network.Diff(want, &have)
	if changes = append(changes, network.BootDiff(want)...); err == nil && len(changes) > 0 {
		err = fmt.Errorf("managing it would change %s", changes)
	}
	return want, err
}

func interfaceFields(i netInterface) fields {
	var all fields
	if i.Addresses != nil {
		var addresses []string
		for _, address := range hostnet.SortedAddresses(i.Addresses) {
			addresses = append(addresses, address.String())
		}
		all.add("addresses", inlineList(addresses))
	}
	if i.MTU != 0 {
		all.add("mtu", i.MTU)
	}
	if i.Persistence != "" && i.Persistence != hostnet.Systemd {
		all.add("persistence", quote(string(i.Persistence)))
	}
	if i.QoS != nil {
		all.add("qos", qosFields(*i.QoS))
	}
	return all
}

// qosFields leaves out the defaults, as an import does.
func qosFields(qos hostnet.QoS) fields {
	all, standard := fields{{"mode", quote(string(qos.Mode))}}, hostnet.DefaultQoS(qos.Mode)
	add := func(name string, value, standard int) {
		if value != standard {
			all.add(name, value)
		}
	}
	add("dscp", qos.DSCP, standard.DSCP)
	add("priority", qos.Priority, standard.Priority)
	add("cnp_dscp", qos.CNPDSCP, standard.CNPDSCP)
	add("cnp_priority", qos.CNPPriority, standard.CNPPriority)
	if qos.GlobalPause {
		all.add("global_pause", true)
	}
	return all
}
