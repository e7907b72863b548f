package nvued

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// node describes one place in the configuration. A nil node takes anything.
type node struct {
	// accept makes the node a leaf. It says what is wrong with a value, or "".
	accept   func(value any) string
	fallback any

	fields map[string]*node
	// open stores keys beyond fields as they are given, other than the foreign
	// ones, which belong to another dialect.
	open    bool
	foreign []string

	// key makes the node a collection of entries. It says what is wrong with a name, or "".
	key   func(value any) string
	entry *node
	// ranges lets one key stand for several entries, and single allows only one entry.
	ranges, single bool
}

type fields = map[string]*node

func closed(members fields) *node { return &node{fields: members} }

func open(members fields, foreign ...string) *node {
	return &node{fields: members, open: true, foreign: foreign}
}

func collection(key, entry *node) *node { return &node{key: key.accept, entry: entry} }

func rangeCollection(key, entry *node) *node {
	return &node{key: key.accept, entry: entry, ranges: true}
}

func oneOf(entry *node, names ...string) *node {
	return &node{key: words(names...).accept, entry: entry, single: true}
}

func (n *node) withDefault(value any) *node {
	copied := *n
	copied.fallback = toJSON(value)
	return &copied
}

func (n *node) child(key string) *node {
	switch {
	case n == nil:
		return nil
	case n.key != nil:
		return n.entry
	default:
		return n.fields[key]
	}
}

func (n *node) at(keys []string) *node {
	for _, key := range keys {
		n = n.child(key)
	}
	return n
}

// knows reports whether a path exists in the model.
func (n *node) knows(keys []string) bool {
	for _, key := range keys {
		if n != nil && (n.accept != nil || n.unexpected(key)) {
			return false
		}
		n = n.child(key)
	}
	return n == nil || n.accept == nil
}

func (n *node) unexpected(key string) bool {
	return n.key == nil && n.fields[key] == nil && (!n.open || slices.Contains(n.foreign, key))
}

// quote writes a value as Python does, which is how NVUE's messages show it.
func quote(value any) string {
	switch value := value.(type) {
	case string:
		return "'" + value + "'"
	case bool:
		return map[bool]string{true: "True", false: "False"}[value]
	default:
		return Tree{"": value}.Text("")
	}
}

func enum(allowed ...any) *node {
	var quoted []string
	for i := range allowed {
		allowed[i] = toJSON(allowed[i])
		quoted = append(quoted, quote(allowed[i]))
	}
	return &node{accept: func(value any) string {
		if slices.Contains(allowed, value) {
			return ""
		}
		return fmt.Sprintf("%s is not one of [%s, None]", quote(value), strings.Join(quoted, ", "))
	}}
}

func words(allowed ...string) *node {
	values := make([]any, len(allowed))
	for i, word := range allowed {
		values[i] = word
	}
	return enum(values...)
}

// integer takes a whole number in a range, or one of some words.
func integer(lowest, highest float64, or ...string) *node {
	return &node{accept: func(value any) string {
		number, ok := value.(float64)
		word, _ := value.(string)
		switch {
		case slices.Contains(or, word):
			return ""
		case !ok || number != math.Trunc(number):
			return quote(value) + " is not of type 'integer'"
		case number < lowest:
			return fmt.Sprintf("%s is less than the minimum of %.0f", quote(value), lowest)
		case number > highest:
			return fmt.Sprintf("%s is greater than the maximum of %.0f", quote(value), highest)
		}
		return ""
	}}
}

func text(longest int) *node {
	return &node{accept: func(value any) string {
		word, ok := value.(string)
		switch {
		case !ok:
			return quote(value) + " is not of type 'string'"
		case word == "":
			return "'' is too short"
		case len([]rune(word)) > longest:
			return quote(value) + " is too long"
		}
		return ""
	}}
}

func format(name string, valid func(string) bool) *node {
	return &node{accept: func(value any) string {
		if word, ok := value.(string); ok && valid(word) {
			return ""
		}
		return fmt.Sprintf("%s is not a '%s'", quote(value), name)
	}}
}

func isVLAN(word string) bool {
	id, err := strconv.Atoi(word)
	return err == nil && id >= 1 && id <= 4094 && strconv.Itoa(id) == word
}

// violation is one entry of validation.selected_errors.
type violation struct {
	path    []string
	message string
}

// validate checks a merge patch, in which null unsets a key.
func (n *node) validate(value any, path []string) []violation {
	if n == nil || value == nil {
		return nil
	}
	if n.accept != nil {
		if message := n.accept(value); message != "" {
			return []violation{{path, message}}
		}
		return nil
	}
	members, ok := value.(object)
	if !ok {
		return []violation{{path, quote(value) + " is not of type 'object'"}}
	}
	var found []violation
	for _, key := range Tree(members).Keys() {
		if message := n.checkKey(key); message != "" {
			found = append(found, violation{path, message})
			continue
		}
		found = append(found, n.child(key).validate(members[key], append(slices.Clip(path), key))...)
	}
	return found
}

func (n *node) checkKey(key string) string {
	if n.unexpected(key) {
		return fmt.Sprintf("Unevaluated properties are not allowed (%s was unexpected)", quote(key))
	}
	if n.key == nil {
		return ""
	}
	for _, member := range n.members(key) {
		if message := n.key(member); message != "" {
			return message
		}
	}
	return ""
}

func (n *node) members(key string) []string {
	if n != nil && n.ranges {
		return expandKey(key)
	}
	return []string{key}
}

// fill adds the defaults that a tree leaves out.
func (n *node) fill(tree Tree) {
	if n == nil {
		return
	}
	for key, field := range n.fields {
		switch {
		case field == nil || tree.Has(key):
		case field.fallback != nil:
			tree.overlay(Tree{key: field.fallback})
		case field.accept == nil:
			tree[key] = object{}
		}
	}
	for key := range tree {
		if sub := tree.Sub(key); sub != nil {
			n.child(key).fill(sub)
		}
	}
}
