package firmware

import (
	"slices"
	"sync"
)

// The firmware ignores some parameters unless their valid bit is on, and that bit can be a parameter
// too: PF_DEVICE_ID has PF_DEVICE_ID_ENABLE. The tool turns the bit on whenever it sets the parameter.
// So whoever manages a parameter also manages its valid bit.

// validBitOf names a parameter's valid bit.
func validBitOf(toolName string) (bit string, has bool) {
	entry, _ := definitionOf(toolName)
	return entry.validBit, entry.validBit != ""
}

// governedBy lists the parameters of each valid bit.
var governedBy = sync.OnceValue(func() map[string][]string {
	governed := map[string][]string{}
	for _, entry := range definitions() {
		if entry.validBit != "" {
			governed[entry.validBit] = append(governed[entry.validBit], entry.name)
		}
	}
	return governed
})

func isValidBit(toolName string) bool { return governedBy()[toolName] != nil }

// writableBit names a parameter's valid bit, if the card shows both and lets the bit be set.
func (r Rows) writableBit(name string) (string, bool) {
	bit, has := validBitOf(name)
	return bit, has && r.Has(name) && r.Has(bit) && !r[bit].readOnly
}

// WithValidBits adds the valid bits that want does not name. A value other than the default needs its bit on.
// A default leaves the bit as it is stored, so that writing one down restricts nothing.
func (r Rows) WithValidBits(want Values) Values {
	bits := Values{}
	for name, value := range want {
		bit, writable := r.writableBit(name)
		switch {
		case !writable:
		case value != r[name].Default:
			bits[bit] = 1
		default:
			bits[bit] = max(bits[bit], r[bit].Next)
		}
	}
	return bits.With(want)
}

// WithValidBitsOn is WithValidBits for a function that cannot be read yet, because a split has yet to bring it.
func (v Values) WithValidBitsOn() Values {
	bits := Values{}
	for name := range v {
		if bit, has := validBitOf(name); has {
			bits[bit] = 1
		}
	}
	return bits.With(v)
}

// Dropped gives those of originals that want no longer manages, by name or as a valid bit.
func Dropped(originals, want Values) Values {
	dropped := originals.With(nil)
	for name := range want {
		bit, _ := validBitOf(name)
		delete(dropped, name)
		delete(dropped, bit)
	}
	return dropped
}

// CompleteOriginals adds the valid bits that were not recorded with their parameters' original values.
func (r Rows) CompleteOriginals(originals Values) Values {
	bits := Values{}
	for name := range originals {
		if bit, writable := r.writableBit(name); writable {
			bits[bit] = r.originalBit(bit, originals)
		}
	}
	if len(bits) == 0 {
		return originals
	}
	return bits.With(originals)
}

// originalBit works out what a valid bit was before its parameters were written. In doubt it gives
// the default: PCI_BUS0_RESTRICT, left on over a default speed or width, boots the card at Gen1 or x1.
func (r Rows) originalBit(bit string, originals Values) int64 {
	var loaded, customized, atDefault bool
	for _, name := range governedBy()[bit] {
		if !r.Has(name) {
			continue
		}
		original, recorded := originals[name]
		if !recorded {
			original = r[name].Next
		}
		entry, _ := definitionOf(name)
		loaded = loaded || recorded && r.running(name) != original
		customized = customized || original != r[name].Default
		atDefault = atDefault || original == r[name].Default && entry.bits > 1
	}
	switch {
	case r.running(bit) == 0:
		// A write only ever turned it on.
		return 0
	case customized && (!loaded || !atDefault), r[bit].Default == Hidden:
		return 1
	}
	return r[bit].Default
}

// keepValidBits adds to writes each valid bit that must stay off although the tool turns it on.
func (r Rows) keepValidBits(writes, want Values) Values {
	kept := writes.With(nil)
	for name := range writes {
		if bit, writable := r.writableBit(name); writable && want[bit] == 0 {
			kept[bit] = 0
		}
	}
	return kept
}

// inSetOrder puts the valid bits last. The tool takes its arguments in order, so a later parameter would turn its bit on again.
func inSetOrder(writes Values) []string {
	parameters := slices.DeleteFunc(writes.Names(), isValidBit)
	bits := slices.DeleteFunc(writes.Names(), func(name string) bool { return !isValidBit(name) })
	return slices.Concat(parameters, bits)
}

// Affects reports whether a write of these values sets the parameter, by name or as a valid bit.
func (v Values) Affects(toolName string) bool { return len(Dropped(Values{toolName: 0}, v)) == 0 }
