package pool

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"terraform.local/fabric/connectx/internal/host/firmware"
)

// recipe is the stored settings that a Spec asks of a card, sorted by whose they are.
type recipe struct {
	chip firmware.Values
	// portParameters and portPresets become values only for a given port.
	portParameters map[string]string
	portPresets    []firmware.Preset
	presets        []firmware.Preset
	// profile is beneath all of those. Its layout is the one in Ports.
	profile firmware.Profile
	Ports
}

// recipeFor is for a card of a family, which only a profile depends on. It fails with a *SpecError that names no node.
func (s Spec) recipeFor(ports Ports, family string) (recipe, error) {
	profile, err := firmware.OpenProfile(ports.SpectrumX, family)
	if err != nil {
		return recipe{}, &SpecError{Attribute: "spectrum_x", Err: err}
	}
	ports.Layout = cmp.Or(profile.Layout, ports.Layout)
	r := recipe{Ports: ports, profile: profile, chip: profile.Values(firmware.WholeChip), portParameters: map[string]string{}}
	for _, name := range s.Presets {
		if preset, err := firmware.ParsePreset(name, firmware.WholeChip); err == nil {
			r.presets, r.chip = append(r.presets, preset), r.chip.With(preset.Values(firmware.WholeChip))
		} else if preset, err := firmware.ParsePreset(name, 1); err == nil {
			r.presets, r.portPresets = append(r.presets, preset), append(r.portPresets, preset)
		} else {
			return r, &SpecError{Attribute: "presets", Err: fmt.Errorf("%q is not a preset; use one of %s", name, strings.Join(firmware.PresetNames(), ", "))}
		}
	}
	chipParameters := map[string]string{}
	for key, text := range s.Parameters {
		if firmware.OfChip(key) {
			chipParameters[key] = text
		} else {
			r.portParameters[key] = text
		}
	}
	values, _, err := firmware.ParseParameters(chipParameters, firmware.WholeChip)
	if r.chip = r.chip.With(values); err == nil && ports.Layout != nil {
		err, r.chip = ports.Layout.CheckParameters(values), r.chip.With(ports.Layout.Values())
	}
	if err != nil {
		return r, &SpecError{Attribute: "parameters", Err: err}
	}
	if s.NumVFs != nil {
		r.chip = r.chip.With(firmware.VFValues(*s.NumVFs))
	}
	return r, nil
}

// setsPorts reports values that need a port's number.
func (r recipe) setsPorts() bool {
	return r.Layout == nil && r.LinkType != "" || !r.SpectrumX.IsZero() || len(r.portParameters)+len(r.portPresets) > 0
}

// port gives the values of the port with that number. A layout's link types are among the chip's.
func (r recipe) port(number int) (firmware.Values, error) {
	explicit, _, err := firmware.ParseParameters(r.portParameters, number)
	if err != nil {
		return nil, err
	}
	values := r.profile.Values(number)
	for _, preset := range r.portPresets {
		values = values.With(preset.Values(number))
	}
	switch values = values.With(explicit); {
	case r.Layout != nil:
		values, err = r.Layout.OfItsPorts(values), r.Layout.CheckParameters(explicit)
	case r.LinkType != "":
		values[firmware.PortName(firmware.LinkType, number)], err = firmware.ParseLinkType(string(r.LinkType))
	}
	return values, err
}

// recipeOf gives the recipe for the card of a port's rail.
func (n *node) recipeOf(p *port) (recipe, error) {
	card, err := n.inventory.Function(p.rail.Address)
	if err != nil {
		return recipe{}, err
	}
	family := card.Chip.Family.Name
	if r, made := n.recipes[family]; made {
		return r, nil
	}
	r, err := n.spec.recipeFor(p.ofRail, family)
	if fault, is := errors.AsType[*SpecError](err); is {
		return r, &SpecError{Attribute: fault.Attribute, Node: n.name, Port: p.rail.Name, Err: fmt.Errorf("%s: %w", card, fault.Err)}
	}
	n.recipes[family] = r
	return r, nil
}
