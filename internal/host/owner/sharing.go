package owner

import (
	"slices"
)

// NewEntry is the entry, still without a mark, of a resource that has these values after these changes.
// Adopted names the values that it finds set, and foundBefore is the Found of its last entry.
//
// A value stays found until the resource writes it. One that is adopted from a resource that wrote it
// is not found, so that the last of the two destroys removes it.
func (l *Ledger) NewEntry(values Values, adopted, foundBefore []string, changes map[string]string) Entry {
	found := slices.Clone(adopted)
	for _, mark := range l.Seen() {
		found = slices.DeleteFunc(found, func(name string) bool {
			return mark.Values[name] == values[name] && !slices.Contains(mark.Found, name)
		})
	}
	found = slices.DeleteFunc(append(found, foundBefore...), func(name string) bool { return values[name] == "" || changes[name] != "" })
	slices.Sort(found)
	return Entry{Values: values, Found: slices.Compact(found)}
}

// Others lists the entries that have one of the values, and that are of resources other than the one with the token.
func (l *Ledger) Others(values Values, token string) []Entry {
	return slices.DeleteFunc(l.Entries(), func(entry Entry) bool { return !entry.Excludes(token) || len(values.Shared(entry.Values)) == 0 })
}

// Superseded lists the entries that the resource with the token replaces by making these changes. List them before its own Put,
// so that two new owners cannot remove each other, and remove them after it, so that the values are never without a mark.
func (l *Ledger) Superseded(values Values, token string, made map[string]string) []Entry {
	return slices.DeleteFunc(l.Entries(), func(entry Entry) bool {
		shared := values.Shared(entry.Values)
		// A mark is out of date if all that it shares had to be written again.
		inPlace := slices.ContainsFunc(shared, func(name string) bool { return made[name] == "" })
		return len(shared) == 0 || entry.Token != "" && (entry.Token == token || inPlace)
	})
}

// Disown replaces a resource's entry with one that has no token, so that the next resource can adopt the values.
func (l *Ledger) Disown(entry Entry) {
	if (len(entry.Values) == 0 || l.Put(Entry{Values: entry.Values, Found: entry.Found}) == nil) && entry.Token != "" {
		l.Remove(entry)
	}
}
