package firmware

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/remote"
)

// Backups is a copy of a host's backup files, by name.
type Backups map[string]string

// CopyBackups reads the first nine backups of each chip, which bounds the work on a host that keeps them for years.
func CopyBackups(ctx context.Context, host remote.Runner) (Backups, error) {
	result, err := host.Run(ctx, remote.Script{Name: "copy the backups", Body: fmt.Sprintf(`for file in %s/*.txt %[1]s/*.txt.[2-9]; do
	[ ! -f "$file" ] || report "${file##*/}" cat "$file"
done
`, backupDirectory)})
	backups := Backups{}
	for name, report := range result.Reports() {
		if report.ExitCode == 0 {
			backups[name] = report.Output
		}
	}
	return backups, err
}

// PutBack writes the backups that the host has lost.
func (b Backups) PutBack(ctx context.Context, host remote.Runner) error {
	if len(b) == 0 {
		return nil
	}
	listing, err := host.Run(ctx, remote.Script{Name: "list the backups", Body: "ls " + backupDirectory})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(b)) {
		if slices.Contains(strings.Split(listing.Stdout, "\n"), name) {
			continue
		}
		// A dropped connection looks like the end of the input, so the size is checked.
		path := backupDirectory + "/" + name
		result, err := host.Run(ctx, remote.Script{Name: "put a backup back", Writes: true, Input: strings.NewReader(b[name]), Body: fmt.Sprintf(`umask 077
mkdir -p %[1]s && draft=$(mktemp -p %[1]s .draft.XXXXXXXX) || exit 1
cat >"$draft" && [ "$(wc -c <"$draft")" -eq %[2]d ] && ln "$draft" %[3]s
status=$?
rm -f "$draft"
exit "$status"
`, backupDirectory, len(b[name]), remote.Quote(path))})
		if err == nil {
			err = result.Err()
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", path, err)
		}
	}
	return nil
}
