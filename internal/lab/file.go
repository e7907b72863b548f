package lab

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Parse reads a lab file: YAML in UTF-8, or in UTF-16 with a byte order mark.
// The name of a host or a switch may hold ranges, as in gpu-[01-04,07].
func Parse(content []byte) (Spec, error) {
	var document, extra yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		_, err = Spec{}.check()
		return Spec{}, err
	} else if err != nil {
		return Spec{}, syntaxError(err, content)
	}
	if err := decoder.Decode(&extra); !errors.Is(err, io.EOF) {
		return Spec{}, errors.New(`something follows the first YAML document; put all hosts under one "hosts"`)
	}
	root := document.Content[0]
	if tooManyValues(root) {
		return Spec{}, fmt.Errorf("a lab file has at most %d values, with its aliases spelled out; does an anchor hold itself?", maxValues)
	}
	if err := checkShape(root, reflect.TypeFor[Spec](), "the file"); err != nil {
		return Spec{}, err
	}
	var file struct {
		Hosts, Switches, Cables []yaml.Node
		UFM, Slurm, Kubernetes  yaml.Node
	}
	if err := root.Decode(&file); err != nil {
		return Spec{}, plainly(err)
	}

	var spec Spec
	from := origins{"ufm": {&file.UFM}, "slurm": {&file.Slurm}, "kubernetes": {&file.Kubernetes}}
	err := cmp.Or(
		decodeSection(file.UFM, &spec.UFM), decodeSection(file.Slurm, &spec.Slurm), decodeSection(file.Kubernetes, &spec.Kubernetes),
		decodeList(file.Hosts, &spec.Hosts, from, "hosts", func(h *HostSpec) *string { return &h.Name }),
		decodeList(file.Switches, &spec.Switches, from, "switches", func(s *SwitchSpec) *string { return &s.Name }),
		decodeList(file.Cables, &spec.Cables, from, "cables", func(*CableSpec) *string { return new(string) }),
	)
	if err == nil {
		err = spec.expandNodes()
	}
	if err == nil {
		_, err = spec.check()
	}
	if bad, ok := errors.AsType[entryError](err); ok {
		setting, _ := errors.AsType[settingError](err)
		return Spec{}, fmt.Errorf("line %d: %w", lineOf(from[bad.section][bad.index], setting.key), err)
	} else if err != nil {
		return Spec{}, err
	}
	return spec, nil
}

// These stop a file's aliases and ranges before they fill the memory.
const (
	maxValues     = 1 << 20
	maxEntries    = 65536
	maxNameLength = 8192
)

var errTooManyEntries = fmt.Errorf("a list has at most %d entries, with its ranges spelled out", maxEntries)

func tooManyValues(root *yaml.Node) bool {
	queue := []*yaml.Node{root}
	for next := 0; next < len(queue) && len(queue) <= maxValues; next++ {
		queue = append(queue, cmp.Or(queue[next].Alias, queue[next]).Content...)
	}
	return len(queue) > maxValues
}

// origins has, for each section of a Spec, the node that each entry came from.
type origins map[string][]*yaml.Node

// decodeSection takes a bare key, such as "ufm:", to ask for the thing with its defaults.
func decodeSection[T any](node yaml.Node, into **T) error {
	if node.Kind == 0 {
		return nil
	}
	*into = new(T)
	return plainly(node.Decode(*into))
}

// decodeList makes an entry for each name that a node's ranges stand for.
func decodeList[T any](nodes []yaml.Node, into *[]T, from origins, section string, nameOf func(*T) *string) error {
	for _, node := range nodes {
		var entry T
		if err := node.Decode(&entry); err != nil {
			return plainly(err)
		}
		names, err := expandRanges(strings.TrimSpace(*nameOf(&entry)))
		if err != nil {
			return fmt.Errorf("line %d: name %.200q: %w", lineOf(&node, "name"), *nameOf(&entry), err)
		}
		if len(*into)+len(names) > maxEntries {
			return fmt.Errorf("line %d: %s: %w", node.Line, section, errTooManyEntries)
		}
		for _, name := range names {
			*nameOf(&entry) = name
			*into, from[section] = append(*into, entry), append(from[section], &node)
		}
	}
	return nil
}

var bareRange = regexp.MustCompile(`\{[^}\n]*: *[\w.-]+\[`)

func syntaxError(err error, content []byte) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if bareRange.Match(content) {
		text += `; between braces, a name with a range needs quotes: {host: "gpu-[01-04]"}`
	}
	return errors.New(text)
}

func plainly(err error) error {
	if list, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(list.Errors[0])
	}
	return err
}

// checkShape refuses unknown keys and values of the wrong kind, in the file's
// terms where the decoder would speak of Go types.
func checkShape(node *yaml.Node, want reflect.Type, name string) error {
	if node.Alias != nil {
		node = node.Alias
	}
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	switch {
	case node.Tag == "!!null":
	case want.Kind() == reflect.Struct && node.Kind == yaml.MappingNode:
		return checkKeys(node, want, name)
	case want.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			if err := checkShape(item, want.Elem(), "each entry of "+name); err != nil {
				return err
			}
		}
	case node.Decode(reflect.New(want).Interface()) != nil, want.Kind() == reflect.Int && node.Tag == "!!float":
		kind := map[reflect.Kind]string{
			reflect.Struct: "a set of keys and values", reflect.Slice: "a list", reflect.String: "text",
			reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Float64: "a number", reflect.Map: "a set of keys and values",
		}[want.Kind()]
		if want == reflect.TypeFor[time.Duration]() {
			kind = "a time with its unit, such as 200ms or 5s"
		}
		return fmt.Errorf("line %d: %s must be %s", node.Line, name, kind)
	}
	return nil
}

func checkKeys(node *yaml.Node, want reflect.Type, name string) error {
	var keys []string
	types := map[string]reflect.Type{}
	for field := range want.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "-" && key != "" {
			keys, types[key] = append(keys, key), field.Type
		}
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Tag == "!!merge": // its keys are checked where its anchor is
		case types[key.Value] == nil:
			return fmt.Errorf("line %d: unknown key %q; %s takes %s", key.Line, key.Value, name, strings.Join(keys, ", "))
		default:
			if err := checkShape(value, types[key.Value], key.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

// lineOf finds a key at any depth, and otherwise gives the node's own line.
func lineOf(node *yaml.Node, key string) int {
	for queue := []*yaml.Node{node}; len(queue) > 0; queue = append(queue[1:], queue[0].Content...) {
		for i, child := range queue[0].Content {
			if queue[0].Kind == yaml.MappingNode && i%2 == 0 && child.Value == key {
				return child.Line
			}
		}
	}
	return node.Line
}

var (
	firstRange = regexp.MustCompile(`^([^\[]*)\[([^\]]*)\](.*)$`)
	rangeItem  = regexp.MustCompile(`^\s*(\d{1,9})(?:\s*-\s*(\d{1,9}))?\s*$`)
)

// expandRanges reads Slurm's way of listing hosts. Leading zeros are kept.
func expandRanges(name string) ([]string, error) {
	if len(name) > maxNameLength {
		return nil, fmt.Errorf("a name has at most %d characters", maxNameLength)
	}
	parts := firstRange.FindStringSubmatch(name)
	if parts == nil {
		return []string{name}, nil
	}
	endings, err := expandRanges(parts[3])
	if err != nil {
		return nil, err
	}
	var names []string
	for item := range strings.SplitSeq(parts[2], ",") {
		bounds := rangeItem.FindStringSubmatch(item)
		if bounds == nil {
			return nil, errors.New("a range is numbers, such as [01-04,07]")
		}
		first, _ := strconv.Atoi(bounds[1])
		last := first
		if bounds[2] != "" {
			last, _ = strconv.Atoi(bounds[2])
		}
		if last < first {
			return nil, fmt.Errorf("the range %s runs backwards", item)
		}
		for number := first; number <= last; number++ {
			for _, ending := range endings {
				names = append(names, fmt.Sprintf("%s%0*d%s", parts[1], len(bounds[1]), number, ending))
			}
			if len(names) > maxHosts {
				return nil, fmt.Errorf("a lab has at most %d hosts", maxHosts)
			}
		}
	}
	return names, nil
}
