// Package fault holds the one error type that may be shown to a caller.
// Any other error is an internal one: it is logged, and the caller learns only that it happened.
package fault

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// A Code tells programs what kind of fault this is. Codes are part of the API.
type Code string

// The codes.
const (
	Malformed       Code = "malformed"
	Unauthenticated Code = "unauthenticated"
	LoginPending    Code = "login_pending"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	WrongMethod     Code = "method_not_allowed"
	Invalid         Code = "invalid"
	TooLarge        Code = "too_large"
	NameTaken       Code = "name_taken"
	VersionExists   Code = "version_exists"
	VersionNotReady Code = "version_not_ready"
	KeyReused       Code = "idempotency_key_reused"
	RunActive       Code = "run_active"
	WrongStatus     Code = "wrong_status"
	WrongDigest     Code = "wrong_digest"
	Stale           Code = "precondition_failed"
	PlanExpired     Code = "plan_expired"
	Frozen          Code = "workspace_frozen"
	Protected       Code = "stack_protected"
	Managed         Code = "stack_is_component"
	QuotaReached    Code = "quota_reached"
	InUse           Code = "in_use"
	VersionRetired  Code = "version_retired"
	LastAdmin       Code = "last_admin"
	TooFast         Code = "too_many_requests"
	StateMissing    Code = "state_missing"
	Internal        Code = "internal"
	Unavailable     Code = "unavailable"
)

// An Error says what went wrong and what to do next. It never holds a secret.
type Error struct {
	Code    Code
	Message string
	Fields  Fields

	RetryAfter time.Duration // for TooFast
}

// New returns an Error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Is reports whether err is a fault with this code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// A Field is what is wrong with one part of a request, such as inputs.networks[0].new_bits.
type Field struct {
	Path    string
	Message string
}

// Fields collects faults, so that a caller hears of all of them at once.
type Fields []Field

// Add records one fault.
func (f *Fields) Add(path, format string, args ...any) {
	*f = append(*f, Field{Path: path, Message: fmt.Sprintf(format, args...)})
}

// Err returns nil if there are no faults, and otherwise an Invalid error that lists them.
func (f *Fields) Err() error { return f.As(Invalid) }

// As is Err with another code.
func (f *Fields) As(code Code) error {
	const inMessage, inList = 3, 100
	fields := *f
	if len(fields) == 0 {
		return nil
	}
	var parts []string
	for _, field := range fields[:min(len(fields), inMessage)] {
		parts = append(parts, field.Path+": "+strings.TrimSuffix(field.Message, "."))
	}
	if len(fields) > inMessage {
		parts = append(parts, fmt.Sprintf("and %d more", len(fields)-inMessage))
	}
	message := strings.Join(parts, "; ")
	if !strings.HasSuffix(message, "?") {
		message += "."
	}
	return &Error{Code: code, Message: message, Fields: fields[:min(len(fields), inList)]}
}
