package chip

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The access registers whose answers never change. Where a register answers several questions, bits 31:16 say which.
const (
	generalInfo           = 0x9020         // MGIR
	columnsSupported      = 0x9034         // MNVGC
	componentStatus       = 0x9060         // MCQS
	componentCapabilities = 0x9061         // MCQI
	componentVersion      = 1<<16 | 0x9061 // MCQI
	componentControl      = 0x9062         // MCC
	deviceName            = 1<<16 | 0x9064 // MQIS
	deviceDescription     = 2<<16 | 0x9064 // MQIS
	registersSupported    = 0x907f         // MCAM
)

// register lays out big-endian words by their byte offsets.
func register(size int, words map[int]uint32) []byte {
	data := make([]byte, size)
	for offset, word := range words {
		binary.BigEndian.PutUint32(data[offset:], word)
	}
	return data
}

// Answer gives the chip a register that always reads as data, and makes it keep the requests for Request.
func (c *Chip) Answer(id uint16, data []byte) error {
	return errors.Join(
		writeFile(filepath.Join(c.dir, "registers", fmt.Sprintf("%08x", id)), data, 0o644),
		os.MkdirAll(filepath.Join(c.dir, "asked"), 0o755),
		os.MkdirAll(filepath.Join(c.dir, "written"), 0o755),
	)
}

// Request gives the bytes of a register's last read or write, and forgets them. It is nil if there was none.
func (c *Chip) Request(id uint16, write bool) ([]byte, error) {
	path := filepath.Join(c.dir, map[bool]string{false: "asked", true: "written"}[write], fmt.Sprintf("%08x", id))
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, errors.Join(err, os.Remove(path))
}

func (c *Chip) writeRegisters() error {
	var major, minor, patch uint32
	if _, err := fmt.Sscanf(c.Firmware, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return fmt.Errorf("firmware version %q: %w", c.Firmware, err)
	}
	const signedAndSecured, lastComponent, bootImage, presentAndActive = 3 << 24, 1 << 31, 1, 0x13
	const hasCapabilitiesAndVersion = 3

	general := register(0xa0, map[int]uint32{
		0: uint32(c.Model.PCIDevice), 4: uint32(len(c.Addresses)) << 16, 8: c.Model.HardwareID,
		0x20: signedAndSecured, 0x44: major, 0x48: minor, 0x4c: patch,
	})
	copy(general[0x30:0x40], c.PSID)
	version := register(0x94, map[int]uint32{0xc: 0x7c, 0x18: uint32(len(c.Firmware)), 0x1c: major<<24 | minor<<16 | patch})
	copy(version[0x38:], c.Firmware)

	for key, answer := range map[uint32][]byte{
		generalInfo:           general,
		columnsSupported:      register(4, map[int]uint32{0: 3}),
		componentStatus:       register(16, map[int]uint32{0: lastComponent, 4: bootImage, 8: presentAndActive}),
		componentCapabilities: register(0x94, map[int]uint32{0xc: 0x7c, 0x18: hasCapabilitiesAndVersion}),
		componentVersion:      version,
		componentControl:      register(0x20, nil),
		deviceName:            []byte(c.PartNumber),
		deviceDescription:     []byte(c.Description),
		registersSupported:    append(register(8, nil), bytes.Repeat([]byte{0xff}, 16)...),
	} {
		if err := writeFile(filepath.Join(c.dir, "registers", fmt.Sprintf("%08x", key)), answer, 0o644); err != nil {
			return err
		}
	}
	return nil
}
