package linkstatus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/hardware/linkrules"
)

// checkRoCE finds the faults with which IP works and RDMA does not.
func (d *diagnosis) checkRoCE() {
	roce := d.port.RoCE
	if roce == nil {
		for _, check := range []string{CheckGID, CheckMTU, CheckQoS} {
			d.skip(check, cmp.Or(d.port.RoCEProblem, "the interface was not read"))
		}
		return
	}
	d.checkGIDs(roce)
	switch {
	case d.far == nil:
	case d.far.MTU == 0 || roce.MTU == 0:
		d.skip(CheckMTU, "one end does not give its MTU")
	case roce.MTU > d.far.MTU:
		d.add(linkrules.CodeMTUMismatch, linkrules.Degraded, "Raise mtu in the switch port's settings to the host's or above, or lower the host's.",
			"The host's MTU is %d and that of %s is %d, so the switch drops large frames.", roce.MTU, d.farEnd(), d.far.MTU)
	}
	d.checkQoS(roce)
}

func (d *diagnosis) checkGIDs(roce *RoCE) {
	const cure = "Check that mlx5_ib is loaded and RoCE is enabled on the card (ROCE_CONTROL, devlink's enable_roce), then add the address again."
	switch function := d.port.Function; {
	case function.Bond != "":
		d.skip(CheckGID, "the GIDs are those of the bond "+clean(function.Bond))
	case roce.SharedRDMADevice != "" && roce.Addresses == nil:
		d.skip(CheckGID, "the GIDs are those of the card's first function, which has "+clean(roce.SharedRDMADevice))
	case roce.SharedRDMADevice != "":
		d.add(CodeNoGID, linkrules.Degraded, "Put the rail's address on the card's first function, which has "+clean(roce.SharedRDMADevice)+".",
			"The function has no RDMA device of its own, as with hardware multiplane, so RoCE cannot use %s.", roce.Addresses[0].Addr())
	case function.RDMADevice == "":
		d.add(CodeNoGID, linkrules.Degraded, cure, "The port has no RDMA device, so it carries IP and no RoCE.")
	case roce.WithoutGID != nil:
		d.add(CodeNoGID, linkrules.Degraded, cure, "The address %s has no RoCE v2 GID, so IP works and RoCE v2 does not.", roce.WithoutGID[0].Addr())
	// The inventory's table counts only if the link was already up when it was read.
	case roce.Addresses == nil && function.GIDs == nil && function.State == stateActive:
		d.add(CodeNoGID, linkrules.Degraded, "Give the interface an address. "+cure, "The port has no RoCE v2 GID at all.")
	}
	if roce.V1 {
		d.add(CodeRoCEv1, linkrules.Degraded, "Set qos in the host's RoCE settings, which makes v2 the default.",
			"RDMA connections default to RoCE v1, which has no DSCP and crosses no router.")
	}
}

const cureQoS = "Give qos in the host's RoCE settings the mode of connectx_switch_roce, with DSCP 26 on priority 3."

func (d *diagnosis) checkQoS(roce *RoCE) {
	if roce.Paused == nil || roce.Priorities == nil {
		d.skip(CheckQoS, "the host's PFC and DSCP map could not be read; that needs dcb or mlnx_qos")
		return
	}
	if roce.DSCP == nil {
		d.skip(CheckQoS, "the host's DSCP for RoCE could not be read; that needs an RDMA device, root, and rdma_cm loaded")
	}
	if mode, known := d.farRoCEMode(); known {
		d.compareQoS(roce, mode)
	}
	dscp := orZero(roce.DSCP)
	if len(roce.Paused) == 0 || dscp == 0 || d.found(CodeDSCPMismatch, CodePFCMismatch) {
		return
	}
	switch priority, mapped := roce.Priorities[dscp]; {
	case mapped && !slices.Contains(roce.Paused, priority):
		d.add(CodeDSCPMismatch, linkrules.Degraded, cureQoS, "The host sends RoCE with DSCP %d, which it maps to priority %d, and it has PFC on %s.", dscp, priority, priorities(roce.Paused))
	case len(roce.Priorities) == 0 && roce.Addresses != nil:
		d.add(CodeDSCPMismatch, linkrules.Degraded, cureQoS, "The host trusts the VLAN tag instead of DSCP, so its untagged RoCE misses PFC on %s.", priorities(roce.Paused))
	}
}

// farRoCEMode is empty while RoCE is off. The mode tells the switch's DSCP and PFC unless other settings override them.
func (d *diagnosis) farRoCEMode() (mode string, known bool) {
	if d.far == nil || d.far.config == nil {
		return "", false
	}
	mode = d.sw.Config.Global.Value(fabric.RoCE)
	overrides := slices.DeleteFunc(slices.Concat(d.sw.Config.Global.Foreign, d.far.config.Foreign), func(path string) bool {
		return !strings.HasPrefix(path, "qos") || path == fabric.WatchdogSetting
	})
	switch {
	case len(overrides) > 0:
		d.skip(CheckQoS, "the switch has QoS settings of its own: "+clean(strings.Join(overrides, ", ")))
	case mode == "lossy-multi-tc":
		d.skip(CheckQoS, "the switch's RoCE mode lossy-multi-tc has a DSCP map of its own")
	default:
		return mode, true
	}
	return "", false
}

func (d *diagnosis) compareQoS(roce *RoCE, mode string) {
	// The switch gives each run of eight DSCPs one priority.
	const dscpsPerPriority = 8
	var paused []int
	if strings.HasPrefix(mode, "lossless") {
		paused = []int{fabric.RoCEPriority}
	}
	dscp := orZero(roce.DSCP)
	if mode != "" && dscp != 0 && dscp/dscpsPerPriority != fabric.RoCEPriority {
		d.add(CodeDSCPMismatch, linkrules.Degraded, cureQoS, "The host sends RoCE with DSCP %d, which %s puts on priority %d; it expects DSCP %d, on priority %d.",
			dscp, d.want.Switch, dscp/dscpsPerPriority, fabric.RoCEDSCP, fabric.RoCEPriority)
	}
	if !slices.Equal(roce.Paused, paused) {
		d.add(CodePFCMismatch, linkrules.Degraded, cureQoS, "The host has PFC on %s, and %s on %s (its RoCE mode is %s), so congestion drops packets.",
			priorities(roce.Paused), d.want.Switch, priorities(paused), cmp.Or(clean(mode), "off"))
	}
	// This comes after the PFC finding, which is the main one on a host without any QoS.
	if paused != nil && roce.DSCP != nil && dscp == 0 {
		d.add(CodeDSCPMismatch, linkrules.Degraded, cureQoS, "The host sends RoCE with DSCP 0 unless a job sets its own, and %s keeps DSCP %d lossless.", d.want.Switch, fabric.RoCEDSCP)
	}
}

func priorities(list []int) string {
	if len(list) == 0 {
		return "no priority"
	}
	return "priority " + strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ", ")
}
