// Package page writes a review as one HTML file, which holds no script and loads nothing.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/base/group"
	"terraform.local/fabric/connectx/internal/cli/review"
	"terraform.local/fabric/connectx/internal/hardware/impact"
)

var (
	//go:embed page.html.tmpl
	markup string
	//go:embed page.css
	stylesheet string
)

type document struct {
	*review.Report
	Style  template.CSS
	Policy string

	Rebooting     int
	Problems      int
	Disagreements [][]review.Mismatch
	Legend        []look
	HostMap       hostMap
	SwitchMap     switchMap
}

// Write renders the report.
func Write(w io.Writer, report *review.Report) error {
	layout := template.Must(template.New("page").Funcs(template.FuncMap{"look": lookOf, "count": review.Plural}).Parse(markup))
	// A browser hashes the style after turning CRLF, which a Windows checkout may have, into LF.
	style := strings.ReplaceAll(stylesheet, "\r\n", "\n")
	// One wrong variable can make a thousand links differ in the same way.
	disagreements := group.By(report.Mismatches, func(m review.Mismatch) [3]string { return [3]string{m.Setting, m.HostValue, m.SwitchValue} })
	return layout.Execute(w, document{
		Report:        report,
		Style:         template.CSS(style),
		Policy:        policy(style),
		Rebooting:     rebooting(report.Rows),
		Problems:      len(report.Skipped) + len(report.Staged) + len(disagreements) + len(report.AlsoActivates) + len(report.Losses) + len(report.UplinkMismatches),
		Disagreements: disagreements,
		Legend:        legendOf(report),
		HostMap:       mapHosts(report.Hosts),
		SwitchMap:     mapSwitches(report.Switches),
	})
}

// policy is a Content Security Policy that allows the page's own style and nothing else.
func policy(style string) string {
	sum := sha256.Sum256([]byte(style))
	return "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-" +
		base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// rebooting counts hosts by their activations and pools. A staged change has the impact of a reboot too, but restarts nothing.
func rebooting(rows []review.Row) int {
	hosts := 0
	for _, row := range rows {
		if slices.ContainsFunc(row.Changes, func(c review.Change) bool {
			return c.Impact >= impact.Reboot && (c.Type == "connectx_activation" || c.Type == "connectx_node_pool" && row.Drain != review.StagedOnly)
		}) {
			hosts += len(row.Names)
		}
	}
	return hosts
}
