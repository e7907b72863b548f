package owner

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"terraform.local/fabric/connectx/internal/base/backupdir"
	"terraform.local/fabric/connectx/internal/base/printable"
)

// Values are a resource's settings or members, by the names that its pending changes use.
type Values map[string]string

// ValuesOf converts settings that have a key type of their own.
func ValuesOf[K ~string](settings map[K]string) Values {
	values := Values{}
	for key, value := range settings {
		values[string(key)] = value
	}
	return values
}

// Shared lists, in order, the names that have the same value in both.
func (v Values) Shared(other Values) (names []string) {
	for name, value := range v {
		if value != "" && other[name] == value {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Entry records that a resource owns some values. An entry without a token records values that
// the provider wrote and that no resource owns, as after a create that was killed.
type Entry struct {
	Mark

	Values Values
	// Found names the values that were set already, by no resource that had a mark.
	Found []string `json:",omitempty"`
}

// ImportToken is the same at each plan in one directory and workspace, on any machine, so that an import block leaves one mark.
func ImportToken() string {
	directory, _ := os.Getwd()
	selected, _ := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform"), "environment"))
	digest := sha256.Sum256([]byte(directory + "\n" + cmp.Or(os.Getenv("TF_WORKSPACE"), string(selected), "default")))
	return fmt.Sprintf("import-%x", digest[:8])
}

// Ledger holds the marks of one object on a switch or in UFM. They are files on the machine that runs Terraform,
// one for each resource, so runs need no lock.
type Ledger struct {
	dir backupdir.Dir
	key Key

	mu   sync.Mutex
	seen []Entry
}

// OpenLedger is called once in a run for each object.
func OpenLedger(dir backupdir.Dir, key Key) *Ledger {
	l := &Ledger{dir: dir, key: key}
	l.seen = l.Entries()
	return l
}

// Seen lists every entry that the ledger has had during this run, except those with an ImportToken: that import may have been only planned.
// Removed entries count, because the run's plans rest on its first read of the device, which still has their values.
func (l *Ledger) Seen() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(append(l.Entries(), l.seen...), func(entry Entry) bool { return strings.HasPrefix(entry.Token, "import-") })
}

func (l *Ledger) name(entry Entry) string {
	digest := sha256.Sum256(fmt.Append(nil, entry.Values))
	return string(l.key) + "." + cmp.Or(entry.Token, fmt.Sprintf("unowned-%x", digest[:8]))
}

// Path is the entry's file.
func (l *Ledger) Path(entry Entry) string { return l.dir.Path(l.name(entry)) }

// Put adds an entry, or replaces the one with its token.
func (l *Ledger) Put(entry Entry) error {
	l.mu.Lock()
	l.seen = append(l.seen, entry)
	l.mu.Unlock()
	text, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return l.dir.Write(l.name(entry), string(text)+"\n")
}

// Remove takes entries out, if they are there. If that fails, the next destroy that a mark holds back names its file.
func (l *Ledger) Remove(entries ...Entry) {
	for _, entry := range entries {
		_ = l.dir.Remove(l.name(entry))
	}
}

// EntryOf is the entry with the token, and zero if there is none.
func (l *Ledger) EntryOf(token string) (entry Entry) {
	text, _ := l.dir.Read(l.name(Entry{Mark: Mark{Token: token}}))
	_ = json.Unmarshal([]byte(text), &entry) // A damaged entry counts as none.
	return entry
}

// Entries lists every entry, and skips a damaged one.
func (l *Ledger) Entries() (entries []Entry) {
	for _, name := range l.dir.List(string(l.key) + ".") {
		var entry Entry
		text, _ := l.dir.Read(name)
		if json.Unmarshal([]byte(text), &entry) == nil {
			entry.ID, entry.Place = printable.Line(entry.ID), printable.Line(entry.Place)
			entries = append(entries, entry)
		}
	}
	return entries
}
