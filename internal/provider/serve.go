package provider

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
)

// Address is the provider's source in a configuration.
const Address = "terraform.local/fabric/connectx"

// Serve answers Terraform until it hangs up. With debug, it waits for Terraform to attach.
//
// Unless a TF_LOG variable is set, nothing is logged: left alone, the SDK traces
// every attribute of every call, and Terraform parses each line only to drop it.
func Serve(served provider.Provider, debug bool) error {
	newServer := providerserver.NewProtocol6(served)
	if debug {
		return tf6server.Serve(Address, newServer, tf6server.WithManagedDebug())
	}
	TuneCollector()
	if slices.ContainsFunc(os.Environ(), asksForLogs) {
		return tf6server.Serve(Address, newServer)
	}
	// A subsystem that only inherits its level still formats each line.
	if err := errors.Join(os.Setenv("TF_LOG_SDK", "off"), os.Setenv("TF_LOG_SDK_PROTO", "off"), os.Setenv("TF_LOG_SDK_FRAMEWORK", "off")); err != nil {
		return err
	}
	return tf6server.Serve(Address, func() tfprotov6.ProviderServer {
		if server, ok := newServer().(fullServer); ok {
			return unlogged{server}
		}
		return newServer()
	})
}

func asksForLogs(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "TF_LOG") && value != ""
}

// fullServer has the optional calls that the provider answers too.
type fullServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
}

// unlogged takes the loggers out of the calls that a plan makes for each resource. The framework keeps
// every call's context until the process ends, which made the collector's work grow with the square of the resources.
type unlogged struct{ fullServer }

func withoutValues[Request, Response any](ctx context.Context, call func(context.Context, Request) (Response, error), req Request) (Response, error) {
	bare, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	return call(bare, req)
}

func (s unlogged) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return withoutValues(ctx, s.fullServer.ValidateResourceConfig, req)
}

func (s unlogged) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	return withoutValues(ctx, s.fullServer.UpgradeResourceState, req)
}

func (s unlogged) UpgradeResourceIdentity(ctx context.Context, req *tfprotov6.UpgradeResourceIdentityRequest) (*tfprotov6.UpgradeResourceIdentityResponse, error) {
	return withoutValues(ctx, s.fullServer.UpgradeResourceIdentity, req)
}

func (s unlogged) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	return withoutValues(ctx, s.fullServer.ReadResource, req)
}

func (s unlogged) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	return withoutValues(ctx, s.fullServer.PlanResourceChange, req)
}
