package activation

import (
	"context"
	"errors"

	"terraform.local/fabric/connectx/internal/firmware"
	"terraform.local/fabric/connectx/internal/hostnet"
	"terraform.local/fabric/connectx/internal/inventory"
	"terraform.local/fabric/connectx/internal/pci"
	"terraform.local/fabric/connectx/internal/remote"
)

// Source is where an observation comes from: a run's first read, or the host as it is now.
type Source interface {
	Inventory(ctx context.Context) (*inventory.Host, error)
	Settings(ctx context.Context, requests ...firmware.Request) ([]firmware.Rows, error)
	Network(ctx context.Context, devices ...hostnet.Device) (*hostnet.State, error)
}

// Observation is what a host has of a goal.
type Observation struct {
	Inventory *inventory.Host

	// running is what each card runs of its targets.
	running map[pci.Address]firmware.Values
	cards   map[pci.Address]firmware.Card
	rows    map[pci.Address]firmware.Rows
	network *hostnet.State
}

// Observe reads what the goal needs, and changes nothing.
func Observe(ctx context.Context, source Source, goal Goal) (Observation, error) {
	seen, err := source.Inventory(ctx)
	if err != nil {
		return Observation{}, err
	}
	for _, address := range goal.Functions() {
		function, err := seen.Function(address)
		if err != nil {
			return Observation{}, err
		}
		// The resource behind the target has answered for the guards that can be waived.
		if err := function.CheckTouch(inventory.OptIns{UnreadableVPD: true}); err != nil {
			return Observation{}, err
		}
	}
	observed := Observation{
		Inventory: seen,
		running:   map[pci.Address]firmware.Values{},
		cards:     map[pci.Address]firmware.Card{},
		rows:      map[pci.Address]firmware.Rows{},
	}
	if err := observed.readCards(ctx, source, goal); err != nil {
		return Observation{}, err
	}
	if len(goal.Interfaces) > 0 {
		observed.network, err = source.Network(ctx, goal.Devices()...)
	}
	return observed, err
}

func (o Observation) readCards(ctx context.Context, source Source, goal Goal) error {
	var requests []firmware.Request
	for _, address := range goal.Cards() {
		function, _ := o.Inventory.Function(address)
		card, err := firmware.Open(o.Inventory, function)
		if err != nil {
			return err
		}
		requests = append(requests, firmware.Request{Card: card, Names: card.NamesFor(goal.Firmware[address])})
	}
	all, err := source.Settings(ctx, requests...)
	if err != nil {
		return err
	}
	for i, request := range requests {
		address := request.Card.Address
		o.cards[address], o.rows[address] = request.Card, all[i]
		o.running[address] = all[i].Running(goal.Firmware[address], goal.onChip(request.Card.Chip))
	}
	return nil
}

// onChip is what the goal wants of any of a chip's functions.
func (g Goal) onChip(chip *inventory.Chip) firmware.Values {
	values := firmware.Values{}
	for _, function := range chip.Functions {
		values = values.With(g.Firmware[function.Address])
	}
	return values
}

// fresh reads the host anew on every call.
type fresh struct {
	host remote.Runner
}

func (f fresh) Inventory(ctx context.Context) (*inventory.Host, error) {
	return inventory.Read(ctx, f.host)
}

func (f fresh) Network(ctx context.Context, devices ...hostnet.Device) (*hostnet.State, error) {
	return hostnet.Observe(ctx, f.host, devices)
}

func (f fresh) Settings(ctx context.Context, requests ...firmware.Request) ([]firmware.Rows, error) {
	answers, err := firmware.Query(ctx, f.host, requests...)
	rows := make([]firmware.Rows, len(answers))
	for i, answer := range answers {
		rows[i], err = answer.Rows, errors.Join(err, answer.Err)
	}
	return rows, err
}
