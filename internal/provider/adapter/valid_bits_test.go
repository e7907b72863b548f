package adapter_test

import (
	"encoding/json"
	"maps"
	"testing"

	"terraform.local/fabric/connectx/internal/lab"
	"terraform.local/fabric/connectx/internal/provider/direct"
	"terraform.local/fabric/connectx/internal/testkit"
)

const (
	restrict = "PCI_BUS0_RESTRICT"
	speed    = restrict + "_SPEED"
	width    = restrict + "_WIDTH"
	aspm     = restrict + "_ASPM"
)

// ageState makes the state like an earlier release's, which has neither warnings nor a valid bit's original value.
func (w *workspace) ageState(address, bit string) {
	w.t.Helper()
	instance := w.state[address]
	values := instance.Values()
	originals, _ := values["original_values"].(direct.Values)
	delete(originals, bit)
	delete(values, "warnings")
	var err error
	instance.Attributes, err = json.Marshal(values)
	testkit.Must(w.t, err)
	w.state = maps.Clone(w.state)
	w.state[address] = instance
}

func (w *workspace) expectStored(name string, next uint32) {
	w.t.Helper()
	if got, _ := w.card.Value(0, name); got.Next != next {
		w.t.Errorf("%s stores %d, want %d", name, got.Next, next)
	}
}

func TestAValidBitIsPlannedActivatedAndRestored(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{})
	changes := w.apply(storing(theAdapter, direct.Values{speed: "PCI_GEN_4", width: "PCI_X16"}))
	w.expectPlanned(changes[theAdapter], "pending_changes", direct.Values{
		speed: "PCI_GEN_1(0) -> PCI_GEN_4(3)", width: "PCI_X1(0) -> PCI_X16(4)", restrict: "False(0) -> True(1)",
	})
	w.expect(restrict, 1, 1)

	w.apply(nil)
	w.expect(restrict, 1, 0)
	w.expect(speed, 3, 0)
}

func TestADestroyRestoresAValidBitThatTheConfigurationNames(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{})
	w.apply(storing(theAdapter, direct.Values{speed: "PCI_GEN_4", width: "PCI_X16", restrict: 1}))
	w.apply(nil)
	w.expect(restrict, 1, 0)
}

func TestAValidBitGoesBackWithItsLastParameter(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{})
	w.apply(storing(theAdapter, direct.Values{speed: "PCI_GEN_4", width: "PCI_X16"}))
	w.apply(storing(theAdapter, direct.Values{width: "PCI_X16"}))
	w.expect(restrict, 1, 1)
	changes := w.apply(storing(theAdapter, direct.Values{}))
	if pending, _ := changes[theAdapter].After()["pending_changes"].(direct.Values); pending[restrict] != "True(1) -> False(0)" {
		t.Errorf("the plan lists %v", pending)
	}
	w.expect(restrict, 1, 0)
}

// Left on over the default speed and width, the bit would boot the card at Gen1 x1.
func TestAValidBitGoesBackWhenNoValueNeedsIt(t *testing.T) {
	for name, test := range map[string]struct{ before, after direct.Values }{
		"the others are dropped":    {direct.Values{speed: "PCI_GEN_4", width: "PCI_X16", aspm: 0}, direct.Values{aspm: 0}},
		"the values become default": {direct.Values{speed: "PCI_GEN_4", width: "PCI_X16"}, direct.Values{speed: "PCI_GEN_1", width: "PCI_X1"}},
		"the bit itself is dropped": {direct.Values{aspm: 0, restrict: 1}, direct.Values{aspm: 0}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, lab.HostSpec{})
			w.apply(storing(theAdapter, test.before))
			planned := w.apply(storing(theAdapter, test.after))[theAdapter].After()
			if pending, _ := planned["pending_changes"].(direct.Values); pending[restrict] != "True(1) -> False(0)" {
				t.Errorf("the plan lists %v", pending)
			}
			w.expectStored(restrict, 0)
		})
	}
}

func TestARestoredValueLeavesItsValidBitAsItWas(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{})
	testkit.Must(t, w.card.SetRunning(0, speed, "PCI_GEN_3"))
	testkit.Must(t, w.card.SetRunning(0, restrict, "0"))
	w.apply(storing(theAdapter, direct.Values{speed: "PCI_GEN_1", aspm: 0}))
	w.apply(storing(theAdapter, direct.Values{aspm: 0}))
	w.expectStored(speed, 2)
	w.expectStored(restrict, 0)
}

func TestADestroyTurnsOnNoValidBitThatWasStoredOff(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{})
	w.apply(storing(theAdapter, direct.Values{speed: "PCI_GEN_4", width: "PCI_X16"}))
	w.apply(nil)
	// The card still runs the restriction.
	w.apply(config{theAdapter: storing(theAdapter, direct.Values{aspm: 0})[theAdapter]})
	w.apply(nil)
	w.expect(restrict, 1, 0)
}

func TestAValidBitCanBeKeptOff(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{})
	w.apply(storing(theAdapter, direct.Values{"NUM_PF_MSIX": 100, "NUM_PF_MSIX_VALID": 0}))
	w.apply(storing(theAdapter, direct.Values{"NUM_PF_MSIX": 110, "NUM_PF_MSIX_VALID": 0}))
	w.expect("NUM_PF_MSIX", 110, 110)
	w.expect("NUM_PF_MSIX_VALID", 0, 0)
}

func TestADefaultValueLeavesItsValidBitOff(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{})
	testkit.Must(t, w.card.SetRunning(0, speed, "PCI_GEN_3"))
	testkit.Must(t, w.card.SetRunning(0, restrict, "0"))
	w.apply(storing(theAdapter, direct.Values{speed: "PCI_GEN_1"}))
	w.expect(restrict, 0, 0)
	w.apply(nil)
	w.expect(speed, 0, 2)
	w.expect(restrict, 0, 0)
}

func TestAValidBitThatSomeoneClearedIsSetAndActivatedAgain(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{})
	resources := storing(thePort, direct.Values{"PF_DEVICE_ID": 4125})
	w.apply(resources)
	testkit.Must(t, w.card.SetRunning(0, "PF_DEVICE_ID_ENABLE", "0"))
	changes := w.apply(resources)
	w.expectPlanned(changes[thePort], "pending_changes", direct.Values{"PF_DEVICE_ID_ENABLE": "False(0) -> True(1)"})
	w.expectPlanned(changes[thePort], "impact", "reboot")
	w.expect("PF_DEVICE_ID_ENABLE", 1, 1)
}

func TestResetUnmanagedSparesTheValidBitOfAManagedParameter(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{})
	resources := storing(thePort, direct.Values{"PF_DEVICE_ID": 4125})
	resources[thePort]["reset_unmanaged"] = true
	w.apply(resources)
	w.expect("PF_DEVICE_ID_ENABLE", 1, 1)
}

func TestResetUnmanagedTurnsNoValidBitOn(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{})
	testkit.Must(t, w.card.SetRunning(0, "PF_DEVICE_ID", "4125"))
	testkit.Must(t, w.card.SetRunning(0, "PF_DEVICE_ID_ENABLE", "0"))
	resources := storing(thePort, direct.Values{})
	resources[thePort]["reset_unmanaged"] = true
	w.apply(resources)
	w.expect("PF_DEVICE_ID_ENABLE", 0, 0)
}

func TestTheValidBitOfAFunctionThatASplitBrings(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{Model: "connectx-8", BMC: &lab.BMCSpec{}})
	target := func(address string) direct.Ref { return direct.Ref{Address: address, Attribute: "target"} }
	changes := w.apply(config{
		theAdapter: {"host": node, "pci_address": cage, "port_layout": "2x400GbE"},
		thePort: {
			"host": direct.Ref{Address: theAdapter, Attribute: "host"}, "pci_address": newPort, "parameters": direct.Values{"PF_DEVICE_ID": 4125},
		},
		theActivation: {"host": node, "targets": []direct.Ref{target(theAdapter), target(thePort)}, "allowed_methods": []string{"reboot", "power_cycle"}},
	})
	w.expectPlanned(changes[thePort], "pending_changes", direct.Values{"PF_DEVICE_ID": "hidden -> 4125", "PF_DEVICE_ID_ENABLE": "hidden -> True(1)"})
	if bit, _ := w.host.Chip(cage).Value(1, "PF_DEVICE_ID_ENABLE"); bit.Current != 1 {
		t.Errorf("the new function has the valid bit %+v", bit)
	}
}

func TestAnEarlierReleasesStatePlansNoChange(t *testing.T) {
	w := newWorkspace(t, lab.HostSpec{})
	resources := storing(theAdapter, direct.Values{speed: "PCI_GEN_4", "ADVANCED_POWER_SETTINGS": 1})
	w.apply(resources)
	w.ageState(theAdapter, restrict)
	plan, err := w.plan(resources)
	testkit.Must(t, err)
	if changed := plan.Changed(); len(changed) > 0 {
		t.Errorf("the plan changes %v", changed)
	}
}

func TestAStateWithoutTheValidBitRestoresSafely(t *testing.T) {
	for name, test := range map[string]struct {
		before   map[string]string
		then     config
		restored uint32
	}{
		"on destroy":                  {},
		"when the keys are dropped":   {then: storing(theAdapter, direct.Values{})},
		"a restriction of the user's": {before: map[string]string{speed: "PCI_GEN_3", width: "PCI_X8"}, restored: 1},
		"a width of x1 is no choice":  {before: map[string]string{speed: "PCI_GEN_3"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, lab.HostSpec{})
			for name, value := range test.before {
				testkit.Must(t, w.card.SetRunning(0, name, value))
			}
			w.apply(storing(theAdapter, direct.Values{speed: "PCI_GEN_4", width: "PCI_X16"}))
			w.ageState(theAdapter, restrict)
			w.apply(test.then)
			w.expect(restrict, 1, test.restored)
		})
	}
}
