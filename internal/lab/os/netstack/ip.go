package netstack

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// ipCall is a run of ip, after iproute2 6.1. Usage texts are cut to their first line.
type ipCall struct {
	*call
	json, oneLine, details, brief, numeric bool
	family                                 int // 4, 6, or 0 for both
}

func runIP(base *call) error {
	c := &ipCall{call: base}
	err := c.run()
	c.settle()
	if refusal, ok := errors.AsType[kernelError](err); ok {
		return fail(2, "Error: %s.", refusal)
	}
	if errno, ok := errors.AsType[netlinkError](err); ok {
		return fail(2, "RTNETLINK answers: %s", errno)
	}
	return err
}

func (c *ipCall) run() error {
	for c.more() && strings.HasPrefix(c.args[0], "-") {
		option := c.next()
		if strings.HasPrefix(option, "--") {
			option = option[1:]
		}
		switch name := expand(option[1:], "4", "6", "details", "oneline", "Version", "brief", "json", "Numeric"); {
		case name == "4" || name == "6":
			c.family = choose(name == "4", 4, 6)
		case name == "details":
			c.details = true
		case name == "oneline":
			c.oneLine = true
		case name == "brief" && option != "-b": // -b is -batch
			c.brief = true
		case name == "Numeric":
			c.numeric = true
		case name == "json":
			c.json = true
		case name == "Version":
			c.printf("ip utility, iproute2-%s\n", c.iproute2Version())
			return nil
		default:
			return fail(255, `Option "%s" is unknown, try "ip -help".`, option)
		}
	}
	if !c.more() {
		return fail(255, "Usage: ip [ OPTIONS ] OBJECT { COMMAND | help }")
	}
	word := c.next()
	object := expand(word, "address", "route", "rule", "link")
	if object == "" {
		return fail(1, `Object "%s" is unknown, try "ip help".`, word)
	}
	word = choose(c.more(), c.next(), "show")
	for _, verb := range ipVerbs[object] {
		if expand(word, strings.Fields(verb.names)...) != "" {
			return verb.run(c)
		}
	}
	return fail(255, `Command "%s" is unknown, try "ip %s help".`, word, object)
}

// ipVerbs are in the order in which ip tries abbreviations: `ip link s` is set, and `ip route s` is show.
var ipVerbs = map[string][]struct {
	names string
	run   func(*ipCall) error
}{
	"link": {
		{"add", (*ipCall).linkAdd}, {"set change", (*ipCall).linkSet}, {"delete", (*ipCall).linkDelete}, {"show list lst", (*ipCall).linkShow},
		{"property", (*ipCall).linkProperty},
	},
	"rule": {
		{"show list lst", (*ipCall).ruleShow},
		{"add", func(c *ipCall) error { return c.ruleChange("add") }},
		{"delete", func(c *ipCall) error { return c.ruleChange("del") }},
	},
	"address": {
		{"add", func(c *ipCall) error { return c.addressAdd(false) }},
		{"replace", func(c *ipCall) error { return c.addressAdd(true) }},
		{"delete", (*ipCall).addressDelete},
		{"show list lst", (*ipCall).addressShow},
		{"flush", (*ipCall).addressFlush},
	},
	"route": {
		{"add", routeAdder("add")},
		{"replace", routeAdder("replace")},
		{"append", routeAdder("append")},
		{"delete", func(c *ipCall) error { return c.routeChange(c.deleteRoute, false) }},
		{"show list lst", (*ipCall).routeShow},
		{"get", (*ipCall).routeGet},
		{"flush", (*ipCall).routeFlush},
	},
}

func (s *Stack) iproute2Version() string { return choose(s.options.DCBAppTriples, "6.5.0", "6.1.0") }

// grammar is the keywords of one verb. A word that is none of them is a value of the implied keyword.
type grammar struct {
	flags   map[string]func()
	values  map[string]func(string) error
	implied string
}

func (c *ipCall) parse(g grammar) error {
	seen := false
	for c.more() {
		keyword := c.next()
		if set := g.flags[keyword]; set != nil {
			set()
			continue
		}
		value := keyword
		switch {
		case g.values[keyword] == nil:
			keyword = g.implied
		case !c.more():
			return errIncomplete
		default:
			value = c.next()
		}
		if keyword == g.implied && seen {
			return fail(255, `Error: either "%s" is duplicate, or "%s" is a garbage.`, keyword, value)
		}
		seen = seen || keyword == g.implied
		if err := g.values[keyword](value); err != nil {
			return err
		}
	}
	return nil
}

// wrongArgument takes the reason as ip words it, which for most ends in a newline of its own.
func wrongArgument(value, reason string) error {
	return fail(255, "Error: argument \"%s\" is wrong: %s", value, reason)
}

func intoText(into *string) func(string) error {
	return func(value string) error { *into = value; return nil }
}

// numberNames are the words that ip has for the values of one field.
type numberNames map[uint32]string

var (
	tableNames    = numberNames{tableDefault: "default", tableMain: "main", tableLocal: "local"}
	scopeNames    = numberNames{scopeGlobal: "global", 200: "site", scopeLink: "link", scopeHost: "host"}
	protocolNames = numberNames{0: "unspec", 1: "redirect", protocolKernel: "kernel", protocolBoot: "boot", 4: "static", 9: "ra", 16: "dhcp", 186: "bgp"}
)

func (c *ipCall) name(names numberNames, number uint32) string {
	if name, ok := names[number]; ok && !c.numeric {
		return name
	}
	return fmt.Sprint(number)
}

// into reads a name, or a number of so many bits.
func (n numberNames) into(into *uint32, size int, reason string) func(string) error {
	return func(value string) error {
		for number, name := range n {
			if name == value {
				*into = number
				return nil
			}
		}
		number, ok := parseNumber(value, size)
		if !ok {
			return wrongArgument(value, reason)
		}
		*into = number
		return nil
	}
}

func (c *ipCall) wants(ip netip.Addr) bool { return c.family == 0 || ip.Is4() == (c.family == 4) }

func (c *ipCall) notA(what, value string) error {
	family := map[int]string{0: "any valid", 4: "inet", 6: "inet6"}[c.family]
	return fail(1, `Error: %s %s is expected rather than "%s".`, family, what, value)
}

// intoAddress and intoPrefix fix the family for the rest of the command line.
func (c *ipCall) intoAddress(into *netip.Addr) func(string) error {
	return func(value string) error {
		ip, err := netip.ParseAddr(value)
		if err != nil || ip.Zone() != "" || !c.wants(ip) {
			return c.notA("address", value)
		}
		*into, c.family = ip, choose(ip.Is4(), 4, 6)
		return nil
	}
}

func (c *ipCall) intoPrefix(into *netip.Prefix) func(string) error {
	return func(value string) error {
		text, length, hasLength := strings.Cut(value, "/")
		ip, err := netip.ParseAddr(text)
		size, sizeErr := strconv.Atoi(choose(hasLength, length, strconv.Itoa(ip.BitLen())))
		if err != nil || sizeErr != nil || ip.Zone() != "" || !c.wants(ip) || !netip.PrefixFrom(ip, size).IsValid() {
			return c.notA("prefix", value)
		}
		*into, c.family = netip.PrefixFrom(ip, size), choose(ip.Is4(), 4, 6)
		return nil
	}
}

// device finds an interface to change.
func (c *ipCall) device(name string) (*link, error) {
	if l := c.link(name); l != nil {
		return l, nil
	}
	return nil, fail(1, `Cannot find device "%s"`, name)
}

func (c *ipCall) newline() string { return choose(c.oneLine, `\`, "\n") }

func (c *ipCall) print(records []*record) {
	var objects []string
	for _, r := range records {
		objects = append(objects, string(r.json()))
		if !c.json {
			c.stdout.WriteString(r.text)
		}
	}
	if c.json {
		c.printf("[%s]\n", strings.Join(objects, ","))
	}
}
