package spectrumx

import (
	"fmt"
	"maps"
	"slices"
)

// Recipe is all that one family of cards needs for one selection.
type Recipe struct {
	Family string
	// Layout is a port_layout. It is empty if the cage is left as it is.
	Layout     string
	LayoutLine int
	// Parameters are mlxconfig's. A per-port name without a suffix is for every port.
	Parameters map[string]Parameter
	Runtime    Runtime
}

// Parameter is a value as the profile spells it, with its line for ErrorAt.
type Parameter struct {
	Value string
	Line  int
}

// ErrorAt is for a fault that only a caller can find, such as a value that mlxconfig does not take.
func ErrorAt(line int, err error) error {
	return fmt.Errorf("the Spectrum-X profile cannot be used: line %d: %w", line, err)
}

// Runtime is what a port loses at each boot, in the order in which it is set.
type Runtime struct {
	// QoS trusts DSCP.
	QoS QoS
	// Acceleration has the fields of the register ROCE_ACCL.
	Acceleration []Field
	Daemon       Daemon
	// ECNOnFirstPlaneOnly keeps the reaction and notification points, which are on for all priorities, to a rail's first port.
	ECNOnFirstPlaneOnly bool
	// Algorithms and Tuning are set through the register PPCC, once the daemon runs.
	Algorithms []Algorithm
	Tuning     []Tuning
	// InterPacketGap is the field ipg of the register PIPG, or 0 to leave it. A link loads it when it comes up.
	InterPacketGap int
}

// QoS is the lossless class of a port.
type QoS struct {
	PFCPriority int
	CNPDSCP     int
}

// Field is one field of a register. Its name has only lower-case letters, digits and underscores.
type Field struct {
	Name  string
	Value uint32
}

// Daemon is the program that runs congestion control for one RDMA device.
type Daemon struct {
	// Version is that of the package which the profile was made for. It is empty if the profile names none.
	Version string
}

// Algorithm is the state of one slot of the card's congestion control.
type Algorithm struct {
	Slot     int
	Enabled  bool
	Counters bool
}

// Tuning is one parameter of the algorithm in a slot. Its name is only for people, and is spelled like a Field's.
type Tuning struct {
	Slot  int
	Index int
	Name  string
	Value uint32
}

type profile struct {
	version  string
	modes    []mode
	sections []section
}

// mode is one combination that a profile offers.
type mode struct {
	family     string
	multiplane Multiplane
	planes     int
	layout     string
	line       int
}

// section has settings for the modes that match. An empty list matches all, and a nil pointer sets nothing.
type section struct {
	families    []string
	multiplanes []Multiplane
	planes      []int

	parameters          map[string]Parameter
	qos                 *QoS
	acceleration        []Field
	daemon              *Daemon
	ecnOnFirstPlaneOnly *bool
	algorithms          []Algorithm
	tuning              []Tuning
	interPacketGap      *int
}

func (s section) matches(m mode) bool {
	return allows(s.families, m.family) && allows(s.multiplanes, m.multiplane) && allows(s.planes, m.planes)
}

func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}

// recipe merges the sections that match. A later value replaces an earlier one, in its place.
func (p *profile) recipe(m mode) Recipe {
	recipe := Recipe{Family: m.family, Layout: m.layout, LayoutLine: m.line, Parameters: map[string]Parameter{}}
	runtime := &recipe.Runtime
	runtime.QoS = QoS{PFCPriority: 3, CNPDSCP: 48}
	for _, s := range p.sections {
		if !s.matches(m) {
			continue
		}
		maps.Copy(recipe.Parameters, s.parameters)
		override(&runtime.QoS, s.qos)
		override(&runtime.Daemon, s.daemon)
		override(&runtime.ECNOnFirstPlaneOnly, s.ecnOnFirstPlaneOnly)
		override(&runtime.InterPacketGap, s.interPacketGap)
		runtime.Acceleration = merge(runtime.Acceleration, s.acceleration, func(f Field) string { return f.Name })
		runtime.Algorithms = merge(runtime.Algorithms, s.algorithms, func(a Algorithm) int { return a.Slot })
		runtime.Tuning = merge(runtime.Tuning, s.tuning, func(t Tuning) [2]int { return [2]int{t.Slot, t.Index} })
	}
	return recipe
}

func override[T any](setting, value *T) {
	if value != nil {
		*setting = *value
	}
}

func merge[T any, K comparable](list, later []T, key func(T) K) []T {
	for _, item := range later {
		if i := slices.IndexFunc(list, func(earlier T) bool { return key(earlier) == key(item) }); i >= 0 {
			list[i] = item
		} else {
			list = append(list, item)
		}
	}
	return list
}
