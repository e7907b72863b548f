package network

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/spectrumx"
	"terraform.local/fabric/connectx/internal/host/inventory"
)

// SpectrumX is the run-time part of a Spectrum-X profile. It has the values of every card in the profile,
// so that it follows from the configuration alone. The host's card selects among them.
type SpectrumX struct {
	// Selection has no profile text, which would not fit in a target.
	Selection spectrumx.Selection
	// Own marks the values of a user's profile, which are encoded in full.
	Own   bool
	cards []cardValues
}

// cardValues has what the scripts use of a Runtime.
type cardValues struct {
	deviceID uint16
	spectrumx.Runtime
}

const (
	// daemonPath is also in scripts/congestion.sh.
	daemonPath = spectrumx.DaemonPath
	dcqcnSlot  = spectrumx.LastSlot
)

// registerLibrary is the part of the engine for Spectrum-X.
func registerLibrary() string {
	var fields value
	for _, f := range spectrumx.AccelerationFields {
		fields = append(fields, fmt.Sprintf("%s:%d:%d:%d:%d", f.Name, f.SelectBit, f.Byte, f.Bit, f.Width))
	}
	return assign("accl_fields", fields.argument()) + library("registers", "congestion")
}

// UseSpectrumX gives the Interface a profile's run-time settings, and its QoS unless it has one already. A zero selection changes nothing.
func (i *Interface) UseSpectrumX(selection spectrumx.Selection) error {
	if selection.IsZero() {
		return nil
	}
	profile, err := newSpectrumX(selection)
	if err != nil {
		return err
	}
	i.SpectrumX = profile
	if i.QoS != nil {
		return nil
	}
	if slices.ContainsFunc(profile.cards, func(card cardValues) bool { return card.QoS != profile.cards[0].QoS }) {
		return errors.New("the profile's cards differ in qos; give them the same, or set the interface's own qos")
	}
	i.QoS = new(profile.qos())
	return nil
}

func (x *SpectrumX) qos() QoS {
	qos := DefaultQoS(Lossless)
	qos.Priority, qos.CNPDSCP = x.cards[0].QoS.PFCPriority, x.cards[0].QoS.CNPDSCP
	return qos
}

// OwnQoS is nil if the QoS is that of a built-in profile.
func (i Interface) OwnQoS() *QoS {
	if x := i.SpectrumX; x != nil && !x.Own && i.QoS != nil && slices.Equal(wordsOf(new(x.qos()).Attributes()), wordsOf(i.QoS.Attributes())) {
		return nil
	}
	return i.QoS
}

func newSpectrumX(selection spectrumx.Selection) (*SpectrumX, error) {
	recipes, err := selection.Recipes()
	if err != nil {
		return nil, err
	}
	profile := &SpectrumX{Selection: selection, Own: selection.Profile != ""}
	profile.Selection.Profile = ""
	for _, recipe := range recipes {
		id, known := inventory.DeviceIDOf(recipe.Family)
		if !known {
			return nil, fmt.Errorf("this release does not know the profile's card %s; remove it from the profile, or upgrade the provider", recipe.Family)
		}
		profile.cards = append(profile.cards, cardValues{id, recipe.Runtime})
	}
	return profile, profile.validate()
}

// validate keeps to what fits the registers. It also checks decoded values, which no profile's parser has seen.
func (x *SpectrumX) validate() error {
	var p problems
	p.refuse(!spectrumx.IsVersion(x.Selection.Version), "version", "%q is not a version", x.Selection.Version)
	p.refuse(len(x.cards) == 0, "profile", "it has no card")
	for _, card := range x.cards {
		for _, field := range card.Acceleration {
			p.check("roce_accl", field.Check())
		}
		for _, algorithm := range card.Algorithms {
			p.check("slot", checkRange(algorithm.Slot, 0, dcqcnSlot))
		}
		for _, tuning := range card.Tuning {
			p.check("slot", checkRange(tuning.Slot, 0, dcqcnSlot))
			p.check("index", checkRange(tuning.Index, 0, spectrumx.MaxTuningIndex))
			p.refuse(!spectrumx.IsName(tuning.Name), "name", "%q is not a name of lower-case letters, digits and underscores", tuning.Name)
		}
		p.check("inter_packet_gap", checkRange(card.InterPacketGap, 0, spectrumx.MaxGap))
		if len(p) > 0 {
			break
		}
	}
	return errors.Join(p...)
}

func (i Interface) validateSpectrumX(p *problems) {
	if i.SpectrumX != nil {
		p.refuse(i.Device.Named(), "spectrum_x", "the profile is for one port of a card; give its pci_address in place of interface")
		p.check("spectrum_x", i.SpectrumX.validate())
	}
}

// spectrumXFields encodes the selection as VERSION,MULTIPLANE,PLANES, and a user's values as DEVICE_ID/NAME:VALUE,... for each card.
func (i *Interface) spectrumXFields() []Attribute {
	selection, values := Field{Decode: i.decodeSelection}, Field{Decode: i.decodeCards}
	if x := i.SpectrumX; x != nil {
		selection.Text = fmt.Sprintf("%s,%s,%d", x.Selection.Version, x.Selection.Multiplane, x.Selection.Planes)
		if x.Own {
			var cards []string
			for _, card := range x.cards {
				cards = append(cards, card.encode())
			}
			values.Text = strings.Join(cards, ";")
		}
	}
	// The values come first, so that the selection's decoder knows whether to look for a built-in profile.
	return []Attribute{{Name: "spectrum_x_values", Field: values}, {Name: "spectrum_x", Field: selection}}
}

func (i *Interface) decodeSelection(text string) (err error) {
	parts := strings.Split(text, ",")
	if len(parts) != 3 {
		return fmt.Errorf("%q is not VERSION,MULTIPLANE,PLANES", text)
	}
	selection := spectrumx.Selection{Version: strings.Clone(parts[0])}
	if selection.Multiplane, err = spectrumx.ParseMultiplane(parts[1]); err != nil {
		return err
	}
	if selection.Planes, err = strconv.Atoi(parts[2]); err != nil {
		return err
	}
	if i.SpectrumX != nil {
		i.SpectrumX.Selection = selection
		return nil
	}
	i.SpectrumX, err = newSpectrumX(selection)
	return err
}

const firstPlaneECN = "ecn:first_plane"

func (c cardValues) encode() string {
	items := slices.Concat(c.accelerationWords(), c.slotWords(), value{fmt.Sprint("ipg:", c.InterPacketGap)})
	for _, t := range c.Tuning {
		items = append(items, fmt.Sprintf("%d.%d.%s:%d", t.Slot, t.Index, t.Name, t.Value))
	}
	if c.ECNOnFirstPlaneOnly {
		items = append(items, firstPlaneECN)
	}
	return fmt.Sprintf("%x/%s", c.deviceID, strings.ReplaceAll(strings.Join(items, ","), "=", ":"))
}

func (i *Interface) decodeCards(text string) error {
	i.SpectrumX = &SpectrumX{Own: true}
	for encoded := range strings.SplitSeq(strings.Clone(text), ";") {
		idText, items, _ := strings.Cut(encoded, "/")
		id, err := strconv.ParseUint(idText, 16, 16)
		if err != nil {
			return err
		}
		card := cardValues{deviceID: uint16(id)}
		for item := range strings.SplitSeq(items, ",") {
			if err := card.decodeItem(item); err != nil {
				return fmt.Errorf("%q: %w", item, err)
			}
		}
		i.SpectrumX.cards = append(i.SpectrumX.cards, card)
	}
	return nil
}

func (c *cardValues) decodeItem(item string) error {
	name, text, _ := strings.Cut(item, ":")
	if item == firstPlaneECN {
		c.ECNOnFirstPlaneOnly = true
		return nil
	}
	if slotText, isSlot := strings.CutPrefix(name, "slot"); isSlot {
		slot, slotErr := strconv.Atoi(slotText)
		state, stateErr := oneOf("a slot's state", slotOff, slotOn, slotCounting)(text)
		c.Algorithms = append(c.Algorithms, spectrumx.Algorithm{Slot: slot, Enabled: state != slotOff, Counters: state == slotCounting})
		return errors.Join(slotErr, stateErr)
	}
	number, err := strconv.ParseUint(text, 10, 32)
	switch parts := strings.Split(name, "."); {
	case name == "ipg":
		c.InterPacketGap = int(number)
	case len(parts) == 3:
		slot, slotErr := strconv.Atoi(parts[0])
		index, indexErr := strconv.Atoi(parts[1])
		c.Tuning = append(c.Tuning, spectrumx.Tuning{Slot: slot, Index: index, Name: parts[2], Value: uint32(number)})
		return errors.Join(err, slotErr, indexErr)
	default:
		c.Acceleration = append(c.Acceleration, spectrumx.Field{Name: name, Value: uint32(number)})
	}
	return err
}
