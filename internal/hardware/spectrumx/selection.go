// Package spectrumx has the host profiles of NVIDIA's Spectrum-X reference architectures, and picks from one what a card needs.
package spectrumx

import (
	"cmp"
	"embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Multiplane is how a rail is spread over the fabric's planes.
type Multiplane string

// The multiplane modes, by NVIDIA's names.
const (
	// None is one port a rail.
	None Multiplane = "none"
	// Software has a port, an RDMA device and an address for each plane.
	Software Multiplane = "swplb"
	// Hardware has an interface for each plane, but the RDMA device and the address only on the first.
	Hardware Multiplane = "hwplb"
	// Uniplane has two ports, as Software does, that go to one plane.
	Uniplane Multiplane = "uniplane"
)

// ParseMultiplane reads a mode in any case.
func ParseMultiplane(text string) (Multiplane, error) {
	mode := Multiplane(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains([]Multiplane{None, Software, Hardware, Uniplane}, mode) {
		return "", fmt.Errorf("%q is not a multiplane mode; use none, swplb, hwplb or uniplane", text)
	}
	return mode, nil
}

// UsualPlanes is the default of planes. The empty mode is None.
func (m Multiplane) UsualPlanes() int {
	if cmp.Or(m, None) == None {
		return 1
	}
	return 2
}

// Selection is a spectrum_x attribute. The zero value selects nothing.
type Selection struct {
	Version    string     `json:"version"`
	Multiplane Multiplane `json:"multiplane"`
	// Planes is 1 with None. It is also the number of ports of a rail.
	Planes int `json:"planes"`
	// Profile is the text of the user's own profile, if any.
	Profile string `json:"profile,omitempty"`
}

// Select fills in the defaults for an empty mode and for 0 planes, and checks that the profile has the selection for some card.
func Select(version, multiplane string, planes int, profileText string) (Selection, error) {
	mode, err := ParseMultiplane(cmp.Or(multiplane, string(None)))
	if err != nil {
		return Selection{}, err
	}
	s := Selection{Version: plainVersion(version), Multiplane: mode, Planes: cmp.Or(planes, mode.UsualPlanes()), Profile: profileText}
	_, err = s.Recipes()
	return s, err
}

// plainVersion takes "RA2.1" for "2.1".
func plainVersion(text string) string {
	return strings.TrimSpace(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "ra"))
}

// IsZero reports that nothing is selected.
func (s Selection) IsZero() bool { return s == Selection{} }

func (s Selection) String() string {
	if s.Multiplane == None {
		return "Spectrum-X " + s.Version
	}
	return fmt.Sprintf("Spectrum-X %s (%s, %d planes)", s.Version, s.Multiplane, s.Planes)
}

// HasRDMA reports whether a rail's port, counted from 1, has an RDMA device and takes an address.
func (s Selection) HasRDMA(port int) bool { return s.Multiplane != Hardware || port == 1 }

// Recipes gives the recipe of each family that has the selection, in the profile's order. Without an error there is at least one.
func (s Selection) Recipes() ([]Recipe, error) {
	p, err := s.profile()
	if err != nil {
		return nil, err
	}
	var recipes []Recipe
	var modes, counts []string
	for _, offer := range p.modes {
		modes = append(modes, string(offer.multiplane))
		if offer.multiplane != s.Multiplane {
			continue
		}
		counts = append(counts, strconv.Itoa(offer.planes))
		if offer.planes == s.Planes {
			recipes = append(recipes, p.recipe(offer))
		}
	}
	switch {
	case len(counts) == 0:
		return nil, fmt.Errorf("the profile of Spectrum-X %s has no multiplane %q; use %s", s.Version, s.Multiplane, choices(modes))
	case len(recipes) == 0 && s.Multiplane == None:
		return nil, fmt.Errorf("planes is %d, but multiplane is \"none\", which has one; set multiplane, or remove planes", s.Planes)
	case len(recipes) == 0:
		return nil, fmt.Errorf("the profile of Spectrum-X %s has %s with %s planes, not with %d; change planes", s.Version, s.Multiplane, choices(counts), s.Planes)
	}
	return recipes, nil
}

// Recipe gives what a card of a family, such as "ConnectX-8", needs. The caller adds the card's name to an error.
func (s Selection) Recipe(family string) (Recipe, error) {
	recipes, err := s.Recipes()
	if err != nil {
		return Recipe{}, err
	}
	var families []string
	for _, recipe := range recipes {
		if recipe.Family == family {
			return recipe, nil
		}
		families = append(families, recipe.Family)
	}
	return Recipe{}, fmt.Errorf("the profile of %s is for a %s, not a %s; change or remove spectrum_x, or give it a profile that has this card",
		s, choices(families), family)
}

func choices(words []string) string {
	words = slices.Compact(slices.Sorted(slices.Values(words)))
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
	return strings.Join(words, "")
}

//go:embed data/*.yaml
var builtIn embed.FS

// Versions lists the reference architectures that need no profile from the user.
func Versions() (versions []string) {
	files, _ := builtIn.ReadDir("data")
	for _, file := range files {
		versions = append(versions, strings.TrimSuffix(strings.TrimPrefix(file.Name(), "ra"), ".yaml"))
	}
	return versions
}

// parsed has profiles by version and text, since a pool asks for the same one for each port of each node.
var parsed sync.Map

func (s Selection) profile() (*profile, error) {
	key := [2]string{s.Version, s.Profile}
	cached, _ := parsed.Load(key)
	if p, found := cached.(*profile); found {
		return p, nil
	}
	text := s.Profile
	if text == "" {
		content, err := builtIn.ReadFile("data/ra" + s.Version + ".yaml")
		if err != nil {
			return nil, fmt.Errorf("there is no built-in profile for Spectrum-X version %q; use %s, or give that version's own in profile",
				s.Version, choices(Versions()))
		}
		text = string(content)
	}
	p, err := parseProfile(text)
	if err != nil {
		return nil, fmt.Errorf("the Spectrum-X profile cannot be used: %w", err)
	}
	if p.version != s.Version {
		return nil, fmt.Errorf("version is %q, but the profile is for %q; make them agree", s.Version, p.version)
	}
	parsed.Store(key, p)
	return p, nil
}
