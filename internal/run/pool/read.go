package pool

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"sync"

	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/run/cards"
)

// reach makes the run's first read of the host, and checks that it is the machine that the pool knows.
func (n *node) reach(ctx context.Context) (err error) {
	n.inventory, err = n.host.Snapshot.Inventory(ctx)
	switch {
	case n.host.Reach.Offline():
		return &skipError{causeOffline, err}
	case err != nil:
		return skipFor("cannot be read", err)
	}
	return n.host.Machine.Check(ctx, n.memory.MachineID)
}

// findRails needs each rail's card. Its further ports may come only with the layout.
func (n *node) findRails(context.Context) error {
	for _, rail := range n.spec.Rails {
		if _, err := n.inventory.Function(rail.Address); err != nil {
			return skipFor(causeNoAdapter+rail.Address.String(), fmt.Errorf("%s: %w", rail.Name, err))
		}
	}
	return nil
}

// guardRails comes before any tool is run on a card.
func (n *node) guardRails(ctx context.Context) error {
	for _, rail := range n.spec.Rails {
		if _, err := n.host.Devices.Function(ctx, rail.Address, n.spec.OptIns); err != nil {
			return n.refuse(rail.Name, err)
		}
	}
	return nil
}

// readDevices reads the interfaces, and in one command all the stored settings that the later steps ask for one by one.
func (n *node) readDevices(ctx context.Context) (err error) {
	var devices []network.Device
	for _, p := range n.ports {
		devices = append(devices, network.ByPCI(p.address))
	}
	var networkErr error
	var reading sync.WaitGroup
	querying, queried := context.WithCancel(ctx)
	reading.Go(func() {
		n.pool.Fleet.YieldToFirstReads(querying)
		n.network, networkErr = n.host.Snapshot.Network(ctx, devices...)
	})
	err = n.readSettings(ctx)
	queried()
	reading.Wait()
	return cmp.Or(skipFor(causeUnreadCards, err), skipFor(causeUnreadInterfaces, networkErr))
}

func (n *node) readSettings(ctx context.Context) error {
	var requests []firmware.Request
	likely := n.likelyValues()
	for _, function := range n.inventory.Functions() {
		// A card that has left the rails may have come under a guard since.
		if len(likely[function.Address]) == 0 || function.CheckTouch(n.spec.OptIns) != nil {
			continue
		}
		card, err := n.host.Devices.Card(ctx, function.Address, n.spec.OptIns)
		if err != nil {
			return err
		}
		requests = append(requests, firmware.Request{Card: card, Names: card.NamesFor(likely[function.Address])})
	}
	_, err := n.host.Snapshot.Settings(ctx, append(requests, n.imageRequests(ctx)...)...)
	return err
}

// imageRequests has the settings that say what it takes to load each chip's image.
func (n *node) imageRequests(ctx context.Context) (requests []firmware.Request) {
	if !n.spec.Firmware.managed() {
		return nil
	}
	for _, p := range n.ports {
		// A version can be checked without the tool.
		if card, err := n.host.Devices.Card(ctx, p.address, n.spec.OptIns); err == nil {
			requests = append(requests, firmware.Request{Card: card, Names: card.NamesForImage()})
		}
	}
	return requests
}

// likelyValues has what the pool has set and will set on each function, if each serves the port that sysfs suggests.
func (n *node) likelyValues() map[pci.Address]firmware.Values {
	likely := map[pci.Address]firmware.Values{}
	for address, remembered := range n.memory.Functions {
		likely[address] = remembered.Originals
	}
	for _, p := range n.ports {
		function, err := n.inventory.Function(p.address)
		if err != nil {
			continue
		}
		// The port's own step reports a fault in its values.
		r, _ := n.recipeOf(p)
		chip := function.Chip.Address()
		if likely[chip] = likely[chip].With(r.chip); r.setsPorts() {
			values, _ := r.port(max(function.Port, p.position))
			likely[p.address] = likely[p.address].With(values).With(cards.PortProbe(function))
		}
	}
	return likely
}

// digest sums up what a plan rests on, as far as that does not depend on the configuration.
func (n *node) digest(ctx context.Context) string {
	sum := sha256.New()
	progress, _ := n.host.Snapshot.Progress(ctx)
	fmt.Fprintln(sum, n.host.Machine.ID(), progress.Record != nil)
	for _, function := range n.inventory.Functions() {
		remembered, managed := n.memory.Functions[function.Address]
		if !managed {
			continue
		}
		if read, err := cards.ReadSettings(ctx, n.host, function.Address, n.spec.OptIns, remembered.Originals); err == nil {
			fmt.Fprintln(sum, function.Chip.GUID, function.Chip.Firmware, read.Rows.Stored(remembered.Originals), read.Rows.Running(remembered.Originals, nil))
		}
	}
	for _, have := range n.ownInterfaces(ctx) {
		fmt.Fprintln(sum, have.Encode(), n.network.Snapshot(have))
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}
