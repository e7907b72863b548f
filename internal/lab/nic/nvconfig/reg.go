package nvconfig

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// regRequest is a run of mlxreg that gives its register by number, and its fields as BYTE.BIT:WIDTH=VALUE.
type regRequest struct {
	id, length    uint64
	indexes, data string
	get           bool
}

func (c *command) parseReg(args []string) (r regRequest, ok bool) {
	ok = true
	for i := 0; i < len(args) && ok; i++ {
		switch option := args[i]; {
		case option == "--get":
			r.get = true
		case option == "--yes":
			c.yes = true
		case i+1 == len(args):
			ok = false
		default:
			i++
			var err error
			switch option {
			case "-d":
				c.device = args[i]
			case "--reg_id":
				r.id, err = strconv.ParseUint(args[i], 0, 16)
			case "--reg_len":
				r.length, err = strconv.ParseUint(args[i], 0, 9)
			case "--indexes":
				r.indexes = args[i]
			case "--set":
				r.data = args[i]
			default:
				ok = false
			}
			ok = ok && err == nil
		}
	}
	return r, ok && c.device != "" && r.id != 0 && r.length != 0 && r.get == (r.data == "")
}

// merge writes the fields into a register's words.
func merge(words []uint32, lists ...string) error {
	for field := range strings.FieldsFuncSeq(strings.Join(lists, ","), func(r rune) bool { return r == ',' }) {
		var offset, bit, width, value uint64
		if _, err := fmt.Sscanf(strings.Replace(field, ".", " ", 1), "%v %d:%d=%v", &offset, &bit, &width, &value); err != nil {
			return fmt.Errorf("the lab does not simulate the field %s", field)
		}
		if offset%4 != 0 || offset/4 >= uint64(len(words)) || bit+width > 32 || value>>width != 0 {
			return fmt.Errorf("the field %s does not fit the register", field)
		}
		words[offset/4] = words[offset/4]&^uint32((1<<width-1)<<bit) | uint32(value<<bit)
	}
	return nil
}

func (c *command) reg(args []string) int {
	if len(args) == 1 && args[0] == "--version" {
		c.printf("%s, %s, Git SHA Hash: N/A\n", c.program, c.release)
		return exitOK
	}
	request, ok := c.parseReg(args)
	if !ok {
		return c.failure(fmt.Errorf("the lab does not simulate %s %s; it takes registers and fields only by number: "+
			"-d DEVICE --reg_id ID --reg_len BYTES [--indexes FIELDS], then --get or --set FIELDS, where a field is BYTE.BIT:WIDTH=VALUE",
			c.program, strings.Join(args, " ")))
	}
	chip, err := c.openChip()
	if err != nil {
		fmt.Fprintf(c.stderr, "-E- Failed to open device: %q, No such file or directory\n", c.device)
		return exitFailure
	}
	access := registerAccess{chip: chip}
	if c.env.Registers != nil {
		access.registers = c.env.Registers()
	}
	if err := c.sendRegister(request, access); err != nil {
		fmt.Fprintf(c.stderr, "-E- %s\n", err)
		return exitFailure
	}
	return exitOK
}

// sendRegister reads the register before a write too, as the real tool does.
func (c *command) sendRegister(r regRequest, access registerAccess) error {
	words := make([]uint32, (r.length+3)/4)
	if err := merge(words, r.indexes, r.data); err != nil {
		return err
	}
	if r.get {
		c.printf("Sending access register...\n\n")
	}
	if err := access.send(r.id, words, false); err != nil {
		return err
	}
	if r.get {
		c.printWords(words)
		return nil
	}
	_ = merge(words, r.indexes, r.data)
	c.printf("You are about to send access register id: %#04x with the following data:\n", r.id)
	c.printWords(words)
	if errors.Is(c.confirm("Do you want to continue ?"), errDeclined) {
		return nil
	}
	c.printf(" Sending access register...\n")
	return access.send(r.id, words, true)
}

func (c *command) printWords(words []uint32) {
	rule := strings.Repeat("=", 23)
	c.printf("Address    | Data\n%s\n", rule)
	for i, word := range words {
		c.printf("0x%08x | 0x%08x\n", 4*i, word)
	}
	c.printf("%s\n", rule)
}
