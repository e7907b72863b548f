package nvue

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"terraform.local/fabric/connectx/internal/fabric"
	"terraform.local/fabric/connectx/internal/httpx"
	"terraform.local/fabric/connectx/internal/lab/nvued"
)

func TestTheQuestionThatAKilledRunLeftIsDeclined(t *testing.T) {
	t.Parallel()
	b := manualSave(t, nvued.Options{})
	killed, _ := b.Driver.(*Driver)
	id, err := killed.api.createRevision(t.Context())
	b.must(err)
	_, err = killed.api.do(t.Context(), httpx.Request{
		Method: http.MethodPatch, Path: "/", Query: url.Values{"rev": {id}}, JSON: parse(t, `{"qos": {"roce": {"enable": "on", "mode": "lossy"}}}`),
	})
	b.must(err)
	b.must(killed.api.move(t.Context(), id, transition{State: queued, Message: applyMessage}))
	for b.server.State(id) != string(areYouSure) {
		b.must(sleep(t.Context(), time.Millisecond))
	}

	next, _ := b.connect(fabric.Timing{}).Driver.(*Driver)
	next.abandonedAfter = time.Millisecond
	b.apply(jumbo)
	b.expectJSON("qos", "null")
	b.expectTidy()
}
