package firmware

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/spectrumx"
)

// MaxPorts is the number of ports of the finest layout.
const MaxPorts = 8

// Profile is what a Spectrum-X profile stores on one family of cards. The zero value stores nothing.
type Profile struct {
	Selection spectrumx.Selection
	// Layout is nil if the profile leaves the cage as it is.
	Layout *Layout

	// values goes by port number, or WholeChip. It has neither the layout nor the link types.
	values map[int]Values
}

// CheckProfile finds the faults in a selection's stored settings, for every family that it has.
func CheckProfile(selection spectrumx.Selection) error {
	if selection.IsZero() {
		return nil
	}
	recipes, err := selection.Recipes()
	for _, recipe := range recipes {
		if _, err := readProfile(selection, recipe); err != nil {
			return err
		}
	}
	return err
}

// OpenProfile gives a selection's stored settings for a family such as "ConnectX-8".
func OpenProfile(selection spectrumx.Selection, family string) (Profile, error) {
	if selection.IsZero() {
		return Profile{}, nil
	}
	recipe, err := selection.Recipe(family)
	if err != nil {
		return Profile{}, err
	}
	return readProfile(selection, recipe)
}

func readProfile(selection spectrumx.Selection, recipe spectrumx.Recipe) (Profile, error) {
	p := Profile{Selection: selection, values: map[int]Values{}}
	if recipe.Layout != "" {
		layout, err := ParseLayout(recipe.Layout)
		if err != nil {
			return Profile{}, spectrumx.ErrorAt(recipe.LayoutLine, err)
		}
		p.Layout = &layout
	}
	// In the order of the file, so that a later name wins over an earlier one for the same value.
	byLine := func(a, b string) int { return recipe.Parameters[a].Line - recipe.Parameters[b].Line }
	for _, key := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(recipe.Parameters))), byLine) {
		if err := p.add(key, recipe.Parameters[key].Value); err != nil {
			return Profile{}, spectrumx.ErrorAt(recipe.Parameters[key].Line, err)
		}
	}
	return p, nil
}

// add gives a parameter to the chip, to the port that its suffix names, or else to every port.
func (p Profile) add(key, text string) error {
	first, last := 1, MaxPorts
	switch port := int(portNumber(key)); {
	case key == NumVFs, key == SRIOVEnable:
		// A user's parameters may not have these, since num_vfs owns them.
		value, err := parseValue(key, text)
		p.values[WholeChip] = p.values[WholeChip].With(Values{key: value})
		return err
	case strings.HasPrefix(key, LinkType):
		return fmt.Errorf("every port of a profile runs Ethernet; remove %s", key)
	case OfChip(key):
		first, last = WholeChip, WholeChip
	case port > 0:
		first, last = port, port
	}
	for port := first; port <= last; port++ {
		values, err := ParseParameter(key, text, port)
		if err == nil && p.Layout != nil {
			err = p.Layout.CheckParameters(values)
		}
		if err != nil {
			return err
		}
		p.values[port] = p.values[port].With(values)
	}
	return nil
}

// Values gives what the profile stores for a port or for WholeChip. The chip's include the layout, and a port's its link type.
func (p Profile) Values(port int) Values {
	switch {
	case p.Selection.IsZero():
		return nil
	case port == WholeChip && p.Layout != nil:
		return p.values[port].With(p.Layout.Values())
	case port == WholeChip:
		return p.values[port].With(nil)
	}
	values := p.values[port].With(Values{PortName(LinkType, port): LinkEthernet})
	if p.Layout != nil {
		return p.Layout.OfItsPorts(values)
	}
	return values
}

// Prerequisites gives the parameters that the card has, and that hide one of the profile's for that port or WholeChip.
// Each keeps the value that it runs if that hides nothing.
func (p Profile) Prerequisites(port int, rows Rows) Values {
	needed, values := Values{}, p.Values(port)
	for name := range values {
		prerequisite, meets, has := prerequisiteOf(name)
		if !has || !rows.Has(prerequisite) || OfChip(prerequisite) != (port == WholeChip) {
			continue
		}
		if needed[prerequisite] = rows[prerequisite].Current; !meets(needed[prerequisite]) {
			needed[prerequisite] = valueThatShows(name)
		}
	}
	return needed.Without(values)
}

// Explain adds the next step to a card's refusal, if the card lacks one of the profile's parameters for these ports.
func (p Profile) Explain(refusal error, rows Rows, ports ...int) error {
	for _, port := range ports {
		for name := range p.Values(port) {
			if refusal != nil && rows[name].absence == unsupported && strings.Contains(refusal.Error(), "does not support "+name+" ") {
				return fmt.Errorf("%w\n\nThe profile of %s needs it. Update the firmware first, or give spectrum_x a profile without it", refusal, p.Selection)
			}
		}
	}
	return refusal
}

// CheckProfileLayout is CheckLayout in the words of spectrum_x.
func (c Card) CheckProfileLayout(p Profile, rows Rows) error {
	if p.Layout == nil {
		return nil
	}
	if c.hasSecondCage(rows) {
		return fmt.Errorf("%s has more than one cage, and %s divides a card with one: it would take away or renumber the other ports. "+
			`Use multiplane = "none"`, c, p.Selection)
	}
	if err := c.CheckLayout(*p.Layout, rows); err != nil {
		return fmt.Errorf("%s needs the port_layout %q: %w", p.Selection, p.Layout.Name, err)
	}
	return nil
}
