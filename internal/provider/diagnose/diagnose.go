// Package diagnose holds the types that test a fabric.
package diagnose

import "github.com/hashicorp/terraform-plugin-framework/resource"

// Resources lists the package's types.
func Resources() []func() resource.Resource { return []func() resource.Resource{NewRDMATest} }
