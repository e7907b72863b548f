package network

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/hardware/pkey"
)

func parseInt64(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }

// encodedFields gives the fields that are encoded before the Tuning, and those between that and the QoS.
func (i *Interface) encodedFields() (first, last []Attribute) {
	partition := newField(&i.PKey, pkey.Parse)
	partition.Text = fmt.Sprintf("%#04x", i.PKey)
	var routes value
	for _, route := range i.Routes {
		routes = append(routes, route.encode())
	}
	slices.Sort(routes)
	return []Attribute{
			{Name: "device", Field: newField(&i.Device, ParseDevice)},
			{Name: "kind", Field: newField(&i.Kind, func(text string) (Kind, error) { return Kind(strings.Clone(text)), nil })},
			{Name: "vlan", Field: newField(&i.VLAN, strconv.Atoi).unsetIfZero()},
			{Name: "pkey", Field: partition.unsetIfZero()},
			{Name: "persistence", Field: newField(&i.Persistence, ParsePersistence)},
			{Name: keyName, Field: newField(&i.Name, ParseNewName).unsetIfZero()},
			{Name: keyRDMADevice, Field: newField(&i.RDMADevice, ParseRDMAName).unsetIfZero()},
			{Name: "soft_roce", Field: boolField(&i.SoftRoCE).unsetIfZero()},
			{Name: "addresses", Field: listField(&i.Addresses, i.Addresses != nil, words(SortedAddresses(i.Addresses)), ParseAddress)},
			{Name: "mtu", Field: newField(&i.MTU, strconv.Atoi).unsetIfZero()},
			{Name: "gateway", Field: newField(&i.Gateway, ParseGateway).unsetIfZero()},
			{Name: "gateway6", Field: newField(&i.Gateway6, ParseGateway).unsetIfZero()},
			{Name: "routes", Field: listField(&i.Routes, len(routes) > 0, routes, decodeRoute)},
			{Name: "route_table", Field: newField(&i.RouteTable, parseInt64).unsetIfZero()},
		}, []Attribute{
			{Name: "num_vfs", Field: newField(&i.NumVFs, strconv.Atoi).unsetIfZero()},
			{Name: "macs", Field: listField(&i.MACs, len(i.MACs) > 0, words(i.MACs), ParseMAC)},
			{Name: "guids", Field: listField(&i.GUIDs, len(i.GUIDs) > 0, words(i.GUIDs), ParseGUID)},
			{Name: "force", Field: boolField(&i.Force).unsetIfZero()},
		}
}

func (a *Attribute) encodedName() string { return cmp.Or(a.encodedAs, a.Name) }

func (q *QoS) encodeETS() string {
	var shares []string
	for _, class := range slices.Sorted(maps.Keys(q.ETS)) {
		shares = append(shares, fmt.Sprintf("%d:%d", class, q.ETS[class]))
	}
	return strings.Join(shares, ",")
}

func (q *QoS) decodeETS(text string) error {
	q.ETS = map[int]int{}
	for share := range strings.SplitSeq(text, ",") {
		classText, percentText, _ := strings.Cut(share, ":")
		class, classErr := strconv.Atoi(classText)
		percent, percentErr := strconv.Atoi(percentText)
		if err := cmp.Or(classErr, percentErr); err != nil {
			return err
		}
		q.ETS[class] = percent
	}
	return nil
}

func (r Route) encode() string {
	via, _ := r.Via.MarshalText() // empty without a next hop
	return fmt.Sprintf("%s@%s@%d", r.To, via, r.Metric)
}

func decodeRoute(text string) (Route, error) {
	parts := strings.Split(text, "@")
	if len(parts) != 3 {
		return Route{}, fmt.Errorf("%q is not DESTINATION@VIA@METRIC", text)
	}
	to, toErr := ParseDestination(parts[0])
	metric, metricErr := parseInt64(parts[2])
	var via netip.Addr
	viaErr := via.UnmarshalText([]byte(parts[1]))
	return Route{to, via, metric}, cmp.Or(toErr, viaErr, metricErr)
}

// Encode writes the settings as key=value words. Equal settings give equal text.
//
// Hosts keep this text, so a key never changes its meaning, and a new key is left out when it is unset.
func (i Interface) Encode() string { return strings.Join(i.words(), " ") }

// Brief is Encode without the defaults that Decode assumes. Targets use it, because an activation keeps all its targets in state.
func (i Interface) Brief() string {
	assumed, qos := assumedSettings()
	assumed.QoS = &qos
	implied := assumed.words()
	return strings.Join(slices.DeleteFunc(i.words(), func(word string) bool {
		return slices.Contains(implied, word) && !strings.HasPrefix(word, "device=") && !strings.HasPrefix(word, "qos=")
	}), " ")
}

// assumedSettings gives the value of each key that Brief leaves out. Stored targets rely on it, so it must not follow DefaultQoS.
func assumedSettings() (Interface, QoS) {
	return Interface{ID: ID{Kind: RoCE}, Persistence: Systemd},
		QoS{Trust: TrustDSCP, DSCP: 26, Priority: 3, ECN: true, CNPDSCP: 48, CNPPriority: 6, CMMode: RoCEv2}
}

func (i Interface) words() []string {
	i.Persistence = i.persistence()
	first, last := i.encodedFields()
	all := wordsOf(first)
	if i.Tuning != (Tuning{}) {
		all = append(all, wordsOf(i.Attributes())...)
	}
	all = append(all, wordsOf(last)...)
	if i.QoS != nil {
		all = append(all, i.QoS.derived().words...)
	}
	if i.SpectrumX != nil {
		all = append(all, wordsOf(i.spectrumXFields())...)
	}
	return all
}

func wordsOf(fields []Attribute) (all []string) {
	for _, f := range fields {
		if f.Text != "" {
			all = append(all, f.encodedName()+"="+f.Text)
		}
	}
	return all
}

// Decode reads and validates what Encode or Brief wrote. An unknown key is an error,
// because ignoring it would drop a setting.
func Decode(text string) (Interface, error) {
	decoded, err := decode(text)
	if err != nil {
		return Interface{}, fmt.Errorf("interface settings %q: %w", text, err)
	}
	return decoded, nil
}

func encodedAs(key string, fields []Attribute) *Attribute {
	for i := range fields {
		if fields[i].encodedName() == key {
			return &fields[i]
		}
	}
	return nil
}

func decode(text string) (Interface, error) {
	decoded, qos := assumedSettings()
	first, last := decoded.encodedFields()
	tuning, ofQoS := decoded.Attributes(), qos.Attributes()
	last = append(last, decoded.spectrumXFields()...)
	given := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(word, "=")
		field := cmp.Or(encodedAs(key, first), encodedAs(key, tuning), encodedAs(key, last))
		if field == nil {
			field, decoded.QoS = encodedAs(key, ofQoS), &qos
		}
		switch {
		case given[key]:
			return Interface{}, fmt.Errorf("%q is given twice", key)
		case field == nil:
			return Interface{}, fmt.Errorf("%q: unknown setting; if a later release wrote it, upgrade the provider", key)
		}
		given[key] = true
		if err := field.Decode(value); err != nil {
			return Interface{}, fmt.Errorf("%q: %w", key, err)
		}
	}
	if !given["device"] {
		return Interface{}, errors.New("no device is named")
	}
	return decoded, decoded.Validate()
}
