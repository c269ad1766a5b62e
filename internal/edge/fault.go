// Package edge holds what the API and the portal do alike with a request: what they refuse, and how they tell of an error.
package edge

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
)

var statuses = map[fault.Code]int{
	fault.Malformed:       http.StatusBadRequest,
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.LoginPending:    http.StatusUnauthorized,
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
	fault.Stale:           http.StatusPreconditionFailed,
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

// Status returns the HTTP status of a fault.
func Status(f *fault.Error) int { return statuses[f.Code] }

var errDatabaseDown = fault.New(fault.Unavailable, "The database cannot be reached. Try again shortly, with the same Idempotency-Key.")

// Explain returns what a caller may know of an error. What else there is to know goes into the request's log line.
func Explain(r *http.Request, err error) *fault.Error {
	if f, known := errors.AsType[*fault.Error](err); known {
		return f
	}
	Note(r.Context(), "error", err.Error())
	if store.IsOutage(err) {
		return errDatabaseDown
	}
	return fault.New(fault.Internal, "The server failed. Its log has the cause, under the answer's X-Request-Id.")
}

// CheckURL keeps from Postgres the text that it would refuse.
func CheckURL(u *url.URL) error {
	if query, err := url.QueryUnescape(u.RawQuery); err != nil || !IsText(u.Path+query) {
		return fault.New(fault.Malformed, "The URL has a NUL, a broken escape or text that is not UTF-8.")
	}
	return nil
}

// IsText reports whether Postgres would take s as text.
func IsText(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }
