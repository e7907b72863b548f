package hostnet

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/pci"
)

// Encode spells the settings as key=value words, the same for equal settings.
//
// Hosts keep this text, so a key never changes its meaning, and a new key is
// left out when it is unset. Defaults are spelled out, so that they can change.
func (i Interface) Encode() string {
	words := []string{"device=" + i.Device.String()}
	if i.Addresses != nil {
		words = append(words, "addresses="+value(addressWords(i.Addresses)).String())
	}
	if i.MTU != 0 {
		words = append(words, fmt.Sprintf("mtu=%d", i.MTU))
	}
	if q := i.QoS; q != nil {
		words = append(words, fmt.Sprintf("qos=%s dscp=%d priority=%d cnp_dscp=%d cnp_priority=%d",
			q.Mode, q.DSCP, q.Priority, q.CNPDSCP, q.CNPPriority))
	}
	return strings.Join(words, " ")
}

// Decode reads and validates what Encode wrote. An unknown key is an error,
// because ignoring it would drop a setting.
func Decode(text string) (Interface, error) {
	decoded, err := decode(text)
	if err != nil {
		return Interface{}, fmt.Errorf("interface settings %q: %w", text, err)
	}
	return decoded, nil
}

func decode(text string) (Interface, error) {
	var decoded Interface
	qos := DefaultQoS("")
	seen := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(word, "=")
		if seen[key] {
			return Interface{}, fmt.Errorf("%q is given twice", key)
		}
		seen[key] = true
		if err := decoded.set(key, value, &qos); err != nil {
			return Interface{}, fmt.Errorf("%q: %w", key, err)
		}
	}
	if !seen["device"] {
		return Interface{}, errors.New("no device is named")
	}
	return decoded, decoded.Validate()
}

func (i *Interface) set(key, value string, qos *QoS) (err error) {
	qosNumbers := map[string]*int{"dscp": &qos.DSCP, "priority": &qos.Priority, "cnp_dscp": &qos.CNPDSCP, "cnp_priority": &qos.CNPPriority}
	if number, ok := qosNumbers[key]; ok {
		i.QoS = qos
		*number, err = strconv.Atoi(value)
		return err
	}
	switch key {
	case "device":
		i.Device, err = pci.Parse(value)
	case "addresses":
		if i.Addresses = []netip.Prefix{}; value == "none" {
			break
		}
		for text := range strings.SplitSeq(value, ",") {
			prefix, err := ParseAddress(text)
			if err != nil {
				return err
			}
			i.Addresses = append(i.Addresses, prefix)
		}
	case "mtu":
		i.MTU, err = strconv.Atoi(value)
	case "qos":
		i.QoS = qos
		qos.Mode, err = ParseMode(value)
	default:
		err = errors.New("unknown setting; if a later release wrote it, upgrade the provider")
	}
	return err
}
