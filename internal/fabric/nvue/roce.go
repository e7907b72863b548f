package nvue

import (
	"slices"

	"terraform.local/fabric/connectx/internal/fabric"
)

var (
	// watchdog is a place both in the whole configuration and below each interface.
	watchdog = dotted(fabric.WatchdogSetting)

	// losslessNumbers are the same in both dialects of Cumulus Linux.
	losslessNumbers = map[fabric.Key]path{
		fabric.WatchdogInterval:   watchdog.to("polling-interval"),
		fabric.WatchdogRobustness: watchdog.to("robustness"),
		fabric.LosslessShare:      dotted("qos.traffic-pool.roce-lossless.memory-percent"),
		fabric.LossyShare:         dotted("qos.traffic-pool.default-lossy.memory-percent"),
	}
)

// watchdogOn has no final d in any release: NVIDIA's scripts for 5.15 write it so. Its guide shows "enabled" in replies.
const watchdogOn = "enable"

func readLossless(root document, global *fabric.Port) {
	global.Defaults[fabric.WatchdogInterval], global.Defaults[fabric.WatchdogRobustness] = "100", "3"
	for key, at := range losslessNumbers {
		if value := scalarOf(root.get(at)); value != "" {
			global.Settings[key] = string(value)
		}
	}
	watched := slices.DeleteFunc(root.sub(interfaces).keys(), func(name string) bool {
		state := scalarOf(root.get(interfaces.to(name).to(watchdog...).to("state")))
		return state != watchdogOn && state != "enabled"
	})
	if len(watched) > 0 {
		global.Settings[fabric.WatchdogPorts] = fabric.FormatPorts(watched)
	}
}

// editLossless reports whether the key is one of the watchdog's or the buffers'.
func (c *change) editLossless(key fabric.Key, value string) bool {
	at, isNumber := losslessNumbers[key]
	switch {
	case key == fabric.WatchdogPorts:
		for _, port := range fabric.Items(value) {
			c.set.put(interfaces.to(port).to(watchdog...).to("state"), watchdogOn)
		}
	case key == fabric.WatchdogReleased:
		for _, port := range fabric.Items(value) {
			c.remove(interfaces.to(port).to(watchdog...))
		}
	case !isNumber:
		return false
	case value == "" && len(c.from.sub(at[:len(at)-1])) == 1 && c.from.has(at):
		// Leave no empty traffic pool behind.
		c.remove(at[:len(at)-1])
	default:
		c.write("", key, at, number{}, value)
	}
	return true
}
