package network

import (
	"strings"
	"testing"
)

func TestAQoSThatIsChangedInPlaceIsWorkedOutAgain(t *testing.T) {
	qos := DefaultQoS(Lossless)
	qos.PFC, qos.ETS, qos.CMToS, qos.TrafficClass = []int{3}, map[int]int{3: 100}, new(106), new(106)
	want := Interface{QoS: &qos}
	for word, change := range map[string]func(){
		"pfc=4":           func() { qos.PFC[0] = 4 },
		"ets=3:50":        func() { qos.ETS[3] = 50 },
		"rdma_cm_tos=1":   func() { *qos.CMToS = 1 },
		"traffic_class=2": func() { *qos.TrafficClass = 2 },
		"dscp=24":         func() { qos.DSCP = 24 },
	} {
		want.Encode()
		change()
		if text := want.Encode(); !strings.Contains(text+" ", " "+word+" ") {
			t.Errorf("%q lacks %s", text, word)
		}
	}
}
