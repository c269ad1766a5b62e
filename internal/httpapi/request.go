package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/sheet"
	"github.com/stackyard/stackyard/internal/tree"
)

const (
	maxJSON      = 4 << 20
	maxAdoption  = 64 << 20
	maxJSONDepth = 64

	// filePatience is how many times longer a client may take over an archive, or over an answer, which may be a state.
	filePatience = 20
)

// uploadLimit returns the most bytes of a body that is a file, or 0 for any other, which is JSON.
func uploadLimit(r *http.Request) int64 {
	switch {
	case r.Method == http.MethodPut && strings.HasPrefix(r.URL.Path, "/v1/catalog/") && !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		return tree.MaxPacked
	case r.Method == http.MethodPost && r.URL.Path == "/v1/bulk-orders":
		return sheet.MaxBytes
	case isPush(r):
		return maxJSON
	default:
		return 0
	}
}

func isUpload(r *http.Request) bool { return uploadLimit(r) > 0 }

// checkRequest refuses what no route can take, before any handler spends time on it.
func (s *Server) checkRequest(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := edge.CheckURL(r.URL)
		if err == nil {
			err = s.limitBody(w, r)
		}
		if err != nil {
			fail(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) limitBody(w http.ResponseWriter, r *http.Request) error {
	limit, patience := int64(maxJSON), s.Patience
	if isUpload(r) {
		limit, patience = uploadLimit(r), filePatience*s.Patience
	}
	if isPush(r) { // which anyone can send
		patience = s.Patience
	}
	if r.URL.Path == "/v1/adoptions" {
		if _, err := actorOf(r.Context()).Reach(access.Administer); err != nil {
			return err
		}
		limit, patience = maxAdoption, filePatience*s.Patience
	}
	control := http.NewResponseController(w) // every real connection takes deadlines
	_ = control.SetWriteDeadline(time.Now().Add(patience + filePatience*s.Patience))
	if r.ContentLength > limit {
		return errTooLarge(limit)
	}
	if isUpload(r) {
		r.Header.Set("Content-Type", "application/octet-stream")
	}
	if r.ContentLength == 0 {
		return nil
	}
	_ = control.SetReadDeadline(time.Now().Add(patience))
	tenantID := actorOf(r.Context()).TenantID
	r.Body = edge.Metered(r, tenantID, clientBody{http.MaxBytesReader(w, r.Body, limit), patience}, limit)
	if isUpload(r) {
		return nil
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	if err := budget.Parsing.Until(r.Context(), tenantID, budget.Parsed(len(body))); err != nil {
		return err
	}
	// No route takes anything else, and curl labels JSON as a form unless told otherwise.
	r.Header.Set("Content-Type", "application/json")
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	r.Body = io.NopCloser(bytes.NewReader(body))
	return checkJSON(body)
}

// A clientBody words what goes wrong in reading it as the client's fault.
type clientBody struct {
	io.ReadCloser

	patience time.Duration
}

func (b clientBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return n, errTooLarge(tooLarge.Limit)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return n, fault.New(fault.Malformed, "The body did not arrive whole within %s.", b.patience)
	}
	return n, err
}

func errTooLarge(limit int64) error {
	return fault.New(fault.TooLarge, "The body is larger than the limit of %d MB.", limit>>20)
}

func checkJSON(body []byte) error {
	if len(body) == 0 {
		return nil
	}
	if !utf8.Valid(body) {
		return fault.New(fault.Malformed, "The body is not UTF-8. Save it as that.")
	}
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		return fault.New(fault.Malformed, "The body is not JSON: %v.", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	for depth := 0; depth <= maxJSONDepth; {
		switch token, _ := decoder.Token(); token { // the body is valid
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		if depth == 0 {
			return nil
		}
	}
	return fault.New(fault.TooLarge, "The body is nested more than %d levels deep.", maxJSONDepth)
}
