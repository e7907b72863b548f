package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/hardware/impact"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/inventory"
	"terraform.local/fabric/connectx/internal/host/network"
	"terraform.local/fabric/connectx/internal/rollout"
	"terraform.local/fabric/connectx/internal/run/fleet"
)

// node is one node in one plan. Its steps fill it in from the top down, and its apply writes what they have found.
type node struct {
	pool   *Pool
	spec   *Spec
	name   string
	host   *fleet.Host
	memory nodeMemory
	// leaves marks a node that is no longer in the Spec, and restores one of those that gets its original values back.
	leaves, restores bool
	// parts is the catalog for the advice on hardware.
	parts *catalog.Catalog

	inventory *inventory.Host
	network   *network.State
	recipes   map[string]recipe
	ports     []*port

	functions  []*function
	images     []*image
	interfaces []network.Interface
	removals   []removal
	farEnds    []*farEnd
	// things get the pool's owner mark.
	things []fleet.Thing

	changes []Change
	// atLeast is what the writes themselves disturb.
	atLeast  impact.Level
	roll     rollout.Spec
	forecast rollout.Forecast

	// A node with skip is left out, and one with err fails the plan.
	skip *Skip
	err  error

	mu       sync.Mutex
	warnings []Warning
}

func (p *Pool) newNode(spec *Spec, name string) *node {
	n := &node{pool: p, spec: spec, name: name, host: p.Fleet.Host(name, ""), memory: p.Memory.Nodes[name], recipes: map[string]recipe{}}
	n.memory.Imported = n.memory.Imported || p.Memory.Imported
	entry, stays := spec.Nodes[name]
	if n.leaves = !stays; stays {
		n.ports = spec.listPorts(entry)
	}
	return n
}

// run takes the steps until one fails, and sorts that failure into a skip or an error.
func (n *node) run(ctx context.Context, steps ...func(context.Context) error) {
	for _, step := range steps {
		err := step(ctx)
		if err == nil {
			continue
		}
		if n.skip = asSkip(err); n.skip == nil {
			n.err = n.refuse("", err)
		}
		return
	}
}

// refuse names the node, and the port if one is given, in an error that does not yet.
func (n *node) refuse(port string, err error) error {
	if named, is := errors.AsType[*SpecError](err); err == nil || is && named.Node != "" {
		return err
	}
	return &SpecError{Node: n.name, Port: port, Err: err}
}

func (n *node) warn(summary, detail string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if warning := (Warning{n.name, summary, detail}); !slices.Contains(n.warnings, warning) {
		n.warnings = append(n.warnings, warning)
	}
}

func (n *node) list(change Change) {
	if !slices.Contains(n.changes, change) {
		n.changes = append(n.changes, change)
	}
}

// listAll lists pending changes, which map a setting to "from -> to".
func (n *node) listAll(port string, pending map[string]string) {
	for setting, text := range pending {
		n.list(newChange(port, setting, text))
	}
}

// newChange takes the quotes off free text, such as a description. Folding quotes what needs it.
func newChange(port, setting, text string) Change {
	from, to, found := cutValue(text, " -> ")
	if !found {
		from, to = "as it is", text
	}
	if plain, err := strconv.Unquote(to); err == nil && strings.HasPrefix(to, `"`) {
		to = plain
	}
	return Change{Port: port, Setting: setting, From: from, To: to}
}

// portName is the pool's name for a function. One that is on no rail goes by its address.
func (n *node) portName(address pci.Address) string {
	for _, p := range n.ports {
		if p.address == address {
			return p.name
		}
	}
	for _, rail := range n.spec.Rails {
		if rail.Address == address {
			return rail.Name
		}
	}
	for _, rail := range n.spec.Rails {
		if rail.Address == address.Slot() {
			return fmt.Sprintf("%s_p%d", rail.Name, inventory.UsualPort(address))
		}
	}
	return address.String()
}

func (n *node) hasWork() bool {
	return n.skip == nil && len(n.changes)+len(n.forecast.Steps) > 0
}
