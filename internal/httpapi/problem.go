package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"runtime/debug"
	"strconv"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/fault"
)

// fail answers with a problem.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	f := edge.Explain(r, err)
	problem := ToProblem(f)
	if problem.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if f.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(f.RetryAfter.Seconds())))
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.Status)
	_ = json.NewEncoder(w).Encode(problem) // the client may be gone
}

// ToProblem returns a fault as the API words it.
func ToProblem(f *fault.Error) *api.Problem {
	status := edge.Status(f)
	problem := &api.Problem{Title: http.StatusText(status), Status: status, Code: string(f.Code), Detail: f.Message}
	for _, field := range f.Fields {
		problem.Errors = append(problem.Errors, api.FieldError{Path: field.Path, Message: field.Message})
	}
	return problem
}

func recoverPanics(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if v := recover(); v == any(http.ErrAbortHandler) {
				panic(v)
			} else if v != nil {
				fail(w, r, fmt.Errorf("panic: %v\n%s", v, debug.Stack()))
			}
		}()
		next.ServeHTTP(w, r)
	})
}
