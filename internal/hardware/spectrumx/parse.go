package spectrumx

import (
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"terraform.local/fabric/connectx/internal/base/capped"
	"terraform.local/fabric/connectx/internal/base/usertext"
)

const maxPlanes = 8

// These reach a root shell, so they are narrow.
var (
	versionText    = spelling{"a version such as 2.3", regexp.MustCompile(`^\d[0-9A-Za-z.-]{0,31}$`)}
	sourceText     = spelling{"a line of text", regexp.MustCompile(`^\PC+$`)}
	familyName     = spelling{"a card such as ConnectX-8 or BlueField-3", regexp.MustCompile(`^(ConnectX|BlueField)-\d{1,2}( [A-Z]x)?$`)}
	modeName       = spelling{"none, swplb, hwplb or uniplane", regexp.MustCompile(`^(none|swplb|hwplb|uniplane)$`)}
	layoutName     = spelling{"a port_layout such as 2x400GbE", regexp.MustCompile(`^\dx\d00GbE(-hwplb)?$`)}
	parameterName  = spelling{"an mlxconfig parameter such as RDE_DISABLE", regexp.MustCompile(`^[A-Z][A-Z0-9_]{0,63}(\[\d{1,3}(\.\.\d{1,3})?\])?$`)}
	parameterValue = spelling{"a number or the name of a value", regexp.MustCompile(`^\w{1,64}$`)}
	fieldName      = spelling{"a name of lower-case letters, digits and underscores", regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)}
)

// IsVersion reports whether a profile could have this version.
func IsVersion(text string) bool { return versionText.pattern.MatchString(text) }

// IsName reports whether a profile could give this name to a field or a tuning parameter.
func IsName(text string) bool { return fieldName.pattern.MatchString(text) }

func parseProfile(text string) (*profile, error) {
	if err := capped.Profile.Check(int64(len(text))); err != nil {
		return nil, err
	}
	var document, extra yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(usertext.Plain(text)))
	err := decoder.Decode(&document)
	if err == nil {
		if err = decoder.Decode(&extra); errors.Is(err, io.EOF) {
			err = nil
		}
	}
	var r reader
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty")
	case err != nil:
		return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	case extra.Kind != 0:
		r.fail(&extra, "a second document starts here; a profile has one")
	case document.Content[0].Kind == yaml.ScalarNode:
		r.fail(&document, `expected the text of a profile; for a file, write profile = file("NAME")`)
	}
	p := r.profile(document.Content[0])
	return p, r.err
}

func (r *reader) profile(node *yaml.Node) *profile {
	keys := r.object(node, "format version modes settings", "sources")
	if format := r.number(keys["format"], 1, math.MaxUint32); format > 1 {
		r.fail(keys["format"], "format %d needs a later release of the provider; this one reads format 1", format)
	}
	p := &profile{version: r.text(keys["version"], versionText)}
	list(r, keys["sources"], func(source *yaml.Node) string { return r.text(source, sourceText) })
	lines := map[mode]int{}
	p.modes = list(r, keys["modes"], func(item *yaml.Node) mode {
		m := r.mode(item)
		selector := mode{family: m.family, multiplane: m.multiplane, planes: m.planes}
		if line, twice := lines[selector]; twice {
			r.fail(item, "this card, multiplane and planes are already on line %d", line)
		}
		lines[selector] = item.Line
		return m
	})
	p.sections = list(r, keys["settings"], func(item *yaml.Node) section {
		s := r.section(item)
		if !slices.ContainsFunc(p.modes, s.matches) {
			r.fail(item, "these settings match nothing in modes; correct their when")
		}
		return s
	})
	return p
}

func (r *reader) family(node *yaml.Node) string { return r.text(node, familyName) }

func (r *reader) multiplane(node *yaml.Node) Multiplane { return Multiplane(r.text(node, modeName)) }

func (r *reader) planes(node *yaml.Node) int { return int(r.number(node, 1, maxPlanes)) }

func (r *reader) mode(node *yaml.Node) mode {
	keys := r.object(node, "card multiplane", "planes layout")
	m := mode{
		family: r.family(keys["card"]), multiplane: r.multiplane(keys["multiplane"]),
		planes: max(r.planes(keys["planes"]), 1), layout: r.text(keys["layout"], layoutName), line: node.Line,
	}
	switch {
	case (m.multiplane == None) != (m.planes == 1):
		r.fail(node, "multiplane none has one plane, and every other mode needs planes of 2 or more")
	case m.layout == "" && m.planes > 1:
		r.fail(node, "layout is missing")
	case m.layout != "" && int(m.layout[0]-'0') != m.planes:
		r.fail(node, "the layout must have a port for each plane")
	case strings.HasSuffix(m.layout, "-hwplb") != (m.multiplane == Hardware):
		r.fail(node, "a layout ends in -hwplb if, and only if, multiplane is hwplb")
	}
	return m
}

func (r *reader) section(node *yaml.Node) section {
	keys := r.object(node, "", "when parameters qos roce_accl daemon ecn_on_first_plane_only algorithms tuning inter_packet_gap")
	when := r.object(keys["when"], "", "card multiplane planes")
	s := section{
		families:    list(r, when["card"], r.family),
		multiplanes: list(r, when["multiplane"], r.multiplane),
		planes:      list(r, when["planes"], r.planes),

		parameters:          map[string]Parameter{},
		qos:                 optional(keys["qos"], r.qos),
		daemon:              optional(keys["daemon"], r.daemon),
		ecnOnFirstPlaneOnly: optional(keys["ecn_on_first_plane_only"], r.flag),
		algorithms:          list(r, keys["algorithms"], r.algorithm),
		tuning:              list(r, keys["tuning"], r.tuning),
		interPacketGap:      optional(keys["inter_packet_gap"], func(gap *yaml.Node) int { return int(r.number(gap, 1, MaxGap)) }),
	}
	r.pairs(keys["parameters"], func(name, value *yaml.Node) {
		s.parameters[r.text(name, parameterName)] = Parameter{Value: r.text(value, parameterValue), Line: name.Line}
	})
	r.pairs(keys["roce_accl"], func(name, value *yaml.Node) {
		field := Field{Name: r.text(name, fieldName), Value: r.number(value, 0, math.MaxUint32)}
		if err := field.Check(); err != nil {
			r.fail(name, "%v", err)
		}
		s.acceleration = append(s.acceleration, field)
	})
	return s
}

func (r *reader) qos(node *yaml.Node) QoS {
	keys := r.object(node, "pfc_priority cnp_dscp", "")
	return QoS{PFCPriority: int(r.number(keys["pfc_priority"], 0, 7)), CNPDSCP: int(r.number(keys["cnp_dscp"], 0, 63))}
}

func (r *reader) daemon(node *yaml.Node) Daemon {
	keys := r.object(node, "version", "")
	return Daemon{Version: r.text(keys["version"], versionText)}
}

func (r *reader) algorithm(node *yaml.Node) Algorithm {
	keys := r.object(node, "slot enabled", "counters")
	return Algorithm{Slot: int(r.number(keys["slot"], 0, LastSlot)), Enabled: r.flag(keys["enabled"]), Counters: r.flag(keys["counters"])}
}

func (r *reader) tuning(node *yaml.Node) Tuning {
	keys := r.object(node, "index name value", "slot")
	return Tuning{
		Slot: int(r.number(keys["slot"], 0, LastSlot)), Index: int(r.number(keys["index"], 0, MaxTuningIndex)),
		Name: r.text(keys["name"], fieldName), Value: r.number(keys["value"], 0, math.MaxUint32),
	}
}
