package api

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"
)

// An Update is a line of a run's log, or the run as it now stands. One of the two is set.
type Update struct {
	Line *LogLine
	Run  *Run
}

// followPatience is how long Follow goes on trying without a word from the server.
const followPatience = 2 * time.Minute

// Follow yields a run's log after the numbered line, and its changes, until the run is done.
// It tries again if the server is out of reach or asks it to slow down, and resumes where it was. It gives up after two minutes of that.
func (c *ClientWithResponses) Follow(ctx context.Context, runID string, after int32) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		lastHeard := time.Now()
		for {
			response, err := c.GetLog(ctx, runID, &GetLogParams{Accept: new("text/event-stream"), LastEventID: &after})
			if err == nil {
				more := true
				readEvents(response.Body, func(u Update) bool {
					if u.Line != nil {
						after = u.Line.Number
					}
					more = yield(u, nil) && (u.Run == nil || !u.Run.Done)
					return more
				})
				response.Body.Close()
				if !more {
					return
				}
				lastHeard = time.Now()
			}
			pause, mayPass := retryAfter(err)
			if ctx.Err() != nil || !mayPass || time.Since(lastHeard) > followPatience {
				yield(Update{}, errors.Join(err, context.Cause(ctx)))
				return
			}
			select {
			case <-ctx.Done():
			case <-time.After(pause):
			}
		}
	}
}

// retryAfter says whether a request may go better another time, and how long to wait for that.
func retryAfter(err error) (pause time.Duration, mayPass bool) {
	const briefly = 250 * time.Millisecond
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return 0, false
	}
	problem, isAnswered := errors.AsType[*Problem](err)
	if isAnswered && problem.Status == http.StatusTooManyRequests {
		return time.Second, true
	}
	return briefly, !isAnswered || problem.Status >= http.StatusBadGateway
}

// readEvents reads server-sent events until the stream ends or breaks, or yield returns false.
func readEvents(stream io.Reader, yield func(Update) bool) {
	lines := bufio.NewReader(stream)
	for event := ""; ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		var u Update
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); {
		case field == "event":
			event = value
			continue
		case field == "data" && event == "log":
			err = json.Unmarshal([]byte(value), &u.Line)
		case field == "data" && event == "run":
			err = json.Unmarshal([]byte(value), &u.Run)
		default:
			continue
		}
		if err != nil || !yield(u) {
			return
		}
	}
}
