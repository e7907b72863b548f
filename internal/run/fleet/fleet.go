// Package fleet holds what the resources of one Terraform run share: connections,
// the snapshot of each device, claims, and the one rollout.Roll.
package fleet

import (
	"cmp"
	"sync"
	"sync/atomic"

	"terraform.local/fabric/connectx/internal/base/ctxsync"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/host/firmware"
	"terraform.local/fabric/connectx/internal/host/owner"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// Fleet lives for one plan or one apply.
type Fleet struct {
	// Roll activates the hosts.
	Roll *rollout.Roll

	config Config
	pool   *ssh.Pool
	claims claims
	ufm    ufmState
	images firmware.Library
	asked  firmware.QueryHistory
	ahead  readAhead
	// reading has a place for each host that Reading lets in.
	reading    chan struct{}
	firstReads firstReads

	switches ctxsync.OnceMap[string, *Switch]
	machines ctxsync.OnceMap[machineKey, *machineState]
	// changeLocks has the locks behind Changes, by name.
	changeLocks ctxsync.OnceMap[string, *changeLock]
	bastions    bastions
	outages     outages
	// switchChanged is set once this run has begun a change to a switch that can affect a link.
	switchChanged atomic.Bool

	mu    sync.Mutex
	hosts map[hostKey]*Host
	// ledgers is by device and key.
	ledgers map[[2]string]*owner.Ledger
}

type hostKey struct{ name, endpoint string }

// New connects to nothing yet.
func New(config Config) *Fleet {
	f := &Fleet{
		config:  config,
		pool:    ssh.NewPool(),
		reading: make(chan struct{}, hostsBeingRead),
		claims:  claims{owners: map[claimKey]Claimant{}, destroyers: map[claimKey][]Claimant{}, chips: map[claimKey]*chipClaims{}},
		hosts:   map[hostKey]*Host{},
		ledgers: map[[2]string]*owner.Ledger{},
	}
	f.Roll = f.newRoll()
	return f
}

// Close drops every connection.
func (f *Fleet) Close() { f.pool.Close() }

// Host returns the one Host for a name and endpoint. The provider's endpoint
// overrides the resource's, so that a host which has moved can still be refreshed.
func (f *Fleet) Host(name, endpoint string) *Host {
	config := f.config.Hosts[name]
	config.SSH = cmp.Or(config.SSH, f.config.SSH)
	config.SSH.ReadOnly = f.config.ReadOnly
	key := hostKey{name, cmp.Or(config.Endpoint, endpoint)}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hosts[key] == nil {
		f.hosts[key] = newHost(f, key, config)
	}
	return f.hosts[key]
}

// hostsBeingRead lets a pod be read in the time of one host. Each takes about 200 KB meanwhile.
const hostsBeingRead = 256

// Reading calls read, which reads one host, once the run has room for that. All pools share the room, which bounds the run's memory.
func (f *Fleet) Reading(read func()) {
	f.reading <- struct{}{}
	defer func() { <-f.reading }()
	read()
}

// ReadOnly reports whether the transports refuse every write.
func (f *Fleet) ReadOnly() bool { return f.config.ReadOnly }

// Permit enforces max_impact.
func (f *Fleet) Permit(level impact.Level) error { return f.Roll.Permit(level) }

// Applying reports that this process has written to a host, which no plan does.
func (f *Fleet) Applying() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, host := range f.hosts {
		if host.written.Load() {
			return true
		}
	}
	return false
}
