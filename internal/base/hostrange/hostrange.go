// Package hostrange spells out and folds ranges of host names, as Slurm writes them.
package hostrange

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// These stop a mistyped range before it fills the memory.
const (
	MaxNames      = 65536
	maxNameLength = 1024
)

var (
	ErrTooMany = fmt.Errorf("the list makes more than %d names, which is the limit", MaxNames)
	errTooLong = fmt.Errorf("a name is longer than %d bytes, which is the limit", maxNameLength)
)

// Expand spells out Slurm's notation, as in "gpu-[001-004,010],rack[1-2]-n[1-8]". An IPv6 address in brackets stays as it is.
func Expand(text string) ([]string, error) {
	var names []string
	for _, word := range Words(text) {
		more, err := Multiply(word, slurmRange)
		if err != nil {
			return nil, err
		}
		if names = append(names, more...); len(names) > MaxNames {
			return nil, ErrTooMany
		}
	}
	return names, nil
}

// Words splits at the blanks, commas and semicolons that are outside brackets.
func Words(text string) []string {
	var all []string
	var word strings.Builder
	inside := false
	for _, r := range text {
		inside = r == '[' || inside && r != ']'
		blank := unicode.IsSpace(r)
		switch {
		case !inside && (blank || r == ',' || r == ';'):
			all = append(all, word.String())
			word.Reset()
		case !blank && r != '"' && r != '\'':
			word.WriteRune(r)
		}
	}
	return slices.DeleteFunc(append(all, word.String()), func(word string) bool { return word == "" })
}

var ipv6 = regexp.MustCompile(`::|(:.*){7}`)

// Multiply gives each name that the pattern stands for. Items reads what is inside one pair of brackets.
func Multiply(pattern string, items func(inside string) ([]string, error)) ([]string, error) {
	names := []string{""}
	for rest := pattern; rest != ""; {
		before, after, opens := strings.Cut(rest, "[")
		inside, after, closes := strings.Cut(after, "]")
		if opens != closes || strings.Contains(before, "]") || strings.Contains(inside, "[") {
			return nil, fmt.Errorf("the brackets of %q do not pair up", pattern)
		}
		parts := []string{""}
		if ipv6.MatchString(inside) {
			parts = []string{"[" + inside + "]"}
		} else if opens {
			var err error
			if parts, err = items(inside); err != nil {
				return nil, fmt.Errorf("%q: %w", pattern, err)
			}
		}
		if len(parts) > MaxNames/len(names) {
			return nil, fmt.Errorf("%q makes more than %d names", pattern, MaxNames)
		}
		var longer []string
		for _, name := range names {
			for _, part := range parts {
				if len(name)+len(before)+len(part) > maxNameLength {
					return nil, fmt.Errorf("%.60q: %w", pattern, errTooLong)
				}
				longer = append(longer, name+before+part)
			}
		}
		names, rest = longer, after
	}
	return names, nil
}

func slurmRange(inside string) ([]string, error) {
	var all []string
	for item := range strings.SplitSeq(inside, ",") {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		more, err := Numbers(first, last, 1)
		if err != nil {
			return nil, fmt.Errorf("%w; write a range like [01-16,20]", err)
		}
		if all = append(all, more...); len(all) > MaxNames {
			return nil, ErrTooMany
		}
	}
	return all, nil
}

// Numbers counts from first to last, and pads each number to the width of the first.
func Numbers(first, last string, step int) ([]string, error) {
	from, errFirst := strconv.ParseUint(first, 10, 30)
	to, errLast := strconv.ParseUint(last, 10, 30)
	switch {
	case errFirst != nil:
		return nil, fmt.Errorf("%q is not a number", first)
	case errLast != nil:
		return nil, fmt.Errorf("%q is not a number", last)
	case len(first) > maxNameLength:
		return nil, errTooLong
	case to < from:
		return nil, fmt.Errorf("%s to %s runs backwards", first, last)
	case to-from >= MaxNames:
		return nil, fmt.Errorf("%s to %s makes more than %d names", first, last, MaxNames)
	}
	var all []string
	for n := int(from); n <= int(to); n += step {
		all = append(all, fmt.Sprintf("%0*d", len(first), n))
	}
	return all, nil
}

var lastNumber = regexp.MustCompile(`^(.*?)(\d{1,9})(\D*)$`)

// Compare orders names by their numbers, so that gpu-2 comes before gpu-10.
func Compare(a, b string) int {
	return cmp.Or(bytes.Compare(appendPadded(make([]byte, 0, 128), a), appendPadded(make([]byte, 0, 128), b)), strings.Compare(a, b))
}

// appendPadded gives each number of the name 20 digits, so that numbers sort as text does.
func appendPadded(to []byte, name string) []byte {
	const zeros = "00000000000000000000"
	for name != "" {
		width := len(name) - len(strings.TrimLeft(name, "0123456789"))
		if width > 0 {
			to = append(to, zeros[min(width, len(zeros)):]...)
		}
		width = max(width, 1)
		to, name = append(to, name[:width]...), name[width:]
	}
	return to
}

// Compress is the reverse of Expand: "gpu-[01-03,07],login".
func Compress(names []string) string {
	type stem struct {
		prefix, suffix string
		numbered       bool
	}
	var stems []stem
	numbers := map[stem][]string{}
	for _, name := range slices.Compact(slices.SortedFunc(slices.Values(names), Compare)) {
		key, number := stem{prefix: name}, ""
		if parts := lastNumber.FindStringSubmatch(name); parts != nil && !strings.Contains(name, ":") {
			key, number = stem{parts[1], parts[3], true}, parts[2]
		}
		if numbers[key] == nil {
			stems = append(stems, key)
		}
		numbers[key] = append(numbers[key], number)
	}
	folded := make([]string, len(stems))
	for i, key := range stems {
		middle := numbers[key][0]
		if len(numbers[key]) > 1 {
			middle = "[" + runs(numbers[key]) + "]"
		}
		folded[i] = key.prefix + middle + key.suffix
	}
	return strings.Join(folded, ",")
}

func runs(numbers []string) string {
	var all []string
	for len(numbers) > 0 {
		run, length := numbers[0], 1
		first, _ := strconv.Atoi(run)
		for length < len(numbers) && numbers[length] == fmt.Sprintf("%0*d", len(run), first+length) {
			length++
		}
		if length > 1 {
			run += "-" + numbers[length-1]
		}
		all, numbers = append(all, run), numbers[length:]
	}
	return strings.Join(all, ",")
}

// WithoutDomain gives "gpu-01" for "gpu-01.example". An IP address stays whole.
func WithoutDomain(name string) string {
	if _, err := netip.ParseAddr(name); err != nil {
		name, _, _ = strings.Cut(name, ".")
	}
	return name
}
