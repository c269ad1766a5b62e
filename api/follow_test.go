package api

import (
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
)

type doerFunc func(*http.Request) (*http.Response, error)

func (f doerFunc) Do(r *http.Request) (*http.Response, error) { return f(r) }

func TestFollowTriesAgainOnlyWhereThatCanHelp(t *testing.T) {
	const refused = 0
	for _, c := range []struct {
		statuses []int // the last is repeated
		isDone   bool
		tries    int
	}{
		{[]int{refused, 429, 503, 200}, true, 4},
		{[]int{404}, false, 1},
		{[]int{429}, false, 122},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			client, _ := Connect("http://stackyard.example", "", WithHTTPClient(doerFunc(func(*http.Request) (*http.Response, error) {
				status := c.statuses[min(tries, len(c.statuses)-1)]
				tries++
				if status == refused {
					return nil, syscall.ECONNREFUSED
				}
				events := io.NopCloser(strings.NewReader("event: run\ndata: {\"done\": true}\n\n"))
				return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: events}, nil
			})))
			isDone := false
			for update, err := range client.Follow(t.Context(), "run_1", 0) {
				isDone = err == nil && update.Run.Done
			}
			if isDone != c.isDone || tries != c.tries {
				t.Errorf("%v: done is %v after %d tries", c.statuses, isDone, tries)
			}
		})
	}
}
