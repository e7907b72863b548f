package nvued_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"terraform.local/fabric/connectx/internal/lab/fabric/nvued"
	"terraform.local/fabric/connectx/internal/lab/fabric/switching"
	"terraform.local/fabric/connectx/internal/testing/testkit"
)

func TestSchemasAreClosed(t *testing.T) {
	for _, c := range []struct{ version, patch, location, message string }{
		{oldCumulus, port("swp1", `{"link":{"auto-negotiate":"enabled"}}`), "#/interface/swp1/link/auto-negotiate", "is not one of"},
		{newCumulus, port("swp1", `{"link":{"auto-negotiate":"on"}}`), "#/interface/swp1/link/auto-negotiate", "is not one of"},
		{oldCumulus, port("swp1", `{"ipv4":{}}`), "#/interface/swp1", "'ipv4' was unexpected"},
		{oldCumulus, port("swp1", `{"vrf":null}`), "#/interface/swp1", "'vrf' was unexpected"},
		{newCumulus, port("swp1", `{"ip":{}}`), "#/interface/swp1", "'ip' was unexpected"},
		{newCumulus, port("swp1", `{"ipv4":{"address":{"fd00::1/64":{}}}}`), "#/interface/swp1/ipv4/address", "ipv4-prefix"},
		{oldCumulus, `{"qos":{"roce":{"state":"enabled"}}}`, "#/qos/roce", "'state' was unexpected"},
		{newCumulus, `{"router":{"adaptive-routing":{"enable":"on"}}}`, "#/router/adaptive-routing", "'enable' was unexpected"},
		{oldCumulus, port("swp1", `{"link":{"mtu":"9000"}}`), "#/interface/swp1/link/mtu", "not of type 'integer'"},
		{oldCumulus, port("swp1", `{"link":{"mtu":9217}}`), "#/interface/swp1/link/mtu", "maximum of 9216"},
		{oldCumulus, port("swp1", `{"link":{"lanes":"4"}}`), "#/interface/swp1/link/lanes", "is not one of"},
		{oldCumulus, port("swp1", `{"link":{"state":"up"}}`), "#/interface/swp1/link/state", "not of type 'object'"},
		{oldCumulus, port("swp1", `{"link":{"breakout":{"2x":{"lanes-per-port":4}}}}`), "#/interface/swp1/link/breakout/2x/lanes-per-port", "is not one of"},
		{oldCumulus, port("swp1", `{"description":""}`), "#/interface/swp1/description", "too short"},
		{oldCumulus, port("swp1", `{"link":{"op-vls":"VL0"}}`), "#/interface/swp1/link", "unexpected"},
		{oldCumulus, port("swp1", `{"description":null,"link":{"mtu":9000}}`), "#/interface/swp1", "set and unset"},
		{oldCumulus, `{"bridge":{"domain":{"br_default":{"vlan":{"4090-4095":{}}}}}}`, "#/bridge/domain/br_default/vlan", "'4095'"},
		{newCumulus, `{"router":{"bgp":{"enable":"on"}}}`, "#/router/bgp", "'enable' was unexpected"},
		{newCumulus, `{"router":{"bgp":{"autonomous-system":4294967296}}}`, "#/router/bgp/autonomous-system", "maximum of 4294967295"},
		{oldCumulus, `{"router":{"bfd":{}}}`, "#/router", "'bfd' was unexpected"},
		{newCumulus, `{"vrf":{"default":{"router":{"bgp":{"neighbor":{"swp1":{"bfd":{"min-rx-interval":300}}}}}}}}`, "#/vrf/default/router/bgp/neighbor/swp1/bfd", "unexpected"},
		{newCumulus, port("swp1", `{"qos":{"pfc-watchdog":{"state":"enabled"}}}`), "#/interface/swp1/qos/pfc-watchdog/state", "is not one of"},
		{nvos, port("sw1p1", `{"link":{"fec":"rs"}}`), "#/interface/sw1p1/link", "unexpected"},
		{nvos, port("sw1p1", `{"link":{"lanes":4}}`), "#/interface/sw1p1/link/lanes", "is not one of"},
		{nvos, `{"qos":{}}`, "#", "unexpected"},
	} {
		t.Run(c.version+c.patch, func(t *testing.T) {
			r := start(t, c.version, nvued.Options{})
			id := r.stage()
			refusal := r.expect(http.StatusBadRequest, http.MethodPatch, "/?rev="+id, c.patch).Text("validation", "selected_errors")
			testkit.Contains(t, refusal, `"instanceLocation":"`+c.location+`"`)
			testkit.Contains(t, refusal, c.message)
			testkit.Equal(t, "diff", r.get("/?diff=applied&filled=false&rev="+id).Text(), "{}")
		})
	}
}

func TestPatchesMerge(t *testing.T) {
	up, down := port("swp1", `{"link":{"state":{"up":{}}}}`), port("swp1", `{"link":{"state":{"down":{}}}}`)
	both := port("swp1", `{"description":"new","link":null}`)
	for name, c := range map[string]struct {
		options nvued.Options
		patches []string
		want    string
	}{
		"null unsets":                {nvued.Options{}, []string{jumbo, port("swp1", `{"link":{"mtu":null}}`)}, `{"type":"swp"}`},
		"unsetting creates nothing":  {nvued.Options{}, []string{port("swp1", `{"link":{"mtu":null}}`)}, ""},
		"a range key is its members": {nvued.Options{}, []string{port("swp1-3", `{"description":"x"}`)}, `{"description":"x","type":"swp"}`},
		"a choice displaces":         {nvued.Options{}, []string{up, down}, `{"link":{"state":{"down":{}}},"type":"swp"}`},
		"a choice is kept":           {nvued.Options{KeepOldChoice: true}, []string{up, down}, `{"link":{"state":{"down":{},"up":{}}},"type":"swp"}`},
		"set and unset merge":        {nvued.Options{SetAndUnset: "merged"}, []string{jumbo, both}, `{"description":"new","type":"swp"}`},
		"unset wins":                 {nvued.Options{SetAndUnset: "unset_wins"}, []string{jumbo, both}, `{"type":"swp"}`},
		"a default survives":         {nvued.Options{}, []string{up}, `{"link":{"state":{"up":{}}},"type":"swp"}`},
		"a default is dropped":       {nvued.Options{DropDefaults: true}, []string{up}, `{"type":"swp"}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, oldCumulus, c.options)
			testkit.Equal(t, "swp1", r.get("/?filled=false&rev="+r.stage(c.patches...)).Text("interface", "swp1"), c.want)
		})
	}
}

func TestWritesAnswerByRelease(t *testing.T) {
	for version, want := range map[string]struct {
		reply  string
		status int
	}{
		"5.9.0":    {`{"description":"x","link":{"mtu":9000},"type":"swp"}`, http.StatusOK},
		oldCumulus: {`{"description":"x"}`, http.StatusNoContent},
	} {
		r := start(t, version, nvued.Options{})
		id := r.stage(jumbo)
		testkit.Equal(t, version, r.expect(http.StatusOK, http.MethodPatch, "/interface/swp1?rev="+id, `{"description":"x"}`).Text(), want.reply)
		r.expect(want.status, http.MethodDelete, "/interface/swp1?rev="+id, "")
		r.expect(http.StatusNotFound, http.MethodGet, "/interface/swp1?rev="+id, "")
		r.expect(want.status, http.MethodDelete, "/?rev="+id, "")
		testkit.Equal(t, "after emptying", r.get("/?filled=false&rev="+id).Keys(), []string{"header"})
	}
}

func TestReading(t *testing.T) {
	r := start(t, newCumulus, nvued.Options{})
	bgp := `{"autonomous-system":65001,"router-id":"10.0.0.1","state":"enabled"}`
	r.mustApply(jumbo, `{"router":{"bgp":`+bgp+`}}`)
	whole := r.get("/?rev=applied&filled=false")
	testkit.Equal(t, "another tool's subtree", whole.Text("router", "bgp"), bgp)
	testkit.Equal(t, "version", whole.Text("header", "version"), "Cumulus Linux 5.15.0")
	testkit.Equal(t, "filled", r.get("/interface/swp1/link?rev=applied").Text("auto-negotiate"), "enabled")
	testkit.Equal(t, "include", r.get("/interface?rev=applied&include=/swp*/link/mtu,/lo/type").Text(), `{"lo":{"type":"loopback"},"swp1":{"link":{"mtu":9000}}}`)
	testkit.Equal(t, "omit", r.get("/interface/swp1?rev=applied&filled=false&omit=/link").Text(), `{"type":"swp"}`)
	testkit.Equal(t, "filter", r.get("/interface?filter=type=eth").Keys(), []string{"eth0"})
	testkit.Equal(t, "whole reads", r.Stats().ConfigReads, 1)
	for _, path := range []string{"/interface/swp2?rev=applied", "/interface/swp1/lldp", "/bridge/domain", "/?rev=99", "/nonsense?rev=applied"} {
		r.expect(http.StatusNotFound, http.MethodGet, path, "")
	}
	r.expect(http.StatusBadRequest, http.MethodGet, "/?rev=applied&filled=no", "")
	testkit.Equal(t, "unconfigured", start(t, oldCumulus, nvued.Options{UnconfiguredIsEmpty: true}).get("/interface/swp2?rev=applied").Text(), "{}")
}

func TestRangeKeys(t *testing.T) {
	r := start(t, newCumulus, nvued.Options{RangeKeys: true})
	r.mustApply(port("swp1-3,7", `{"link":{"mtu":9000}}`), `{"bridge":{"domain":{"br_default":{"vlan":{"10-12":{},"20":{}}}}}}`)
	grouped := r.get("/?rev=applied&filled=false")
	testkit.Equal(t, "ports", grouped.Keys("interface"), []string{"eth0", "lo", "swp1-3,7"})
	testkit.Equal(t, "VLANs", grouped.Keys("bridge", "domain", "br_default", "vlan"), []string{"10-12,20"})
	testkit.Equal(t, "expanded", len(r.get("/interface?rev=applied&expand=true")), 6)

	r = start(t, nvos, nvued.Options{RangeKeys: true})
	r.mustApply(port("sw1p1-2", `{"link":{"mtu":2048}}`), port("sw1p1", `{"description":"x"}`))
	grouped = r.get("/interface?rev=applied&filled=false")
	testkit.Equal(t, "alone", grouped.Text("sw1p1"), `{"description":"x"}`)
	testkit.Equal(t, "together", grouped.Text("sw1p1-2"), `{"link":{"mtu":2048},"type":"ib"}`)
}

func TestAuthentication(t *testing.T) {
	r := start(t, newCumulus, nvued.Options{})
	for _, token := range []string{account.Token, r.get("/api-token").Text("token")} {
		r.authorization = "Bearer " + token
		r.get("/system")
	}
	r.ExpireTokens()
	r.expect(http.StatusUnauthorized, http.MethodGet, "/system", "")
	r.authorization = "Basic b3BzOndyb25n"
	r.expect(http.StatusUnauthorized, http.MethodGet, "/system", "")
	testkit.Equal(t, "failed logins", r.Stats().FailedLogins, 2)

	start(t, oldCumulus, nvued.Options{NoTokens: true}).expect(http.StatusNotFound, http.MethodGet, "/api-token", "")
	page := start(t, oldCumulus, nvued.Options{FactoryPassword: true, HTMLErrors: true}).send(http.MethodGet, "/system", "")
	testkit.Equal(t, "status", page.Code, http.StatusForbidden)
	testkit.Contains(t, page.Body.String(), "<html>")
	refusal := start(t, oldCumulus, nvued.Options{FactoryPassword: true, MessageErrors: true}).expect(http.StatusForbidden, http.MethodGet, "/system", "")
	testkit.Equal(t, "keys", refusal.Keys(), []string{"message"})
}

func TestOptionsFromYAML(t *testing.T) {
	var options nvued.Options
	testkit.Must(t, yaml.Unmarshal([]byte(`
auto_save: false
config:
  bridge: {domain: {br_default: {vlan: {10: {}}}}}
  interface:
    swp1: {link: {auto-negotiate: off}, bridge: {domain: {br_default: {access: 10}}}}
`), &options))
	r := start(t, oldCumulus, options)
	testkit.Equal(t, "port", r.hardware.Config().Ports["swp1"].AccessVLAN, 10)
	testkit.Equal(t, "startup", r.Startup(), r.Applied())
	testkit.Equal(t, "state", r.apply(jumbo).Text("state"), "applied")

	for want, bad := range map[string]nvued.Options{
		"delete_status is 202":       {DeleteStatus: 202},
		"config: at /interface/swp1": {Config: parse(t, port("swp1", `{"vrf":"red"}`))},
		"has no such port":           {Config: parse(t, port("swp99", `{}`))},
	} {
		hardware, err := switching.NewNetwork(nil).AddSwitch("leaf-01", "SN3700", "", "")
		testkit.Must(t, err)
		_, err = nvued.New(hardware, account, bad)
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}

func TestIdentity(t *testing.T) {
	for _, c := range []struct{ version, shape, versionAt, modelAt, model string }{
		{"5.6.0", "", "build", "hardware/product-name", "SN5600"},
		{"5.11.0", "", "product-release", "product-name", "SN5600"},
		{oldCumulus, "", "version/product-release", "product-name", "SN5600"},
		{newCumulus, "", "version/product-release", "system-type", "SN5600"},
		{oldCumulus, "none", "version/product-release", "product-name", ""},
		{nvos, "", "version/image", "product-name", "Q3400_RA"},
	} {
		r := start(t, c.version, nvued.Options{PlatformShape: c.shape})
		testkit.Contains(t, r.get("/system").Text(strings.Split(c.versionAt, "/")...), c.version)
		testkit.Equal(t, c.version, r.get("/platform").Text(strings.Split(c.modelAt, "/")...), c.model)
	}
}
