package portal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/stack"
)

// look is the same for as long as a run's page needs no more than new lines and stages.
func look(run stack.Run) string {
	return shortDigest(fmt.Sprint(run.Status, run.Message, run.WaitingReason, run.PlanDigest))
}

func shortDigest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// stageID names a resource within a run's page. An old and a new component can have the same address, and then differ by their runs.
func stageID(runID, address string) string { return "stage-" + shortDigest(runID+address) }

func (r report) livePath() string {
	return fmt.Sprintf("/runs/%s/live?after=%d&look=%s", r.ID, r.lastLine(), look(r.Run))
}

// followRun sends server-sent events: "lines" with pieces of the page, and at last "stale" when it is to be fetched anew.
// A stream lasts a few minutes, so that it does not outlive its session by long. The browser then resumes it.
func (s *Server) followRun(v *visit) (view, error) {
	if resumed := v.Header.Get("Last-Event-ID"); resumed != "" {
		v.Form.Set("after", resumed)
	}
	var faults fault.Fields
	after := cmp.Or(v.number("after", math.MaxInt32, &faults), new(int32(0)))
	if _, err := s.Stacks.GetRun(v.Context(), v.actor, v.param("id")); err != nil || faults != nil {
		return nil, cmp.Or(err, faults.Err())
	}
	ctx, stop := context.WithTimeout(v.Context(), 3*time.Minute)
	defer stop()
	defer context.AfterFunc(s.Closing, stop)()

	stream := edge.NewStream(v.w, s.Patience)
	for progress, err := range s.Stacks.Log(ctx, v.actor, v.param("id"), *after, true) {
		var html strings.Builder
		if err != nil || progressView(progress.Lines).Render(ctx, &html) != nil {
			break
		}
		event, stale := "", look(progress.Run) != v.text("look")
		switch {
		case stale:
			event = "event: stale\ndata: -\n\n"
		case len(progress.Lines) > 0:
			data, _ := json.Marshal(html.String()) // which puts it on one line
			event = fmt.Sprintf("id: %d\nevent: lines\ndata: %s\n\n", progress.Lines[len(progress.Lines)-1].Number, data)
		}
		if !stream.Send(event) || stale {
			break
		}
	}
	return nil, nil
}
