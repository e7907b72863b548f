package spectrumx

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxItems bounds a list or a mapping.
const maxItems = 256

// reader takes values out of YAML nodes, and keeps the first fault with its line. A nil node is a key that was left out.
type reader struct{ err error }

func (r *reader) fail(node *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
	}
}

func (r *reader) is(node *yaml.Node, kind yaml.Kind, expected string) bool {
	switch {
	case node == nil:
		return false
	case node.Kind == yaml.AliasNode:
		r.fail(node, "a profile cannot have aliases; write the value out")
	case node.Kind != kind || node.Tag == "!!null":
		r.fail(node, "expected %s", expected)
	case kind == yaml.SequenceNode && len(node.Content) > maxItems, len(node.Content) > 2*maxItems:
		r.fail(node, "this has more than %d entries", maxItems)
	}
	return r.err == nil
}

// pairs visits a mapping's entries in order.
func (r *reader) pairs(node *yaml.Node, visit func(key, value *yaml.Node)) {
	if !r.is(node, yaml.MappingNode, "keys with values") {
		return
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if line, twice := lines[strings.ToLower(key.Value)]; twice {
			r.fail(key, "%q is already on line %d", key.Value, line)
		}
		lines[strings.ToLower(key.Value)] = key.Line
		visit(key, pair[1])
	}
}

// object reads a mapping whose keys are among the words of required and optional.
func (r *reader) object(node *yaml.Node, required, optional string) map[string]*yaml.Node {
	known, values := strings.Fields(required+" "+optional), map[string]*yaml.Node{}
	r.pairs(node, func(key, value *yaml.Node) {
		if !slices.Contains(known, key.Value) {
			r.fail(key, "%q is not a key here; use %s", key.Value, choices(known))
		}
		values[key.Value] = value
	})
	for key := range strings.FieldsSeq(required) {
		if node != nil && values[key] == nil {
			r.fail(node, "%s is missing", key)
		}
	}
	return values
}

// list takes a single value as a list of one.
func list[T any](r *reader, node *yaml.Node, read func(*yaml.Node) T) (items []T) {
	if node != nil && node.Kind == yaml.ScalarNode {
		return []T{read(node)}
	}
	if !r.is(node, yaml.SequenceNode, "a list") {
		return nil
	}
	if len(node.Content) == 0 {
		r.fail(node, "the list is empty")
	}
	for _, item := range node.Content {
		items = append(items, read(item))
	}
	return items
}

// optional is nil for a key that was left out.
func optional[T any](node *yaml.Node, read func(*yaml.Node) T) *T {
	if node == nil {
		return nil
	}
	return new(read(node))
}

// spelling is what a kind of text may look like.
type spelling struct {
	what    string
	pattern *regexp.Regexp
}

func (r *reader) text(node *yaml.Node, kind spelling) string {
	if !r.is(node, yaml.ScalarNode, kind.what) {
		return ""
	}
	if !kind.pattern.MatchString(node.Value) {
		r.fail(node, "%q is not %s", node.Value, kind.what)
	}
	return node.Value
}

func (r *reader) number(node *yaml.Node, least, most uint32) uint32 {
	if !r.is(node, yaml.ScalarNode, "a number") {
		return 0
	}
	digits, base := node.Value, 10
	if rest, hexadecimal := strings.CutPrefix(digits, "0x"); hexadecimal {
		digits, base = rest, 16
	}
	number, err := strconv.ParseUint(digits, base, 32)
	if err != nil || uint32(number) < least || uint32(number) > most {
		r.fail(node, "%q is not a whole number from %d to %d", node.Value, least, most)
	}
	return uint32(number)
}

func (r *reader) flag(node *yaml.Node) bool {
	if r.is(node, yaml.ScalarNode, "true or false") && node.Value != "true" && node.Value != "false" {
		r.fail(node, "%q is not true or false", node.Value)
	}
	return node != nil && node.Value == "true"
}
