package adopt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"terraform.local/fabric/connectx/internal/base/capped"
	"terraform.local/fabric/connectx/internal/hardware/catalog"
	"terraform.local/fabric/connectx/internal/hardware/pci"
)

// Directory is a configuration that is there already. Nil stands for none.
type Directory struct {
	files    Files
	provider *hclsyntax.Block
	pools    []*existingPool
	// declared has "variable.NAME" and "local.NAME", and literals every string outside the provider block.
	declared, literals map[string]bool
}

type existingPool struct {
	block *hclsyntax.Block
	nodes *hclsyntax.ObjectConsExpr
	hosts []string
	rails []pci.Address
	// added counts the nodes that this run adds.
	added int
}

// OpenDirectory reads the configuration that hosts can be added to. It is nil if no file of adopt's is in the way.
func OpenDirectory(dir string) (*Directory, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s cannot take the configuration: %w", dir, err)
	}
	d := &Directory{files: Files{}, declared: map[string]bool{}, literals: map[string]bool{}}
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".tf" && !strings.HasPrefix(name, ".") {
			if d.files[name], err = capped.Configuration.ReadFile(filepath.Join(dir, name)); err == nil {
				err = d.read(name)
			}
			if err != nil {
				return nil, fmt.Errorf("cannot add to %s: %w; choose another directory with --dir, or start afresh with --force", dir, err)
			}
		}
	}
	if d.provider == nil {
		return nil, CheckFree(dir)
	}
	return d, nil
}

func (d *Directory) read(name string) error {
	file, problems := hclsyntax.ParseConfig(d.files[name], name, hcl.InitialPos)
	if problems.HasErrors() {
		return problems
	}
	body, _ := file.Body.(*hclsyntax.Body)
	for _, block := range body.Blocks {
		switch what := strings.Join(append([]string{block.Type}, block.Labels...), "."); {
		case what == "provider.connectx" && block.Body.Attributes["alias"] == nil:
			d.provider = block
			continue
		case block.Type == "locals":
			for local := range block.Body.Attributes {
				d.declared["local."+local] = true
			}
		case strings.HasPrefix(what, "resource."+poolType+"."):
			if err := d.readPool(block); err != nil {
				return err
			}
		case strings.HasPrefix(what, "resource.connectx_activation."):
			return fmt.Errorf("%s has a connectx_activation, whose hosts could end up in a pool as well", name)
		default:
			d.declared[what] = true
		}
		_ = hclsyntax.VisitAll(block, func(node hclsyntax.Node) hcl.Diagnostics {
			if literal, ok := node.(*hclsyntax.LiteralValueExpr); ok {
				d.literals[constant(literal)] = true
			}
			return nil
		})
	}
	return nil
}

func (d *Directory) readPool(block *hclsyntax.Block) error {
	p := &existingPool{block: block}
	if p.nodes, _ = expression(block, "nodes").(*hclsyntax.ObjectConsExpr); p.nodes != nil {
		p.hosts = keysOf(p.nodes)
	}
	if p.nodes == nil || slices.Contains(p.hosts, "") {
		return fmt.Errorf("%s computes the nodes of %s.%s, so its hosts cannot be told", block.Range().Filename, poolType, p.label())
	}
	p.rails, _ = catalog.PlatformRails(constant(expression(block, "platform")))
	if rails, ok := expression(block, "rails").(*hclsyntax.ObjectConsExpr); ok {
		// A new entry names its ports rail0, rail1 and so on, so it fits only a pool that does.
		for i, item := range rails.Items {
			address, err := pci.Parse(constant(item.ValueExpr))
			if err != nil || constant(item.KeyExpr) != catalog.RailName(i) {
				p.rails = nil
				break
			}
			p.rails = append(p.rails, address)
		}
	}
	d.pools = append(d.pools, p)
	return nil
}

func (p *existingPool) label() string { return p.block.Labels[1] }

func expression(block *hclsyntax.Block, name string) hclsyntax.Expression {
	if attribute := block.Body.Attributes[name]; attribute != nil {
		return attribute.Expr
	}
	return nil
}

// constant is empty unless the expression is a string that depends on nothing.
func constant(e hclsyntax.Expression) string {
	if e == nil {
		return ""
	}
	if value, problems := e.Value(nil); !problems.HasErrors() && value.Type() == cty.String && value.IsKnown() && !value.IsNull() {
		return value.AsString()
	}
	return ""
}

func keysOf(object *hclsyntax.ObjectConsExpr) []string {
	var keys []string
	for _, item := range object.Items {
		keys = append(keys, constant(item.KeyExpr))
	}
	return keys
}

func (d *Directory) text(r hcl.Range) string { return string(r.SliceBytes(d.files[r.Filename])) }

// attributes gives those of the names that a block sets, as they are written.
func (d *Directory) attributes(block *hclsyntax.Block, names ...string) fields {
	var all fields
	for _, name := range names {
		if e := expression(block, name); e != nil {
			all.add(name, d.text(e.Range()))
		}
	}
	return all
}

func (d *Directory) hasHost(name string) bool {
	return d != nil && slices.ContainsFunc(d.pools, func(p *existingPool) bool {
		return slices.ContainsFunc(p.hosts, func(host string) bool { return strings.EqualFold(host, name) })
	})
}

func (d *Directory) hasSwitch(name string) bool { return d != nil && d.literals[name] }

// mayManage errs towards yes, since a port that two resources claim fails the plan.
func (d *Directory) mayManage(end farEnd) bool {
	return d != nil && (d.literals[end.String()] || d.literals[end.device.name] && d.literals[end.port])
}

func (d *Directory) hasPool(name string) bool {
	return d != nil && slices.ContainsFunc(d.pools, func(p *existingPool) bool {
		return p.label() == labelOf(name) || constant(expression(p.block, "name")) == name
	})
}

// poolFor finds a pool of the same kind that has room, and prefers one with the same settings.
func (d *Directory) poolFor(p *nodePool, maxNodes int) *existingPool {
	if d == nil {
		return nil
	}
	var found *existingPool
	for _, old := range d.pools {
		sameCards := strings.Contains(d.text(old.block.Range()), "# Cards: "+p.nodes[0].part) ||
			slices.Contains(p.kind.platforms, constant(expression(old.block, "platform")))
		fits := sameCards && hasMostOf(p.kind.rails, old.rails) && len(old.hosts)+old.added+len(p.nodes) <= maxNodes
		// A node whose rails differ, or run a profile, has no mode of its own that would keep it as it is.
		fits = fits && (!p.mixed && !p.nodes[0].hasProfile() || sameText(d.mode(old).String(), p.modeFields().String()))
		if fits && (found == nil || d.otherSettings(old, p) == nil) {
			found = old
		}
	}
	return found
}

func (d *Directory) mode(p *existingPool) fields {
	return d.attributes(p.block, "spectrum_x", "link_type", "port_layout")
}

// otherSettings names what the directory's pool sets otherwise than the new nodes have it.
func (d *Directory) otherSettings(old *existingPool, p *nodePool) []string {
	var names []string
	for _, name := range []string{"num_vfs", "parameters", "presets", "firmware", "roce", "ipoib", "stable_names", "virtual_functions"} {
		own := slices.DeleteFunc(p.settings(), func(f field) bool { return f.key != name })
		if !sameText(d.attributes(old.block, name).String(), own.String()) {
			names = append(names, name)
		}
	}
	return names
}
