package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/record"
)

// GetLog implements GET /v1/runs/{id}/log.
func (s *Server) GetLog(ctx context.Context, r api.GetLogRequestObject) (api.GetLogResponseObject, error) {
	after := orZero(r.Params.LastEventID)
	if strings.Contains(orZero(r.Params.Accept), "text/event-stream") {
		_, err := s.Stacks.GetRun(ctx, actorOf(ctx), r.ID) // while a problem can still be the answer
		return logAnswer(func(w http.ResponseWriter) error { return s.streamLog(ctx, w, r.ID, after) }), err
	}
	text, err := s.Stacks.LogText(ctx, actorOf(ctx), r.ID, after)
	return logAnswer(func(w http.ResponseWriter) error {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, err := w.Write(text)
		return err
	}), err
}

// GetDebugLog implements GET /v1/runs/{id}/debug/log.
func (s *Server) GetDebugLog(ctx context.Context, r api.GetDebugLogRequestObject) (api.GetDebugLogResponseObject, error) {
	text, err := s.Stacks.DebugLog(ctx, actorOf(ctx), r.ID)
	return api.GetDebugLog200TextResponse(text), err
}

type logAnswer func(http.ResponseWriter) error

func (a logAnswer) VisitGetLogResponse(w http.ResponseWriter) error { return a(w) }

// streamLog sends server-sent events until the run is done. On any error it just ends the stream,
// and the client resumes with Last-Event-ID.
func (s *Server) streamLog(ctx context.Context, w http.ResponseWriter, runID string, after int32) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(s.Closing, stop)()

	stream := edge.NewStream(w, s.Patience)

	var told stack.Run
	for progress, err := range s.Stacks.Log(ctx, actorOf(ctx), runID, after, true) {
		if err != nil {
			break
		}
		var events bytes.Buffer
		for _, line := range progress.Lines {
			fmt.Fprintf(&events, "id: %d\n", line.Number)
			writeEvent(&events, "log", toLine(line))
		}
		if run := progress.Run; !progress.More && (run.Status != told.Status || run.Message != told.Message || run.WaitingReason != told.WaitingReason) {
			told = run
			writeEvent(&events, "run", toRun(run))
		}
		if !stream.Send(events.String()) {
			break
		}
	}
	return nil
}

func writeEvent[T api.LogLine | api.Run](w *bytes.Buffer, name string, data T) {
	encoded, _ := json.Marshal(data) // neither type can fail
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, encoded)
}

func toLine(line record.Line) api.LogLine {
	converted := api.LogLine{Number: line.Number, Time: line.Time, Level: line.Level, Text: line.Text}
	if step := line.Step; step != nil {
		converted.Step = &api.Step{Address: step.Address, Action: step.Action, Stage: api.Stage(step.Stage), ID: step.ID}
	}
	return converted
}
