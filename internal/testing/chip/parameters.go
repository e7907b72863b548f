package chip

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Column is one of the three values that a parameter has.
type Column string

// The columns of `mstconfig -e query`.
const (
	Default  Column = "default"
	Current  Column = "current"
	NextBoot Column = "next"
)

// Values are parameters by the names that mstconfig shows: NUM_OF_VFS, LINK_TYPE_P2, MODULE_SPLIT_M0[3].
// A per-function parameter ends in its function's index, as in PF_TOTAL_SF@1. A field that mstconfig
// does not show goes by the database's names, as in nv_global_pci_cap.max_vfs_per_pf.
type Values map[string]uint32

// parameter is one number in one of the chip's TLVs.
type parameter struct {
	field
	bits
	// file is named after the TLV's type word.
	file string
}

// instances maps the suffix of each of a chip's TLVs of one class to its bits in the type word.
func (c Card) instances(class uint32) map[string]uint32 {
	all := map[string]uint32{}
	switch class {
	case classPort:
		for i := range uint32(len(c.Addresses)) {
			all[fmt.Sprint("_P", i+1)] = (i + 1) << 16
		}
	case classFunction:
		for i := range uint32(len(c.Addresses)) {
			all[fmt.Sprint("@", i)] = i << 10
		}
	case classModule:
		for i := range uint32(len(c.Addresses)) {
			all[fmt.Sprint("_M", i)] = i << 14
		}
	default:
		all[""] = 0
	}
	return all
}

func (db *database) parametersOf(card Card) (map[string]parameter, error) {
	parameters := map[string]parameter{}
	for _, f := range db.Fields {
		if slices.ContainsFunc(absentTLVs, func(prefix string) bool { return strings.HasPrefix(f.TLV, prefix) }) {
			continue
		}
		elements, err := f.elements()
		if err != nil {
			return nil, err
		}
		for suffix, instance := range card.instances(f.Class) {
			for i, place := range elements {
				name := cmp.Or(f.Parameter, f.TLV+"."+f.Name) + suffix
				if f.ArrayLength > 0 {
					name += fmt.Sprintf("[%d]", i)
				}
				parameters[name] = parameter{f, place, fmt.Sprintf("%08x", f.Class<<24|instance|f.ID)}
			}
		}
	}
	return parameters, nil
}

func (c *Chip) readTLV(column Column, file string) ([]byte, error) {
	tlv, err := os.ReadFile(filepath.Join(c.dir, string(column), file))
	if errors.Is(err, fs.ErrNotExist) && column != Default {
		return c.readTLV(Default, file)
	}
	return tlv, err
}

// Read returns every parameter of a column, from the chip's store.
func (c *Chip) Read(column Column) (Values, error) {
	values, tlvs := Values{}, map[string][]byte{}
	for name, p := range c.parameters {
		if tlvs[p.file] == nil {
			tlv, err := c.readTLV(column, p.file)
			if err != nil {
				return nil, err
			}
			tlvs[p.file] = tlv
		}
		values[name] = p.get(tlvs[p.file])
	}
	return values, nil
}

// Changed returns the parameters of a column that differ from their defaults. It leaves out what mstconfig has no name for.
func (c *Chip) Changed(column Column) (Values, error) {
	values, err := c.Read(column)
	if err != nil {
		return nil, err
	}
	defaults, err := c.Read(Default)
	for name, value := range values {
		if value == defaults[name] || c.parameters[name].Parameter == "" {
			delete(values, name)
		}
	}
	return values, err
}

// Write stores values in a column. Unlike mstconfig it checks no rule, and sets no valid bit.
func (c *Chip) Write(column Column, values Values) error {
	for name, value := range values {
		p, known := c.parameters[name]
		if !known || value > p.mask() {
			return fmt.Errorf("the chip at %s has no parameter %s that can hold %d", c.Addresses[0], name, value)
		}
		tlv, err := c.readTLV(column, p.file)
		if err != nil {
			return err
		}
		p.put(tlv, value)
		if err := writeFile(filepath.Join(c.dir, string(column), p.file), tlv, 0o644); err != nil {
			return err
		}
	}
	return nil
}
