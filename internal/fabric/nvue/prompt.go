package nvue

import (
	"regexp"
	"slices"
	"strings"

	"terraform.local/fabric/connectx/internal/fabric"
)

// Prompts are told apart by their words. Only the texts about overwritten files, frr and the hostname have been published.
var (
	destructive = regexp.MustCompile(`(?i)re-?boot|eras[eiu]|\bwip(e|ing)|factory|power[- ]?cycl`)
	overwrites  = regexp.MustCompile(`(?i)overwrit|manually (changed|edited|modified)|first (nvue )?(config )?apply`)
	restarts    = regexp.MustCompile(`(?i)restart`)
	reloads     = regexp.MustCompile(`(?i)reload`)
	switchd     = regexp.MustCompile(`(?i)\bswitchd\b`)
	aboutSplit  = regexp.MustCompile(`(?i)split|breakout|\bmtu\b`)
	restartsFRR = regexp.MustCompile(`(?i)\bfrr service will need to be restarted`)
	// The names are left out before a prompt is judged, since a switch may be called factory-01.
	hostnames = regexp.MustCompile(`(?i)current hostname \S+ will be replaced with \S+`)
	// The list of overwritten files can hold /etc/cumulus/switchd.conf.
	fileName = regexp.MustCompile(`(^|\s)/\S+`)
)

// checkPrompt returns a *fabric.PromptError unless the answer to a revision's prompt is yes.
func (d *dialect) checkPrompt(prompt revision, consent fabric.Consent) error {
	var needs fabric.Consent
	if destructive.MatchString(string(prompt.Transition.Progress)) {
		return &fabric.PromptError{Message: prompt.text()}
	}
	overwritesFRR := slices.ContainsFunc(prompt.messages(), func(message string) bool {
		return overwrites.MatchString(message) && strings.Contains(message, "/etc/frr/")
	})
	for _, message := range prompt.messages() {
		message = fileName.ReplaceAllString(hostnames.ReplaceAllString(message, "the hostname will be overwritten"), " ")
		if destructive.MatchString(message) {
			return &fabric.PromptError{Message: prompt.text()}
		}
		if consent.RestartFRR && restartsFRR.MatchString(message) && !switchd.MatchString(message) && !overwrites.MatchString(message) {
			continue
		}
		one := d.needs(message, overwritesFRR)
		needs.RestartSwitchd = needs.RestartSwitchd || one.RestartSwitchd
		needs.OverwriteFiles = needs.OverwriteFiles || one.OverwriteFiles
	}
	if needs.RestartSwitchd && !consent.RestartSwitchd || needs.OverwriteFiles && !consent.OverwriteFiles {
		return &fabric.PromptError{Message: prompt.text(), Needs: needs}
	}
	return nil
}

func (d *dialect) needs(message string, overwritesFRR bool) fabric.Consent {
	unknown := fabric.Consent{RestartSwitchd: true, OverwriteFiles: true}
	restart, overwrite := restarts.MatchString(message), overwrites.MatchString(message)
	switch {
	case restartsFRR.MatchString(message) && !switchd.MatchString(message):
		// Overwriting FRR's files restarts it. Otherwise it takes the consent for switchd, whose restart ends every session too.
		return fabric.Consent{RestartSwitchd: !overwritesFRR, OverwriteFiles: overwritesFRR || overwrite}
	case restart && !switchd.MatchString(message):
		return unknown
	case restart || overwrite:
		return fabric.Consent{RestartSwitchd: restart, OverwriteFiles: overwrite}
	case switchd.MatchString(message) && reloads.MatchString(message), !d.ethernet() && aboutSplit.MatchString(message):
		return fabric.Consent{}
	}
	return unknown
}
