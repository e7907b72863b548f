package provider

import (
	"context"
	"errors"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
)

func TestAnyLogVariableKeepsTheSDKsLog(t *testing.T) {
	for variable, want := range map[string]bool{
		"TF_LOG=TRACE": true, "TF_LOG_PROVIDER=debug": true, "TF_LOG_SDK_FRAMEWORK=trace": true, "TF_LOG_PATH=log.txt": true,
		"TF_LOG=": false, "TF_INPUT=0": false, "NOTE=TF_LOG=1": false,
	} {
		if got := asksForLogs(variable); got != want {
			t.Errorf("%s asks for logs: got %t, want %t", variable, got, want)
		}
	}
}

func TestAnUnloggedCallKeepsOnlyItsCancellation(t *testing.T) {
	type key struct{}
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "a logger"))
	value, err := withoutValues(ctx, func(ctx context.Context, _ struct{}) (any, error) {
		cancel()
		<-ctx.Done()
		return ctx.Value(key{}), ctx.Err()
	}, struct{}{})
	if value != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v", value, err)
	}
	if _, ok := providerserver.NewProtocol6(New("test")())().(fullServer); !ok {
		t.Error("the framework's server would not be wrapped")
	}
}
