package nvconfig

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// scope says how many copies of a parameter a chip stores.
type scope int

const (
	perCard scope = iota
	perHost       // a lab chip has one host, so this is one copy too
	perPort
	perModule
	perFunction
)

type kind int

const (
	unsigned kind = iota
	enum
	hexadecimal
	blob
)

// param describes one parameter. It is never changed once a chip holds it.
type param struct {
	name   string
	tlv    string // the firmware record, which is written as a whole
	scope  scope
	kind   kind
	bits   int
	labels map[uint32]string
	length int    // of an array; 0 for a scalar
	field  string // an array's name within its TLV, which one error shows

	initial    uint32 // the default, unless the model has its own
	minimum    uint32
	maximum    uint32   // the firmware's limit; 0 for none
	olderBits  int      // the width before 4.33, if that was another
	gate       string   // the parameter that hides this one while it is 0
	gateOpenAt []uint32 // the gate's only values that show this one, if there are such
	validBit   string   // the parameter that a set of this one turns on
	readOnly   bool
	needs      feature

	since       int  // the first 4.x tool that knows the name
	lastOpen    int  // the last mstflint that knows it; 0 while all do
	otherLabels bool // learnt from a query, so there may be values beyond labels
}

// units is the range of port, module or function numbers that p has copies for.
func (p *param) units(ports, modules, function int) (first, last int) {
	switch p.scope {
	case perPort:
		return 1, ports
	case perModule:
		return 0, modules - 1
	case perFunction:
		return function, function
	default:
		return 0, 0
	}
}

// needsPower reports whether only a loss of power loads p.
func (p *param) needsPower() bool {
	switch p.name {
	case "NUM_OF_PF", "NUM_OF_PLANES", "MODULE_SPLIT":
		return true
	}
	return strings.HasPrefix(p.name, "INTERNAL_CPU_")
}

// format gives a value the way the tool prints it.
func (p *param) format(value uint32) string {
	label, labelled := p.labels[value]
	switch {
	case value == math.MaxUint32:
		return "N/A"
	case labelled:
		return fmt.Sprintf("%s(%d)", label, value)
	case p.kind == hexadecimal || p.kind == blob:
		return fmt.Sprintf("0x%X(%d)", value, value)
	default:
		return fmt.Sprint(value)
	}
}

// parse reads a value the way `set` does, with its error texts.
func (p *param) parse(r release, text string) (uint32, error) {
	base := 0
	if p.kind == hexadecimal || p.kind == blob {
		base = 16
	}
	value, err := r.parseC(text, base)
	if errors.Is(err, errOutOfRange) {
		return 0, err
	}
	if p.kind == enum {
		for number, label := range p.labels {
			if (err == nil && number == value) || strings.EqualFold(label, text) {
				return number, nil
			}
		}
		if err != nil || !p.otherLabels {
			return 0, refuse("Unknown value %s", text)
		}
	}
	if err != nil {
		return 0, err
	}
	bits := p.bits
	if p.olderBits != 0 && r.minor < 33 {
		bits = p.olderBits
	}
	if bits == 32 && value == math.MaxUint32 {
		return 0, refuse("The value %s is reserved and cannot be used", text)
	}
	if uint64(value) >= 1<<bits {
		return 0, refuse("The value %s is not valid,  as its size is %d bits", text, bits)
	}
	return value, nil
}

// refusal is an error in the real tool's own words, printed after "-E- ".
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

const (
	errNotANumber = refusal("Cannot parse the value")
	errOutOfRange = refusal("value is out of range")
)

// parseC is C's strtoul with base 0 or 16, over the whole text and within 32
// bits. Up to 4.21, the tool keeps the low bits of a larger number.
func (r release) parseC(text string, base int) (uint32, error) {
	if text == "" {
		return 0, nil
	}
	digits, negative := strings.CutPrefix(strings.TrimLeft(text, " \t\n\v\f\r"), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	switch {
	case strings.HasPrefix(strings.ToLower(digits), "0x"):
		digits, base = digits[2:], 16
	case base == 0 && strings.HasPrefix(digits, "0"):
		base = 8
	case base == 0:
		base = 10
	}
	value, err := strconv.ParseUint(digits, base, 64)
	if negative {
		value = -value
	}
	switch {
	case errors.Is(err, strconv.ErrSyntax), err != nil && r.minor <= 21:
		return 0, errNotANumber
	case err != nil, value > math.MaxUint32 && r.minor > 21:
		return 0, errOutOfRange
	}
	return uint32(value), nil
}

// whole is the index of a name that has none.
const whole = -1

// paramName is a name as typed, such as LINK_TYPE_P1 or MODULE_SPLIT_M0[3].
type paramName struct {
	text  string // without the index
	index int
}

func (n paramName) String() string {
	if n.index == whole {
		return n.text
	}
	return fmt.Sprintf("%s[%d]", n.text, n.index)
}

var unitSuffix = regexp.MustCompile(`^(.+)_(?:P([1-9])|M([0-9]))$`)

// split takes the port or module suffix off the name. Without one, the scope is perCard.
func (n paramName) split() (base string, s scope, unit int) {
	match := unitSuffix.FindStringSubmatch(n.text)
	switch {
	case match == nil:
		return n.text, perCard, 0
	case match[2] != "":
		return match[1], perPort, int(match[2][0] - '0')
	default:
		return match[1], perModule, int(match[3][0] - '0')
	}
}

// longestRange keeps a range such as [0..4000000000] from filling the memory.
// It is longer than any array, so a range cut to it is still refused.
const longestRange = 1024

// expandName turns NAME[0..3] into one name for each index.
func (r release) expandName(text string) ([]paramName, error) {
	name, rest, indexed := strings.Cut(text, "[")
	if !indexed {
		return []paramName{{text, whole}}, nil
	}
	indexes, _, closed := strings.Cut(rest, "]")
	if !closed {
		return nil, refusal("Expected a parameter with index")
	}
	left, right, isRange := strings.Cut(indexes, "..")
	if !isRange {
		right = left
	}
	var bounds [2]int
	for i, bound := range []string{left, right} {
		value, err := r.parseC(bound, 0)
		if errors.Is(err, errNotANumber) {
			return nil, refuse("Can not parse the index %s", bound)
		} else if err != nil {
			return nil, err
		}
		bounds[i] = int(min(value, math.MaxInt32-longestRange))
	}
	if bounds[0] > bounds[1] {
		return nil, refuse("Left index %d can not be greater than right index %d", bounds[0], bounds[1])
	}
	var names []paramName
	for i := bounds[0]; i <= bounds[1] && len(names) < longestRange; i++ {
		names = append(names, paramName{name, i})
	}
	return names, nil
}
