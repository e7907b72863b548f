package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/hardware/spectrumx"
	"terraform.local/fabric/connectx/internal/host/firmware"
)

// profile is a built-in Spectrum-X profile that all of a node's rails run. The zero value is none.
type profile struct {
	selection spectrumx.Selection
	numVFs    int64
	// ownVFs marks a count other than the profile's.
	ownVFs bool
}

// ownVFCount is nil for the profile's count.
func (p profile) ownVFCount() *int64 {
	if !p.ownVFs {
		return nil
	}
	return &p.numVFs
}

func (n *node) hasProfile() bool { return !n.profile.selection.IsZero() }

func (p *port) runsProfile() bool { return p.have != nil && p.have.SpectrumX != nil }

// findProfile takes the profile that the node's interfaces name, if a pool with it would store nothing new.
func (n *node) findProfile() {
	if !slices.ContainsFunc(n.ports(), (*port).runsProfile) {
		return
	}
	for i, r := range n.rails {
		found, err := r.profile()
		if err == nil && (!n.uniform() || i > 0 && found != n.profile) {
			err = errors.New("its rails differ")
		}
		if err != nil {
			n.leaveOutProfile(err)
			return
		}
		n.profile = found
	}
}

func (n *node) leaveOutProfile(cause error) {
	n.profile = profile{}
	n.leaveOut("spectrum_x, because %v; the profile goes on running, but add it here before you give the pool roce or addresses", cause)
}

func (r rail) profile() (profile, error) {
	for _, p := range r.ports {
		switch {
		case !p.runsProfile():
			return profile{}, fmt.Errorf("%s runs no profile", p.function.Address)
		case p.have.SpectrumX.Own:
			return profile{}, errors.New("the host does not have the text of your own profile")
		}
	}
	selection := r.ports[0].have.SpectrumX.Selection
	stored, err := firmware.OpenProfile(selection, r.chip().Family.Name)
	if err != nil {
		return profile{}, err
	}
	if len(r.ports) != selection.Planes {
		return profile{}, fmt.Errorf("%s is not divided as %s divides it", r.address(), selection)
	}
	chipRows, ofChip := r.survey.Rows(r.chip().Address()), stored.Values(firmware.WholeChip)
	found := profile{selection: selection, numVFs: chipRows.Stored(firmware.VFValues(1)).VFCount()}
	if _, setsVFs := ofChip[firmware.NumVFs]; setsVFs && found.numVFs != ofChip.VFCount() {
		found.ownVFs, ofChip = true, ofChip.With(firmware.VFValues(found.numVFs))
	}
	err = checkStored(r.address(), chipRows, ofChip)
	for i, p := range r.ports {
		err = cmp.Or(err, checkStored(p.function.Address, r.survey.Rows(p.function.Address), stored.Values(max(p.function.Port, i+1))))
	}
	return found, err
}

// checkStored fails unless the function both stores and runs the values.
func checkStored(address pci.Address, rows firmware.Rows, want firmware.Values) error {
	other := firmware.Differing(want, rows.Stored(want)).With(firmware.Differing(want, rows.Running(want, nil)))
	if len(other) > 0 {
		return fmt.Errorf("%s differs from the profile in %s", address, strings.Join(other.Names(), ", "))
	}
	return nil
}

// fields take the place of the rails' mode. The profile holds until var.link_type asks for InfiniBand.
func (p profile) fields(m mode) fields {
	object := fields{{"version", quote(p.selection.Version)}}
	if p.selection.Multiplane != spectrumx.None {
		object.add("multiplane", quote(string(p.selection.Multiplane)))
		object.add("planes", p.selection.Planes)
	}
	if !m.converts() {
		return fields{{"spectrum_x", object.String()}}
	}
	converted := "var.link_type == " + quote(m.otherType)
	return fields{
		{"spectrum_x", converted + " ? null : " + object.String()},
		{m.attribute, converted + " ? " + quote(cmp.Or(m.otherValue, m.otherType)) + " : null"},
	}
}
