package provider

import "testing"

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
