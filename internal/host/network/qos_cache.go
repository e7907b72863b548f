package network

import (
	"maps"
	"reflect"
	"slices"
	"sync/atomic"
)

// derivedQoS is what follows from a QoS alone. Callers share it, and must not change it.
type derivedQoS struct {
	from     QoS
	words    []string
	problems problems
	settings []setting
}

// lastQoS saves time: a plan asks about each port several times, and nearly all ports of a fleet have the same QoS.
var lastQoS atomic.Pointer[derivedQoS]

func (q *QoS) derived() *derivedQoS {
	if last := lastQoS.Load(); last != nil && reflect.DeepEqual(&last.from, q) {
		return last
	}
	d := &derivedQoS{from: q.clone(), words: wordsOf(q.Attributes()), settings: q.settings()}
	q.validate(&d.problems)
	lastQoS.Store(d)
	return d
}

func (q QoS) clone() QoS {
	q.PFC, q.ETS = slices.Clone(q.PFC), maps.Clone(q.ETS)
	for _, number := range []**int{&q.CMToS, &q.TrafficClass} {
		if *number != nil {
			*number = new(**number)
		}
	}
	return q
}
