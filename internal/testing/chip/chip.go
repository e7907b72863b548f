package chip

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
)

// Model is a kind of chip.
type Model struct {
	PCIDevice  uint16
	HardwareID uint32
}

// The models that mstflint 4.21 knows.
var (
	ConnectX6Dx = Model{PCIDevice: 0x101d, HardwareID: 0x212}
	ConnectX7   = Model{PCIDevice: 0x1021, HardwareID: 0x218}
)

// Card describes a chip to add. Only Addresses is required; the rest default to a ConnectX-7 that runs InfiniBand.
type Card struct {
	// Addresses has a full PCI address for each port, in the ports' order.
	Addresses []string
	Model     Model

	PartNumber, Description, PSID, Firmware string
	// GUID is the base GUID that mstflint prints. By default each card has its own.
	GUID uint64
	// Defaults overrides the factory's values.
	Defaults Values
}

// Chip is a card in a Store.
type Chip struct {
	Card

	dir        string
	parameters map[string]parameter
}

// The sizes of struct mailbox and of a PCI configuration space.
const (
	mailboxFileSize = 8 + 0x340
	configFileSize  = 256
)

// Add puts a card in the store, with every parameter at its default.
func (s *Store) Add(card Card) (*Chip, error) {
	if len(card.Addresses) == 0 {
		return nil, errors.New("a card needs a PCI address")
	}
	card.Model = cmp.Or(card.Model, ConnectX7)
	card.PSID, card.Firmware = cmp.Or(card.PSID, "MT_0000000838"), cmp.Or(card.Firmware, "28.39.1002")
	card.GUID = cmp.Or(card.GUID, 0x02<<56|uint64(crc32.ChecksumIEEE([]byte(card.Addresses[0])))<<8)
	card.Description = cmp.Or(card.Description, "Emulated ConnectX adapter")
	if len(card.Addresses) == 1 {
		card.PartNumber = cmp.Or(card.PartNumber, "MCX75310AAS-NEAT")
	}
	card.PartNumber = cmp.Or(card.PartNumber, "MCX755106AS-HEAT")

	parameters, err := s.database.parametersOf(card)
	if err != nil {
		return nil, err
	}
	c := &Chip{Card: card, dir: filepath.Join(s.Dir, "chips", card.Addresses[0]), parameters: parameters}
	errs := []error{
		writeFile(filepath.Join(c.dir, "mailbox"), make([]byte, mailboxFileSize), 0o644),
		os.Mkdir(filepath.Join(c.dir, string(Current)), 0o755),
		os.Mkdir(filepath.Join(c.dir, string(NextBoot)), 0o755),
		c.writeDefaults(),
		c.writeRegisters(),
	}
	for function, address := range card.Addresses {
		errs = append(errs, c.writeDevice(s.DeviceDir(address), function))
	}
	return c, errors.Join(errs...)
}

func (c *Chip) writeDevice(dir string, function int) error {
	linkType := c.parameters[fmt.Sprint("LINK_TYPE_P", function+1)]
	return errors.Join(
		writeFile(filepath.Join(dir, "vendor"), []byte("0x15b3\n"), 0o644),
		writeFile(filepath.Join(dir, "device"), fmt.Appendf(nil, "0x%04x\n", c.Model.PCIDevice), 0o644),
		writeFile(filepath.Join(dir, "config"), c.configSpace(function), 0o644),
		// The link-type script reads this: the chip, the TLV, the byte and the bit.
		writeFile(filepath.Join(dir, "link_type_field"),
			fmt.Appendln(nil, c.Addresses[0], linkType.file, linkType.word+3-linkType.shift/8, linkType.shift%8), 0o644),
	)
}

// configSpace is struct config of chip.c.
func (c *Chip) configSpace(function int) []byte {
	const hasCapabilities, gatewayOffset, vendorSpecific = 0x10, 0x40, 9
	config := make([]byte, configFileSize)
	binary.LittleEndian.PutUint16(config[0:], 0x15b3)
	binary.LittleEndian.PutUint16(config[2:], c.Model.PCIDevice)
	config[6], config[0x34], config[gatewayOffset] = hasCapabilities, gatewayOffset, vendorSpecific

	copy(config[0x80:], "emulated")
	binary.LittleEndian.PutUint32(config[0x88:], c.Model.HardwareID)
	binary.LittleEndian.PutUint32(config[0x8c:], uint32(function))
	copy(config[0x90:], c.Addresses[0])
	return config
}

// Hold takes the mailbox's semaphore, as another tool does during a command, or for good if it is killed then.
// Call it while no tool runs.
func (c *Chip) Hold() error { return c.writeSemaphore(1) }

// Release undoes Hold.
func (c *Chip) Release() error { return c.writeSemaphore(0) }

func (c *Chip) writeSemaphore(owner uint32) error {
	mailbox, err := os.OpenFile(filepath.Join(c.dir, "mailbox"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(binary.Write(mailbox, binary.LittleEndian, owner), mailbox.Close())
}
