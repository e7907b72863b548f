package verify

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"terraform.local/fabric/connectx/internal/base/printable"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

// checkLinks checks the interface on Ethernet. On InfiniBand it checks the RDMA port, because IPoIB may be down on a good link.
func checkLinks(ctx context.Context, host ssh.Runner, checks []*portCheck) error {
	for _, c := range notFailed(checks, (*portCheck).infiniBand) {
		c.checkInfiniBand()
	}
	if checks = notFailed(checks, func(c *portCheck) bool { return !c.infiniBand() }); len(checks) == 0 {
		return nil
	}
	// The kernel refuses to give the carrier and speed of an interface that is down.
	command := []string{"grep -s -H ''"}
	for _, c := range checks {
		for _, attribute := range []string{"flags", "carrier", "speed"} {
			command = append(command, ssh.Quote(netdevFile(c.netdev, attribute)))
		}
	}
	result, err := host.Run(ctx, ssh.Script{Name: "read the links", Body: strings.Join(command, " ")})
	if err != nil {
		return err
	}
	files := map[string]string{}
	for line := range strings.SplitSeq(result.Stdout, "\n") {
		name, value, _ := strings.Cut(line, ":")
		files[name] = value
	}
	for _, c := range checks {
		c.checkEthernet(func(attribute string) string { return files[netdevFile(c.netdev, attribute)] })
	}
	return nil
}

func netdevFile(name, attribute string) string {
	return fmt.Sprintf("/sys/class/net/%s/%s", name, attribute)
}

func (c *portCheck) checkEthernet(read func(attribute string) string) {
	const flagUp = 1
	switch flags, err := strconv.ParseUint(read("flags"), 0, 32); {
	case err != nil:
		c.fail("there is no interface; check that its driver has loaded")
	case flags&flagUp == 0 && c.raisedBy != "":
		c.fail("the interface is down, though %s brought it up before the change; "+
			"if the interface has a new name, put that in the host's network configuration, and bring it up", printable.Line(c.raisedBy))
	case flags&flagUp == 0 && c.kept && len(c.interfaces) == 0:
		// Nothing brings this port up, and a port that is down shows no link, however good its cable.
	case flags&flagUp == 0:
		c.fail("the interface is down; include a RoCE interface for it in the activation, or leave it out of ports")
	case read("carrier") != "1":
		c.fail("no carrier; plug it into an Ethernet switch, and check that port's state, speed, FEC and breakout")
	default:
		megabits, err := strconv.ParseInt(read("speed"), 10, 32)
		if err != nil {
			megabits = 0 // "Unknown" is -1, which as an unsigned number would pass for the fastest link.
		}
		c.checkSpeed(float64(megabits) / 1000)
	}
}

func (c *portCheck) checkInfiniBand() {
	switch c.function.State {
	case "active":
		c.checkSpeed(c.function.RateGbps)
	case "init":
		c.fail("InfiniBand is in Init: there is a link, but no subnet manager; start one on this fabric")
	case "armed":
		c.fail("InfiniBand is Armed: the subnet manager has not activated the port; look in its log")
	case "down":
		c.fail("no InfiniBand link; plug it into an InfiniBand switch, and check that port's state and split")
	default:
		c.fail("there is no RDMA port; check that mlx5_core and mlx5_ib have loaded")
	}
}

func (c *portCheck) checkSpeed(gbps float64) {
	switch {
	case c.minGbps == 0:
	case gbps <= 0:
		c.fail("the link reports no speed; leave it out of ports, or drop min_speed_gbps")
	case gbps < c.minGbps:
		c.fail("the link runs at %g Gb/s, below %g; check the cable's rating, and the switch port's speed and breakout", gbps, c.minGbps)
	}
}
