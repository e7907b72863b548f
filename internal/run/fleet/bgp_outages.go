package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform.local/fabric/connectx/internal/base/backupdir"
	"terraform.local/fabric/connectx/internal/base/ctxsync"
	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/base/printable"
	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/host/owner"
)

// outages has the BGP sessions that changes took down, and that have not been seen back. Only the holder of the turn uses it.
type outages struct {
	turn ctxsync.Mutex
	// byDevice is nil until the records of earlier runs have been read.
	byDevice map[string]outage
}

// outage is one switch's record. It is kept in backup_dir, so that the next run finds it.
type outage struct {
	// Switch is its name in the configuration, and Device its LedgerName.
	Switch   string `json:"switch"`
	Device   string `json:"device"`
	Endpoint string `json:"endpoint"`
	// Place is where Terraform ran.
	Place string `json:"place"`
	// Deadline is when other switches stop waiting for the sessions, and fail.
	Deadline time.Time `json:"deadline"`
	// Sessions is by neighbour.
	Sessions map[string]lostSession `json:"sessions"`
}

type lostSession struct {
	HadRoutes bool `json:"had_routes,omitempty"`
	// OldLocalAS is set if the switch's ASN changed, and NewRemoteAS if it now expects one that the neighbour did not have.
	OldLocalAS  string `json:"old_local_as,omitempty"`
	NewRemoteAS string `json:"new_remote_as,omitempty"`
	// AwaitsFarEnd marks a session that is known to need a change on the neighbour too.
	AwaitsFarEnd bool `json:"awaits_far_end,omitempty"`

	// observed is what the last look found.
	observed string
}

func (f *Fleet) outageDir() backupdir.Dir {
	return backupdir.Dir{Root: f.config.BackupDir, Host: "bgp-sessions"}
}

// listOutages leaves out the records of other fabrics that share the backup_dir: their switches must neither stop this run nor get its credentials.
func (f *Fleet) listOutages() []outage {
	if f.outages.byDevice == nil {
		f.outages.byDevice = map[string]outage{}
		for _, name := range f.outageDir().List("switch") {
			var o outage
			if text, _ := f.outageDir().Read(name); json.Unmarshal([]byte(text), &o) != nil || len(o.Sessions) == 0 {
				continue
			}
			if s := f.Switch(o.Switch); s.config.Endpoint == o.Endpoint && (s.listed || o.Place == owner.Here()) {
				f.outages.byDevice[o.Device] = o
			}
		}
	}
	return slices.SortedFunc(maps.Values(f.outages.byDevice), func(a, b outage) int { return cmp.Compare(a.Device, b.Device) })
}

// outageOf is a switch's record, which has no sessions if all is well.
func (f *Fleet) outageOf(s *Switch) outage {
	for _, o := range f.listOutages() {
		if o.Device == s.LedgerName() {
			return o
		}
	}
	return outage{Device: s.LedgerName(), Endpoint: s.config.Endpoint, Place: owner.Here(), Sessions: map[string]lostSession{}}
}

// putOutage ignores a backup_dir that cannot be written: this run still stops, and the owner mark warns of the directory.
func (f *Fleet) putOutage(o outage) {
	if len(o.Sessions) == 0 {
		delete(f.outages.byDevice, o.Device)
		_ = f.outageDir().Remove(o.Device)
		return
	}
	f.outages.byDevice[o.Device] = o
	text, _ := json.Marshal(o)
	_ = f.outageDir().Write(o.Device, string(text)+"\n")
}

// extendOutages gives the sessions that a change has mended their time to return.
func (f *Fleet) extendOutages(change bgpChange, deadline time.Time) {
	for _, o := range f.listOutages() {
		if slices.ContainsFunc(slices.Collect(maps.Values(o.Sessions)), change.mends) {
			o.Deadline = deadline
			f.putOutage(o)
		}
	}
}

// recheck drops from a record the sessions that are back with their routes, and the neighbours that are no longer configured.
func (f *Fleet) recheck(ctx context.Context, o outage) outage {
	if len(o.Sessions) == 0 {
		return o
	}
	s, left := f.Switch(o.Switch), map[string]lostSession{}
	sessions, err := s.sessions(ctx)
	for peer, lost := range o.Sessions {
		now := sessions[peer]
		switch {
		case err != nil:
			lost.observed = "unknown (" + err.Error() + ")"
		case now.State == fabric.Established && (now.PrefixesReceived > 0 || !lost.HadRoutes):
			continue
		case now.State == fabric.Established:
			lost.observed = "established, but without routes"
		case now.LastReset != "":
			lost.observed = now.State + ", last reset: " + now.LastReset
		default:
			lost.observed = cmp.Or(now.State, "not listed")
		}
		left[peer] = lost
	}
	// A neighbour is also missing from the list while FRR restarts, so only the configuration can say that it is gone.
	if slices.ContainsFunc(slices.Collect(maps.Keys(left)), func(peer string) bool { return sessions[peer].State == "" }) {
		if config, err := s.readAfresh(ctx); err == nil {
			maps.DeleteFunc(left, func(peer string, _ lostSession) bool { return config.Routing.Settings[fabric.Peer.Of(peer)] == "" })
		}
	}
	o.Sessions = left
	f.putOutage(o)
	return o
}

// LostSessions lists, one a line, the sessions that a change to the switch took down and that are still down.
// It forgets those that are back, so that an old record cannot stop a later run. Call Config first.
func (s *Switch) LostSessions(ctx context.Context) string {
	if !s.fleet.outageDir().Has(s.LedgerName()) {
		return ""
	}
	release, err := s.fleet.outages.turn.Lock(ctx)
	if err != nil {
		return ""
	}
	defer release()
	return s.fleet.recheck(ctx, s.fleet.outageOf(s)).describe()
}

func (s *Switch) readAfresh(ctx context.Context) (*fabric.Config, error) {
	driver, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return driver.Read(ctx)
}

func (o outage) describe() string {
	var text strings.Builder
	for _, peer := range slices.SortedFunc(maps.Keys(o.Sessions), hostrange.Compare) {
		fmt.Fprintf(&text, "\n  %s: %s", printable.Line(peer), o.Sessions[peer].observed)
		if o.Sessions[peer].AwaitsFarEnd {
			text.WriteString("; the two ends disagree on an ASN")
		}
	}
	return text.String()
}
