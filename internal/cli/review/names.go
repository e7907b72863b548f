package review

import (
	"slices"
	"strings"
)

// namingAttributes are arguments if they are set, and else report the names that the host gives.
var namingAttributes = strings.Fields("name rdma_device")

// isReportedName tells whether the attribute is a name that the configuration leaves to the host. The target has those that it sets.
func (r *resource) isReportedName(attribute string) bool {
	target := r.now.get("target")
	return slices.Contains(namingAttributes, attribute) &&
		(r.now.get(attribute).data == nil || !target.unknown() && !strings.Contains(target.text(), " "+attribute+"="))
}

func (n nodeView) hasStableNames() bool {
	stable := n.pool.get("stable_names")
	return stable.data == true || stable.unknown()
}
