package cabling

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	nodeName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]{0,252}$`)
	hostPortName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9 ._:/#()-]{0,63}$`)
	placeholder  = regexp.MustCompile(`^(?i:n/?a|nan|inf|null|none|tb[acd])$`)
	formulaError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])$`)

	// date matches 2-Jan, Jan-02, 02. Mrz, 1/2/27, 2027-01-02 with or without a time, and a date's serial number.
	date = regexp.MustCompile(`(?i)^(\d{1,2}[-. ]+\pL{3,9}\.?([-. ]+\d{2,4})?` +
		`|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\pL*[-. ]+\d{1,4}` +
		`|(\d{1,2}[-./]\d{1,2}[-./]\d{2,4}|\d{4}[-./]\d{1,2}[-./]\d{1,2})([ T][\d:]+.*)?|[34]\d{4})$`)

	number      = regexp.MustCompile(`^(\d{1,3})(?:[.,]0{1,2})?$`)
	otherNumber = regexp.MustCompile(`^[\d.,/ -]+$`)
)

// wholeNumber also reads 3.0 and 3,00, as a column with decimals is saved.
func wholeNumber(text string) (int, bool) {
	parts := number.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	return *numberIn(parts[1]), true
}

// numberIn reads the digits that a pattern has matched, and is nil if there are none.
func numberIn(digits string) *int {
	value, err := strconv.Atoi(digits)
	if err != nil {
		return nil
	}
	return &value
}

var (
	// switchPortName matches the ports of Cumulus Linux, NVOS and MLNX-OS, and Eth1/1 of other systems.
	switchPortName = regexp.MustCompile(`^(?:(swp\d{1,3}(?:s\d)?)|sw([a-d]?)(\d{1,3}p\d(?:s\d)?)|(?:ib)?((?:eth|ethernet)?\d{1,3}(?:/\d{1,3}){1,2}))$`)
	leadingZeros   = regexp.MustCompile(`(^|\D)0+(\d)`)
	subPortEnding  = regexp.MustCompile(`(s\d|/\d+)$`)
)

// switchPort spells a port as its switch does.
func switchPort(text string) (string, bool) {
	if value, ok := wholeNumber(text); ok {
		return strconv.Itoa(value), true
	}
	name := strings.Replace(strings.ToLower(text), "swp ", "swp", 1)
	parts := switchPortName.FindStringSubmatch(leadingZeros.ReplaceAllString(name, "$1$2"))
	switch {
	case parts == nil:
		return "", false
	case parts[3] != "":
		return "sw" + strings.ToUpper(parts[2]) + parts[3], true
	}
	return parts[1] + parts[4], true
}

// cageOf is the port that was split to make a sub-port, and any other port itself.
func cageOf(port string) string { return subPortEnding.ReplaceAllString(port, "") }

// railSpellings are the names of host ports that tell their rail.
var railSpellings = []struct {
	pattern    *regexp.Regexp
	firstPlane int
}{
	{regexp.MustCompile(`^(?:(?:eth|roce|nic)[_-]?)?(?:rail|r)[ _-]?(?P<rail>\d{1,3})$`), 0},
	// NVIDIA's names count planes from 0.
	{regexp.MustCompile(`^(?:(?:eth|roce|nic)[_-]?)?r(?P<rail>\d{1,3})[ _-]?p(?P<plane>\d)$`), 0},
	{regexp.MustCompile(`^(?:eth|roce|nic)[_-]?p(?P<plane>\d)[_-]?r(?P<rail>\d{1,3})$`), 0},
	{regexp.MustCompile(`^rail[ _-]?(?P<rail>\d{1,3})[ _-]plane[ _-]?(?P<plane>\d)$`), 0},
	// A node pool's names count a card's ports from 1.
	{regexp.MustCompile(`^rail[ _-]?(?P<rail>\d{1,3})[ _-]p(?P<plane>\d)$`), 1},
}

type hostPort struct {
	name        string
	rail, plane *int
}

func parseHostPort(text string) (hostPort, error) {
	if rail, ok := wholeNumber(text); ok {
		return hostPort{name: strconv.Itoa(rail), rail: &rail}, nil
	}
	if text != "" && (otherNumber.MatchString(text) || placeholder.MatchString(text) || !hostPortName.MatchString(text)) {
		return hostPort{}, fmt.Errorf("%+.60q is not one rail or host port, such as 0, rail0 or eth_r0_p1", text)
	}
	name := strings.ToLower(text)
	for _, spelling := range railSpellings {
		parts := spelling.pattern.FindStringSubmatch(name)
		if parts == nil {
			continue
		}
		port := hostPort{name: name, rail: numberIn(parts[spelling.pattern.SubexpIndex("rail")])}
		if at := spelling.pattern.SubexpIndex("plane"); at > 0 {
			plane := *numberIn(parts[at]) - spelling.firstPlane
			if plane < 0 {
				return hostPort{}, fmt.Errorf("%s is ambiguous: the first plane is rail%d_p1 in a node pool's names, and eth_r%[2]d_p0 in NVIDIA's; use one of those",
					text, *port.rail)
			}
			port.plane = &plane
		}
		return port, nil
	}
	return hostPort{name: text}, nil
}

var planePrefix = regexp.MustCompile(`^(?i:plane|p)[ _-]?`)

func parsePlane(text string) (*int, error) {
	if text == "" || text == "-" {
		return nil, nil
	}
	plane, ok := wholeNumber(planePrefix.ReplaceAllString(text, ""))
	if !ok {
		return nil, fmt.Errorf("%+.60q is not a plane; write a number from 0", text)
	}
	return &plane, nil
}
