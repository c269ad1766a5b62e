package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strconv"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
)

var statuses = map[fault.Code]int{
	fault.Malformed:       http.StatusBadRequest,
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.Forbidden:       http.StatusForbidden,
	fault.NotFound:        http.StatusNotFound,
	fault.WrongMethod:     http.StatusMethodNotAllowed,
	fault.NameTaken:       http.StatusConflict,
	fault.VersionExists:   http.StatusConflict,
	fault.VersionNotReady: http.StatusConflict,
	fault.KeyReused:       http.StatusConflict,
	fault.RunActive:       http.StatusConflict,
	fault.WrongStatus:     http.StatusConflict,
	fault.WrongDigest:     http.StatusConflict,
	fault.PlanExpired:     http.StatusConflict,
	fault.Frozen:          http.StatusConflict,
	fault.Protected:       http.StatusConflict,
	fault.Managed:         http.StatusConflict,
	fault.QuotaReached:    http.StatusConflict,
	fault.InUse:           http.StatusConflict,
	fault.VersionRetired:  http.StatusConflict,
	fault.LastAdmin:       http.StatusConflict,
	fault.TooFast:         http.StatusTooManyRequests,
	fault.TooLarge:        http.StatusRequestEntityTooLarge,
	fault.Invalid:         http.StatusUnprocessableEntity,
	fault.Internal:        http.StatusInternalServerError,
	fault.StateMissing:    http.StatusInternalServerError,
	fault.Unavailable:     http.StatusServiceUnavailable,
}

var errDatabaseDown = fault.New(fault.Unavailable, "The database cannot be reached. Try again shortly, with the same Idempotency-Key.")

// fail answers with a problem. It is the one place where a request's error is logged.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	f, known := errors.AsType[*fault.Error](err)
	if !known {
		if r.Context().Err() == nil {
			s.Log.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
		}
		if f = fault.New(fault.Internal, "The server failed. Its log has the cause."); store.IsOutage(err) {
			f = errDatabaseDown
		}
	}
	problem := ToProblem(f)
	if f.Code == fault.Unauthenticated {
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
	status := statuses[f.Code]
	problem := &api.Problem{Title: http.StatusText(status), Status: status, Code: string(f.Code), Detail: f.Message}
	for _, field := range f.Fields {
		problem.Errors = append(problem.Errors, api.FieldError{Path: field.Path, Message: field.Message})
	}
	return problem
}

func (s *Server) recoverPanics(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if v := recover(); v == any(http.ErrAbortHandler) {
				panic(v)
			} else if v != nil {
				s.fail(w, r, fmt.Errorf("panic: %v\n%s", v, debug.Stack()))
			}
		}()
		next.ServeHTTP(w, r)
	})
}
