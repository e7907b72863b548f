package main

// footprint is the cost of a refresh in a process that holds only the provider.
type footprint struct {
	Hosts   int     `json:"hosts"`
	PeakMB  float64 `json:"peak_mb"`
	Refresh *timing `json:"refresh"`
}
