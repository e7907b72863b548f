package main

import (
	"encoding/json"
	"io"
)

type figures struct {
	Hosts      int            `json:"hosts"`
	StateBytes map[string]int `json:"state_bytes"`
	Runs       struct{ Plan, OnDemand, Tenth, Floor, FlatFloor *timing }
}

func (f figures) print(out io.Writer) error { return json.NewEncoder(out).Encode(f) }
