package adapter

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/provider/tfx"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

var spectrumXPath = path.Root("spectrum_x")

// checkProfile refuses, without a card, a faulty profile and what contradicts it.
func checkProfile(m model, port int, explicit firmware.Values) error {
	// The attribute's validator reports a selection that the profile lacks.
	selection, err := tfx.SpectrumX(m.stored().SpectrumX)
	if err != nil || selection.IsZero() {
		return nil //nolint:nilerr // see above
	}
	typed, _ := m.typedValues()
	if _, hasLayout := typed[firmware.NumPFs]; hasLayout {
		return tfx.At(path.Root("port_layout"), errors.New("spectrum_x decides the layout, so set only one of port_layout and spectrum_x"))
	}
	if typed[firmware.PortName(firmware.LinkType, port)] == firmware.LinkInfiniBand {
		return tfx.At(path.Root("link_type"), errors.New("spectrum_x makes the port Ethernet; remove it to run InfiniBand"))
	}
	if port != firmware.WholeChip && !selection.HasRDMA(port) {
		for _, name := range explicit.With(typed).Names() {
			if !firmware.PerFunction(name) {
				return tfx.At(spectrumXPath, fmt.Errorf("with hwplb all planes share the settings of port 1, so the card has no %s; set it on port 1", name))
			}
		}
	}
	return tfx.At(spectrumXPath, firmware.CheckProfile(selection))
}

// resolveProfile sets spectrum_x_parameters, which depend on the card. Without a host it goes by the prior state, if there is one.
func (c change) resolveProfile(ctx context.Context, host *fleet.Host) error {
	common := c.plan.stored()
	if common.SpectrumX.IsNull() {
		return nil
	}
	common.SpectrumXParameters = types.MapUnknown(types.StringType)
	selection, err := tfx.SpectrumX(common.SpectrumX)
	address, addressErr := common.Address()
	port, portKnown := c.plan.port()
	if err != nil || selection.IsZero() || addressErr != nil || !portKnown {
		return tfx.At(spectrumXPath, err)
	}
	var values firmware.Values
	switch {
	case host != nil:
		function, _, err := host.Devices.Locate(ctx, address, common.OptIns())
		if err != nil {
			return err
		}
		if common.profile, err = firmware.OpenProfile(selection, function.Chip.Family.Name); err != nil {
			return tfx.At(spectrumXPath, fmt.Errorf("%s: %w", function, err))
		}
		own, _ := ownValues(c.plan) // The plan reports a fault next.
		observed, err := readCard(ctx, host, common, common.profile.Values(port).With(own))
		if err != nil {
			return err
		}
		values = common.profile.Values(port).With(common.profile.Prerequisites(port, observed.Rows))
	case c.prior != nil && common.SpectrumX.Equal(c.prior.stored().SpectrumX):
		prior := c.prior.stored()
		if common.profile, err = firmware.OpenProfile(selection, prior.CardFamily.ValueString()); err != nil {
			return nil //nolint:nilerr // The card was never read, so the values stay unknown.
		}
		// The prior attribute may show drift, so only its names count. The prerequisites are among them.
		applied, _ := prior.lastWanted()
		values = applied.Only(prior.profileValues()).With(common.profile.Values(port))
	default:
		return nil
	}
	if own, err := ownValues(c.plan); err == nil {
		common.SpectrumXParameters = tfx.StringMap(values.Without(own).Formatted())
	}
	return nil
}

// profileValues reads spectrum_x_parameters. In a state, one that the card hides is firmware.Hidden.
func (m *storedModel) profileValues() firmware.Values {
	values := firmware.Values{}
	for name, text := range tfx.Texts(m.SpectrumXParameters) {
		value, err := firmware.ParseFormatted(map[string]string{name: text})
		if values[name] = value[name]; err != nil {
			values[name] = firmware.Hidden
		}
	}
	return values
}
