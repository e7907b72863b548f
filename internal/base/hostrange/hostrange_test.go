package hostrange

import "testing"

func TestNamesSortByTheirNumbers(t *testing.T) {
	sorted := []string{"", "9", "10", "gpu", "gpu-02", "gpu-2", "gpu-2a", "gpu-10", "gpu-a", "r2-n10", "r10-n9", "r10-n10", "r123456789012345678901"}
	for i, earlier := range sorted {
		for _, later := range sorted[i+1:] {
			if Compare(earlier, later) >= 0 || Compare(later, earlier) <= 0 {
				t.Errorf("%q does not come before %q", earlier, later)
			}
		}
	}
}
