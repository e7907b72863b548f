package adopt

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/host/network"
)

// The causes for which a switch port stays out of a pool.
const (
	mayBeManagedHere = "switch_ports that the directory may manage already"
	wouldBeChanged   = "the switch port of %s, which a pool would change or refuse"
)

// farEnd is the switch port that a rail plugs into.
type farEnd struct {
	device *switchState
	port   string
}

func (f farEnd) String() string { return f.device.name + "/" + f.port }

func findFarEnd(p *port, switches []*switchState) (farEnd, bool) {
	for _, s := range switches {
		if s.config.Ethernet() && (p.peer.IsSystem(s.name) || p.peer.IsSystem(s.config.Hostname)) {
			held, err := s.config.Find(p.peer.Port())
			return farEnd{s, p.peer.Port()}, err == nil && held.Role == fabric.Data
		}
	}
	return farEnd{}, false
}

// takeFarEnds moves the rails' switch ports from their switches to the pool, where the pool would leave them as they are.
func (p *nodePool) takeFarEnds(switches []*switchState, existing *Directory) {
	p.farEnds = map[*port]farEnd{}
	found := map[*port]farEnd{}
	for _, n := range p.nodes {
		for _, port := range n.ports() {
			end, ok := findFarEnd(port, switches)
			switch {
			case !ok:
			case existing.mayManage(end):
				n.leaveOut(mayBeManagedHere)
			default:
				found[port] = end
				p.keepCommon(end)
			}
		}
	}
	for _, n := range p.nodes {
		for _, port := range n.ports() {
			if end, ok := found[port]; ok && end.inPlace(p.switchPort, p.routedBy(port), port) && end.device.release(end.port) {
				p.farEnds[port] = end
			} else if ok {
				n.leaveOut(wouldBeChanged, port.function.Address)
			}
		}
	}
}

// joinFarEnds is takeFarEnds for nodes that join a pool, which has its own switch_port and will not be imported again.
func (p *nodePool) joinFarEnds(ctx context.Context, switches []*switchState, existing *Directory) {
	p.farEnds = map[*port]farEnd{}
	for _, n := range p.nodes {
		for _, port := range n.ports() {
			end, found := findFarEnd(port, switches)
			if !found {
				continue
			}
			pattern, alike := existing.switchPortOn(p.into, end)
			switch {
			case existing.mayManage(end):
				n.leaveOut(mayBeManagedHere)
			case !alike || !end.inPlace(pattern, p.routedBy(port), port):
				n.leaveOut(wouldBeChanged, port.function.Address)
			case end.needsImport(ctx, pattern, p.routedBy(port)):
				n.leaveOut("switch_ports that another state may manage, which a pool adopts only when it is imported")
			case end.device.release(end.port):
				p.farEnds[port] = end
			}
		}
	}
}

// routedBy is the interface whose gateway a port's far end gets.
func (p *nodePool) routedBy(port *port) network.Interface {
	return p.interfaces[cmp.Or(port.firstPlane, port)]
}

// switchPortOn gives a pool's switch_port, if the port has each of its settings already.
func (d *Directory) switchPortOn(p *existingPool, end farEnd) (pattern fabric.Settings, alike bool) {
	pattern = fabric.Settings{}
	written := expression(p.block, "switch_port")
	object, isObject := written.(*hclsyntax.ObjectConsExpr)
	if !isObject {
		return pattern, written == nil
	}
	for _, item := range object.Items {
		key := fabric.Key(constant(item.KeyExpr))
		pattern[key] = end.device.config.ConfigValue(end.port, key)
		if !sameText(switchField(key, pattern[key]).value, d.text(item.ValueExpr.Range())) {
			return nil, false
		}
	}
	return pattern, true
}

// needsImport reports values that a pool would refuse to take over, because another state may have written them.
func (f farEnd) needsImport(ctx context.Context, pattern fabric.Settings, near network.Interface) bool {
	want, _ := farSettings(pattern, near) // inPlace has parsed them.
	why, _ := f.device.mayBeManaged(ctx, f.device.config, f.port, f.device.config.InPlace(f.port, want))
	return why != ""
}

// keepCommon narrows the pool's switch_port to the settings that this port has too.
func (p *nodePool) keepCommon(end farEnd) {
	own := fabric.Settings{}
	held := end.device.config.Configured(end.port)
	for _, key := range portKeys {
		if held[key] != "" && key != fabric.Addresses && key != fabric.Description {
			own[key] = end.device.config.ConfigValue(end.port, key)
		}
	}
	if p.switchPort == nil {
		p.switchPort = own
	}
	maps.DeleteFunc(p.switchPort, func(key fabric.Key, text string) bool { return own[key] != text })
}

// farSettings is what a pool with this switch_port wants of an interface's far end.
func farSettings(pattern fabric.Settings, near network.Interface) (want fabric.Settings, err error) {
	want = maps.Clone(pattern)
	if near.Gateway.IsValid() {
		want[fabric.Addresses] = netip.PrefixFrom(near.Gateway, near.Addresses[0].Bits()).String()
	}
	for key, text := range want {
		if want[key], err = fabric.Parse(key, text); err != nil {
			return nil, err
		}
	}
	return want, nil
}

// inPlace reports that a pool with this switch_port would neither change the port nor refuse it.
func (f farEnd) inPlace(pattern fabric.Settings, near network.Interface, p *port) bool {
	want, err := farSettings(pattern, near)
	if err != nil {
		return false
	}
	if mtu, err := strconv.Atoi(f.device.config.Lookup(f.port).Value(fabric.MTU)); err == nil && p.have != nil && p.have.MTU > mtu {
		return false
	}
	plan, err := f.device.config.Plan(f.port, want)
	return err == nil && len(plan.Edits) == 0
}

// release hands a port over to a pool, once.
func (s *switchState) release(port string) bool {
	if slices.Contains(s.released, port) {
		return false
	}
	s.released = append(s.released, port)
	s.ports = slices.DeleteFunc(s.ports, func(p switchPort) bool { return p.name == port })
	return true
}

func (p *nodePool) switchPortFields() fields {
	var all fields
	for _, key := range portKeys {
		if text := p.switchPort[key]; text != "" && len(p.farEnds) > 0 {
			all = append(all, switchField(key, text))
		}
	}
	return all
}
