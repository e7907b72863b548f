package adopt

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/hardware/pci"
	"terraform.local/fabric/connectx/internal/host/network"
)

// kind is a model of server: the hosts that have the same cards as rails, in the same slots.
type kind struct {
	nodes []*node
	rails []pci.Address
	// platforms are the known ones that it could be.
	platforms []string
}

// sortIntoKinds takes a host that has most of a kind's rails, and no other, for one of that kind that has lost cards.
func sortIntoKinds(nodes []*node) []*kind {
	var kinds []*kind
	kindOf := map[*node]*kind{}
	first := map[*kind]*node{}
	for _, n := range slices.SortedStableFunc(slices.Values(nodes), func(a, b *node) int { return cmp.Compare(len(b.rails), len(a.rails)) }) {
		rails := n.railAddresses()
		i := slices.IndexFunc(kinds, func(k *kind) bool {
			return first[k].part == n.part && first[k].nvswitchAdapter == n.nvswitchAdapter && hasMostOf(rails, k.rails)
		})
		if i < 0 {
			i, kinds = len(kinds), append(kinds, &kind{rails: rails, platforms: catalog.PlatformsWith(rails, n.family, n.nvswitchAdapter)})
			first[kinds[i]] = n
		}
		kindOf[n] = kinds[i]
	}
	for _, n := range nodes {
		kindOf[n].nodes = append(kindOf[n].nodes, n)
	}
	return kinds
}

func hasMostOf(rails, all []pci.Address) bool {
	return 2*len(rails) > len(all) && !slices.ContainsFunc(rails, func(address pci.Address) bool { return !slices.Contains(all, address) })
}

func (k *kind) index(r rail) int { return slices.Index(k.rails, r.address()) }

// portName is the key of a rail's port in a node's maps.
func (k *kind) portName(r rail, index int) string {
	if len(r.ports) == 1 {
		return catalog.RailName(k.index(r))
	}
	return catalog.RailName(k.index(r)) + "_p" + strconv.Itoa(index+1)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func (k *kind) name() string {
	if len(k.platforms) > 0 {
		return k.platforms[0]
	}
	return cmp.Or(notInName.ReplaceAllString(strings.ToLower(k.nodes[0].family), "-"), "nodes")
}

// nodePool is one connectx_node_pool, or the nodes to add to one.
type nodePool struct {
	name  string
	kind  *kind
	nodes []*node
	// mixed marks nodes whose rails differ in their mode.
	mixed      bool
	patterns   patterns
	interfaces map[*port]network.Interface
	switchPort fabric.Settings
	farEnds    map[*port]farEnd
	// into is the directory's pool that takes the nodes, if any.
	into *existingPool
}

// pools has one pool, unless that would be too large or would change some node.
func (k *kind) pools(maxNodes int) []*nodePool {
	var addressed, others []*node
	for _, n := range k.nodes {
		if n.known || n.staged() != nil {
			continue
		}
		own := commonPatterns(n)
		if wants, err := n.interfacesUnder(own, k); err != nil {
			n.leaveOut("its rails' addresses, because of %v", err)
			if n.hasProfile() {
				n.leaveOutProfile(errors.New("a pool would change its interfaces"))
			}
			others = append(others, n)
		} else if n.noteUnadopted(wants); len(own) == 0 {
			others = append(others, n)
		} else {
			addressed = append(addressed, n)
		}
	}
	var pools []*nodePool
	for len(addressed)+len(others) > 0 {
		first := slices.Concat(addressed, others)[0]
		p := &nodePool{kind: k, mixed: !first.uniform(), patterns: commonPatterns(addressed...), interfaces: map[*port]network.Interface{}}
		if _, err := first.interfacesUnder(p.patterns, k); err != nil {
			p.patterns = commonPatterns(first)
		}
		take := func(n *node) bool { return len(p.nodes) < maxNodes && p.add(n) }
		// The first fits its own patterns, so each round takes a node.
		addressed = slices.DeleteFunc(addressed, func(n *node) bool { return p.covers(n) && take(n) })
		others = slices.DeleteFunc(others, take)
		slices.SortFunc(p.nodes, func(a, b *node) int { return hostrange.Compare(a.name, b.name) })
		pools = append(pools, p)
	}
	return pools
}

// covers reports whether the pool has a pattern for each of the node's addresses.
func (p *nodePool) covers(n *node) bool {
	return !slices.ContainsFunc(n.ports(), func(port *port) bool {
		_, managed := p.patterns[port.id().Kind]
		return port.hasAddress() && !managed
	})
}

// add takes a node if the pool leaves it as it is.
func (p *nodePool) add(n *node) bool {
	wants, err := n.interfacesUnder(p.patterns, p.kind)
	if err != nil || n.uniform() == p.mixed {
		return false
	}
	// A node's entry cannot have a profile of its own.
	if len(p.nodes) > 0 && n.profile != p.nodes[0].profile {
		return false
	}
	p.nodes = append(p.nodes, n)
	maps.Copy(p.interfaces, wants)
	return true
}

// modeFields are those of most nodes. Rails that differ follow the variable only if link_type can convert them all.
func (p *nodePool) modeFields() fields {
	if !p.mixed {
		most := groupBy(p.nodes, func(n *node) string { return n.modeFields().String() })[0]
		return most[0].modeFields()
	}
	for _, n := range p.nodes {
		if slices.ContainsFunc(n.rails, func(r rail) bool { return r.mode.attribute != "link_type" || !r.mode.converts() }) {
			return nil
		}
	}
	return fields{{"link_type", "var.link_type"}}
}

// numVFs is nil unless all rails agree.
func (p *nodePool) numVFs() *int64 {
	if p.nodes[0].hasProfile() {
		return p.nodes[0].profile.ownVFCount()
	}
	count := p.nodes[0].rails[0].numVFs
	for _, n := range p.nodes {
		if count == nil || slices.ContainsFunc(n.rails, func(r rail) bool { return r.numVFs == nil || *r.numVFs != *count }) {
			return nil
		}
	}
	return count
}

func (p *nodePool) needsPowerCycle() bool {
	return slices.ContainsFunc(p.nodes, func(n *node) bool { return n.rails[0].mode.otherValue != "" })
}
