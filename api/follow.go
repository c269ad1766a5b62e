package api

import (
	"bufio"
	"context"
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

// Follow yields a run's log after the numbered line, and its changes, until the run is done.
// It resumes where it was if the connection breaks, and gives up after two minutes without the server.
func (c *ClientWithResponses) Follow(ctx context.Context, runID string, after int32) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		for lastHeard := (time.Time{}); ; {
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
			problem, answered := errors.AsType[*Problem](err)
			if ctx.Err() != nil || answered && problem.Status < http.StatusBadGateway || time.Since(lastHeard) > 2*time.Minute {
				yield(Update{}, errors.Join(err, context.Cause(ctx)))
				return
			}
			time.Sleep(250 * time.Millisecond)
		}
	}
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
