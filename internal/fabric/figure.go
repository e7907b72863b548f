package fabric

import "strconv"

// Figure reads a speed, a count or a size that a switch reports. It is zero, for unknown, where the text is
// none that a port could have: "NaN" and "Inf" pass for numbers, and state can hold neither.
func Figure(text string) float64 {
	if value, err := strconv.ParseFloat(text, 64); err == nil && value > 0 && value < 1e9 {
		return value
	}
	return 0
}
