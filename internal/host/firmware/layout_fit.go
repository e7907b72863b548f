package firmware

import (
	"fmt"
	"regexp"
	"slices"
)

var (
	cages = map[string]cage{connectX8: osfp, connectX7: qsfp112, blueField3: qsfp112}

	// An OEM's board has its own part number, so its description is matched too.
	severalCagesPart    = regexp.MustCompile(`^(900-9X81Q|MCX7\d{4}[46]|900-9D3\w\w-\w\wC)`)
	severalCagesProduct = regexp.MustCompile(`(?i)\b((dual|quad|two|four|[24])[- ]?ports?|[24]P|C8240|C8220)\b`)
	// oneCage matches the C8180 and C8280Z, the B3140 and the MCX715105AS.
	oneCage = regexp.MustCompile(`^(900-9X8[156]E|900-9D3[BD]4-00[ENP]N|MCX715105A)`)
)

// LayoutNames has, as its keys, the parameters that tell the card's layout. It is nil for a card that cannot be divided.
func (c Card) LayoutNames() Values {
	kind, divisible := cages[c.Chip.Family.Name]
	if !divisible || c.severalCages() {
		return nil
	}
	return kind.layouts()[0].Values()
}

func (c Card) severalCages() bool {
	return !oneCage.MatchString(c.Chip.PartNumber) &&
		(severalCagesPart.MatchString(c.Chip.PartNumber) || severalCagesProduct.MatchString(c.Chip.Product) || c.isC8240())
}

// hasSecondCage also goes by the firmware: a second port that has no lane of the first cage has a cage of its own.
func (c Card) hasSecondCage(rows Rows) bool {
	return c.severalCages() || rows.Has(PortName(LinkType, 2)) && rows[laneName(0)].Current != 0 && !rows.runsPort(2)
}

// CheckLayout refuses a card that the recipe is not for. Rows holds the recipe's parameters.
func (c Card) CheckLayout(layout Layout, rows Rows) error {
	kind, divisible := cages[c.Chip.Family.Name]
	firstLane := rows[laneName(0)]
	switch {
	case !divisible:
		return fmt.Errorf("%s is a %s, for which no port layout is known; remove port_layout", c, c.Chip.Family.Name)
	case c.hasSecondCage(rows):
		return fmt.Errorf("%s has more than one cage, and %q is a recipe for a card with one: it would take away or renumber the "+
			"other ports. Remove port_layout, and set link_type in each port's connectx_port_config, or in the pool", c, layout.Name)
	case kind != layout.cage:
		return fmt.Errorf("%s is a %s, which has no layout %q; use one of %s", c, c.Chip.Family.Name, layout.Name, kind.layoutNames())
	case firstLane.absence == unsupported:
		return fmt.Errorf("%s cannot divide its port: it has no %s with firmware %s. Update the firmware, or remove port_layout", c, laneSplit, c.Chip.Firmware)
	case firstLane.absence == unknownToTool:
		return fmt.Errorf("%s %s", c, c.problem(rows, laneName(0), nil))
	case int(c.Address.Function) >= layout.Ports:
		return fmt.Errorf("%s does not exist with port_layout %q; name the chip by %s", c, layout.Name, c.Address.Slot())
	}
	linkType := PortName(LinkType, 1)
	if row := rows[linkType]; row.readOnly && row.Next != layout.LinkType {
		return fmt.Errorf("%s can run only %s, so port_layout cannot be %q", c, LinkTypeName(row.Next), layout.Name)
	}
	return nil
}

// LayoutWarning returns a warning if the recipe is unverified on this card. It is empty when
// NVIDIA has published the recipe, or has made it the card's default.
func (c Card) LayoutWarning(layout Layout, rows Rows) string {
	recipe := layout.Values()
	switch {
	case len(Differing(recipe, rows.Defaults(recipe))) == 0:
		return ""
	case !slices.Contains(layout.published, c.Chip.Family.Name):
		return fmt.Sprintf("No NVIDIA source is known for %q on a %s: the recipe follows those of similar cards.", layout.Name, c.Chip.Family.Name)
	case !oneCage.MatchString(c.Chip.PartNumber):
		return fmt.Sprintf("NVIDIA's recipe for %q is for a %s with one cage, and this board is not known to be one.", layout.Name, c.Chip.Family.Name)
	}
	return ""
}
