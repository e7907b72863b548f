// Package host holds the data source for a whole host.
package host

import "github.com/hashicorp/terraform-plugin-framework/datasource"

// DataSources lists the package's types.
func DataSources() []func() datasource.DataSource { return nil }
