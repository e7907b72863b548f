package nvued

import (
	"cmp"
	"strings"
)

func (d *dialect) qosSchema() *node {
	return open(fields{
		"roce": d.feature(fields{
			"mode": words("lossy", "lossless", "lossless-single-ipool", "lossy-multi-tc").withDefault("lossless"),
		}),
		"traffic-pool": collection(instanceName, unchecked(closed(fields{"memory-percent": integer(1, 100)}), "switch-priority")),
		"pfc-watchdog": unchecked(closed(fields{
			"polling-interval": integer(100, 5000).withDefault(100),
			"robustness":       integer(1, 1000).withDefault(3),
		}), "recovery-interval rx-pause-duration rx-pause-threshold transmit-queue-threshold tx-frames-threshold"),
	})
}

// The watchdog's toggle is spelled the same in every release.
var interfaceQoS = open(fields{"pfc-watchdog": closed(fields{"state": words("enable", "disable").withDefault("disable")})})

func (s *Server) checkQoS(config Tree) []issue {
	var found []issue
	roce := config.Sub("qos", "roce")
	lossless := s.isOn(roce) && !strings.HasPrefix(roce.Text("mode"), "lossy") || config.Has("qos", "pfc", "default-global")
	for _, name := range config.Keys("interface") {
		qos, at := config.Sub("interface", name, "qos"), "interface."+name+".qos.pfc-watchdog.state"
		switch {
		case qos.Text("pfc-watchdog", "state") != "enable":
		case typeOf(name) != "swp":
			found = append(found, invalidAt(at, "The PFC watchdog runs only on physical ports."))
		case !lossless && !qos.Has("pfc") && !qos.Has("link-pause"):
			found = append(found, invalidAt(at, "The PFC watchdog needs PFC or link pause on %s.", name))
		}
	}
	shares, total := s.defaultPools(roce), 0
	for _, pool := range config.Keys("qos", "traffic-pool") {
		shares[pool] = cmp.Or(config.number("qos", "traffic-pool", pool, "memory-percent"), shares[pool])
	}
	for _, share := range shares {
		total += share
	}
	if total > 100 {
		found = append(found, invalidAt("qos.traffic-pool", "The traffic pools take %d%% of the memory.", total))
	}
	return found
}

// defaultPools is each pool's percentage of the buffer. It is empty for the modes whose pools the lab does not know.
func (s *Server) defaultPools(roce Tree) map[string]int {
	switch mode := cmp.Or(roce.Text("mode"), "lossless"); {
	case !s.isOn(roce):
		return map[string]int{"default-lossy": 100}
	case mode == "lossless" || mode == "lossy":
		return map[string]int{"default-lossy": 50, "roce-" + mode: 50}
	}
	return map[string]int{}
}

// changesQoS reports a change that switchd has to load.
func changesQoS(old, next Tree) bool {
	return old.differsAt(next, "qos", "roce") || old.differsAt(next, "qos", "traffic-pool") ||
		old.differsAt(next, "qos", "pfc-watchdog") || len(changedPorts(old, next, "qos", "pfc-watchdog")) > 0
}
