package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/base/hostrange"
	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/host/network"
)

// warnOfQoS does not refuse, since a connectx_switch_roce that is planned after the pool may change the switch.
func (n *node) warnOfQoS() {
	switches := map[string][]string{}
	for _, end := range n.farEnds {
		// The mode says nothing sure of a switch with QoS settings of its own.
		if end.near.roce == nil || end.near.roce.QoS == nil || !end.config.Ethernet() || len(end.config.Global.Foreign) > 0 {
			continue
		}
		if why := qosMismatch(*end.near.roce.QoS, end.device.PlannedRoCE(end.config)); why != "" && !slices.Contains(switches[why], end.Switch) {
			switches[why] = append(switches[why], end.Switch)
		}
	}
	for _, why := range sortedNames(switches) {
		n.warn("has a qos that its switch does not match", fmt.Sprintf("%s on %s. Unless a connectx_switch_roce that the pool depends on changes that first, "+
			"RoCE traffic can be dropped, and verify can fail.", why, hostrange.Compress(switches[why])))
	}
}

// qosMismatch is empty if the host agrees with a switch in that RoCE mode, which is empty for off.
func qosMismatch(host network.QoS, mode string) string {
	standardMap := mode != "" && mode != "lossy-multi-tc"
	switch {
	case (host.Mode == network.Lossless) != strings.HasPrefix(mode, "lossless"):
		return fmt.Sprintf("roce.qos is %s, and RoCE is %s", host.Mode, cmp.Or(mode, "off"))
	case standardMap && (host.DSCP != fabric.RoCEDSCP || host.Priority != fabric.RoCEPriority):
		return fmt.Sprintf("roce.qos has DSCP %d and priority %d, and RoCE has %d and %d", host.DSCP, host.Priority, fabric.RoCEDSCP, fabric.RoCEPriority)
	}
	return ""
}
