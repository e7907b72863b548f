package cabling

import (
	"fmt"
	"strings"
	"testing"

	"terraform.local/fabric/connectx/internal/testing/inputtest"
)

const (
	hostHeader = "host,rail,switch,port\n"
	endsHeader = "A-Node Name,A-Port,Z-Node Name,Z-Port\n"
	clean      = hostHeader + "gpu-01,0,leaf-01,swp1s0\ngpu-01,rail1,leaf-02,swp1s0\nleaf-01,swp33,spine-01,swp1\n"
)

// describe leaves out the rows, and shows a missing number as "-".
func describe(links []Link) string {
	number := func(n *int) string {
		if n == nil {
			return "-"
		}
		return fmt.Sprint(*n)
	}
	var lines []string
	for _, l := range links {
		lines = append(lines, fmt.Sprintf("%s %s > %s%s %s%s %s/%s", l.Switch, l.Port, l.Host, l.PeerSwitch, l.HostPort, l.PeerPort, number(l.Rail), number(l.Plane)))
	}
	return strings.Join(lines, "; ")
}

func expectLinks(t *testing.T, text, want string) {
	t.Helper()
	if links, err := Parse([]byte(text)); err != nil || describe(links) != want {
		t.Errorf("%q gives\n%s, %v; want\n%s", text, describe(links), err, want)
	}
}

func TestASheetReadsTheSameHoweverItWasSaved(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for _, text := range []string{
		clean,
		"\ufeff" + with("\n", "\r\n"),
		with(",", "\t"),
		"sep=;\n" + with(",", ";", ",0,", ";0,0;"),
		"Pod 1, \"final\"\nAsk Ana: host, rail\n\n" + with("\n", ",,\n,,,\n\n") + "Total,3\nChecked on Monday\n,#Uplinks,,\n#gpu-02,0,leaf-01,swp1s0\n",
		with(",", "\u00a0, "),
		with("swp33", "SWP33", "swp1s0", "Swp01S0", "rail1", "RAIL1", ",0,", ",0.0,"),
		with("leaf-01,swp33", hostHeader+"leaf-01,swp33"),
		"Port,Label,SWITCH,Rail,Host Name\nswp1s0,#1,leaf-01,'0,gpu-01\n,spare,,,\nswp1s0,,leaf-02,rail1,gpu-01\nswp1,,spine-01,swp33,leaf-01\n",
		endsHeader + "gpu-01,0,leaf-01,swp1s0\nleaf-02,swp1s0,gpu-01,rail1\nleaf-01,swp33,spine-01,swp1\n",
		"A-Node,A-Port,Z-Node,Z-Port,Protocol\ngpu-01,0,leaf-01,swp1s0,ethernet\n" + hostHeader + "gpu-01,rail1,leaf-02,swp1s0\nleaf-01,swp33,spine-01,swp1",
	} {
		expectLinks(t, text, "leaf-01 swp1s0 > gpu-01 0 0/-; leaf-02 swp1s0 > gpu-01 rail1 1/-; leaf-01 swp33 > spine-01 swp1 -/-")
	}
}

func TestRailsAndPlanes(t *testing.T) {
	for port, want := range map[string]string{
		"r3": "3/-", "rail 3": "3/-", "eth_r3": "3/-", "eth_r3_p1": "3/1", "eth_p1_r3": "3/1", "rail3_p2": "3/1", "enP2s4f0": "-/-", "mlx5_3": "-/-",
	} {
		expectLinks(t, hostHeader+"a,"+port+",b,swp1", "b swp1 > a "+port+" "+want)
	}
	expectLinks(t, "host,host port,rail,plane,switch,port\na,ens1,2,0,b,swp1\na,ens2,2,1.0,b,swp2", "b swp1 > a ens1 2/0; b swp2 > a ens2 2/1")
	expectLinks(t, "A-Node Name,A-Type,A-Port,Z-Node Name,Z-Type,Z-Port\nb,Switch,3,a,Host,1\nb,Switch,IB1/4,c,Switch,SWA1P2", "b 3 > a 1 1/-; b 1/4 > c swA1p2 -/-")
}

func TestRefusalsNameTheRowAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		clean + "gpu-02,0,leaf-01,SWP1S0":      "row 5: leaf-01 swp1s0 is also used in row 2",
		clean + "leaf-02,swp33,spine-01,swp1":  "row 5: spine-01 swp1 is also used in row 4",
		clean + "gpu-01,eth_r1,leaf-01,swp2":   "row 5: gpu-01 rail 1 is also used in row 3",
		clean + "gpu-02,0,leaf-01,swp1":        "row 5: leaf-01 swp1 is used whole, but row 2 splits it",
		clean + "gpu-02,0,leaf-01,swp33s1":     "row 5: leaf-01 swp33s1 splits swp33, which row 4 uses whole",
		clean + "GPU-01,2,leaf-01,swp2":        "row 5: GPU-01 is spelt gpu-01 in row 2",
		clean + "leaf-02,33,spine-01,swp2":     "row 5: leaf-02 is a host here, but a switch in row 3",
		clean + ",2,leaf-01,swp2":              `row 5: the cell under "host" is empty`,
		clean + "gpu-02":                       `row 5: the cell under "rail" is empty`,
		clean + "Uplinks,,,":                   "If the row is a title or a remark, start it with #",
		clean + "#REF!,2,leaf-01,swp2":         `row 5: "#REF!" under "host" is not the name`,
		clean + "gpu-02,0,ib-01,02-Jan":        `row 5: "02-Jan" under "port" looks like a date`,
		clean + "gpu-02,0,ib-01,1/2/27":        "looks like a date",
		clean + "gpu-02,0,ib-01,46389":         "looks like a date",
		clean + "gpu-02,0,leaf-01,swp2-3":      `row 5: "swp2-3" on leaf-01 is not the name of one switch port`,
		clean + "gpu-02,n/a,leaf-01,swp2":      `row 5: "n/a" is not one rail`,
		clean + "gpu-02,0.5,leaf-01,swp2":      `row 5: "0.5" is not one rail`,
		clean + "gpu-02,rail0_p0,leaf-01,swp2": "row 5: rail0_p0 is ambiguous",

		// The hosts' cables must not pass for a title above the uplinks.
		"host,rail,switch,cage\na,0,b,swp1\n" + endsHeader + "b,swp33,c,swp1": "has no column port",

		// A spreadsheet hides the first line, shows the empty one, and gives a cell of two lines one row.
		"sep=,\nTitle\n\nhost,rail,switch,port,note\na,ens1,b,swp1,\"two\nlines\"\na,ens1,b,swp2\n": "row 5: a port ens1 is also used in row 4",

		"host,rail,plane,switch,port\na,eth_r0_p1,0,b,swp1": "row 2: eth_r0_p1 is on plane 1",
		"host,rail,switch,port,Port\na,0,b,swp1,1":          `row 1: 2 columns are headed "port"`,
		"host;rail;switch\na;0;b":                           "has no column port",
		endsHeader + "a,1,b,2":                              "row 2: the ports 1 and 2 do not tell whether a or b is a host",
		hostHeader + strings.Repeat("a,,b,swp1\n", 12):      "and 2 more",
		hostHeader: "no cable",
		"":         "no header",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
	if _, err := Parse(make([]byte, 16<<20+1)); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("an oversized sheet gives %v", err)
	}
}

func FuzzParse(f *testing.F) {
	inputtest.Seed(f, clean, endsHeader+"b,1/2,a,eth_r0_p1")
	f.Fuzz(func(t *testing.T, text string) {
		links, _ := Parse([]byte(text))
		for _, l := range links {
			inputtest.Inert(t, "._:-/", l.Switch, l.Port, l.Host+l.PeerSwitch)
			inputtest.Printable(t, l.HostPort)
			if again, _ := switchPort(l.Port); again != l.Port || (l.Host == "") == (l.PeerSwitch == "") {
				t.Fatalf("%q gives %+v", text, l)
			}
		}
	})
}
