package nvue

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// document is JSON as NVUE sends and takes it: a configuration, a diff or a merge patch.
type document map[string]any

// path leads to a place in a document.
type path []string

// dotted is for constant paths. Names from a switch or a user can hold dots, so they are added with to.
func dotted(text string) path { return strings.Split(text, ".") }

func (p path) to(keys ...string) path { return slices.Concat(p, keys) }

func (p path) within(outer path) bool {
	return len(p) >= len(outer) && slices.Equal(p[:len(outer)], outer)
}

func (p path) String() string { return strings.Join(p, ".") }

func asDocument(value any) (document, bool) {
	if members, ok := value.(map[string]any); ok {
		return members, true
	}
	members, ok := value.(document)
	return members, ok
}

func (d document) keys() []string { return slices.Sorted(maps.Keys(d)) }

// get is nil for a place that is absent or null.
func (d document) get(p path) any {
	var value any = d
	for _, key := range p {
		members, _ := asDocument(value)
		value = members[key]
	}
	return value
}

func (d document) has(p path) bool { return d.get(p) != nil }

func (d document) sub(p path) document {
	members, _ := asDocument(d.get(p))
	return members
}

// put merges a copy of the value in. A null replaces everything below its path, and later puts below it are ignored.
func (d document) put(p path, value any) {
	key := p[0]
	members, isObject := asDocument(value)
	if len(p) == 1 && !isObject {
		d[key] = value
		return
	}
	old, present := d[key]
	if present && old == nil {
		return
	}
	inner, ok := asDocument(old)
	if !ok {
		inner = document{}
		d[key] = inner
	}
	if len(p) > 1 {
		inner.put(p[1:], value)
		return
	}
	inner.merge(members)
}

// merge puts each of another document's members.
func (d document) merge(other document) {
	for name, member := range other {
		d.put(path{name}, member)
	}
}

// leaves lists the places that hold a value, a null or an empty object.
func (d document) leaves() []path {
	var found []path
	for _, key := range d.keys() {
		members, _ := asDocument(d[key])
		if len(members) == 0 {
			found = append(found, path{key})
		}
		for _, leaf := range members.leaves() {
			found = append(found, path{key}.to(leaf...))
		}
	}
	return found
}

// hasPatch reports whether a configuration is as a patch would leave it.
func (d document) hasPatch(patch document) bool {
	return !slices.ContainsFunc(patch.leaves(), func(leaf path) bool {
		if _, isObject := asDocument(patch.get(leaf)); isObject {
			return !d.has(leaf)
		}
		return d.has(leaf) != patch.has(leaf) || scalarOf(d.get(leaf)) != scalarOf(patch.get(leaf))
	})
}

func (d document) decode(into any) error {
	data, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// scalar reads a value whose JSON type varies with the release: a string, a number, or a
// set such as {"up":{}}, whose members it joins with commas.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	*s = scalarOf(value)
	return nil
}

func scalarOf(value any) scalar {
	if members, ok := asDocument(value); ok {
		return scalar(strings.Join(members.keys(), ","))
	}
	switch value := value.(type) {
	case nil:
		return ""
	case float64:
		// A four-byte ASN would otherwise get an exponent.
		return scalar(strconv.FormatFloat(value, 'f', -1, 64))
	case []any:
		var items []string
		for _, item := range value {
			items = append(items, string(scalarOf(item)))
		}
		return scalar(strings.Join(items, ","))
	}
	return scalar(fmt.Sprint(value))
}

func (s scalar) items() []string {
	return strings.FieldsFunc(string(s), func(r rune) bool { return r == ',' || r == ' ' })
}

func (s scalar) lower() scalar { return scalar(strings.ToLower(string(s))) }

// lenient reads an object that some releases send as something else, which then counts as empty.
type lenient[T any] struct{ value T }

func (l *lenient[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, &l.value)
}
