package chip

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os/exec"
	"sync"
)

const databasePath = "/usr/share/mstflint/mlxconfig_dbs/mlxconfig_host.db"

// The classes of TLV that exist more than once on a chip.
const (
	classPort     = 1
	classFunction = 3
	classModule   = 9
)

// database is the tool's own description of the TLVs, the records in which a chip stores its parameters.
type database struct {
	Fields []field
}

// field is one row of the database, with its TLV.
type field struct {
	TLV        string
	Class, ID  uint32
	TLVSize    int
	Capability int

	Name string
	// Parameter is the name that mstconfig shows, less any port or index. Most capabilities have none.
	Parameter string
	// Offset and Size are in bytes and bits, as in "0x4.16".
	Offset, Size string
	ArrayLength  int
}

// Class 6 describes configuration files, and not a chip.
const fieldsQuery = `select t.name TLV, t.class Class, t.id ID, t.size TLVSize, t.cap Capability, p.name Name,
	p.mlxconfig_name Parameter, p.offset Offset, p.size Size, p.array_length ArrayLength
	from params p join tlvs t on t.name = p.tlv_name where t.class != 6`

var loadDatabase = sync.OnceValues(func() (*database, error) {
	out, err := exec.Command("sqlite3", "-readonly", "-json", databasePath, fieldsQuery).Output()
	if err != nil {
		return nil, fmt.Errorf("sqlite3 cannot read %s: %w", databasePath, err)
	}
	var db database
	return &db, json.Unmarshal(out, &db.Fields)
})

// bits is a place in a TLV: width bits from bit shift of the big-endian word at byte word.
type bits struct{ word, shift, width int }

// elements is the place of each element of an array, or the one place of a number. What is wider than a word has none.
func (f field) elements() ([]bits, error) {
	var word, shift, sizeBytes, sizeBits int
	if _, err := fmt.Sscanf(f.Offset+" "+f.Size, "0x%x.%d 0x%x.%d", &word, &shift, &sizeBytes, &sizeBits); err != nil {
		return nil, fmt.Errorf("the place of %s.%s: %w", f.TLV, f.Name, err)
	}
	count := max(f.ArrayLength, 1)
	width := (8*sizeBytes + sizeBits) / count
	if width > 32 {
		return nil, nil
	}
	if f.ArrayLength == 0 {
		return []bits{{word, shift, width}}, nil
	}
	places := make([]bits, count)
	for i := range places {
		places[i] = bits{word + i*width/32*4, 32 - width - i*width%32, width}
	}
	return places, nil
}

func (b bits) mask() uint32 { return uint32(1<<b.width - 1) }

func (b bits) get(tlv []byte) uint32 {
	return binary.BigEndian.Uint32(tlv[b.word:]) >> b.shift & b.mask()
}

func (b bits) put(tlv []byte, value uint32) {
	others := binary.BigEndian.Uint32(tlv[b.word:]) &^ (b.mask() << b.shift)
	binary.BigEndian.PutUint32(tlv[b.word:], others|value<<b.shift)
}
