package portal

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// keptAnswers is how long a form's answer is there for a second click.
const keptAnswers = time.Minute

// sentForms gives a form that is sent twice the answer of the first time. Each drawing of a form has a key of its own.
// The answers are in one process's memory, so what must not happen twice behind a load balancer also has an idempotency key.
type sentForms struct {
	sending singleflight.Group
	answers sync.Map // of *httptest.ResponseRecorder, by the digest of session, address and form
}

func (f *sentForms) once(sessionCookie string, serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		session, err := r.Cookie(sessionCookie)
		isPlainForm := r.Method == http.MethodPost && r.Header.Get("Content-Type") == "application/x-www-form-urlencoded"
		if err != nil || !isPlainForm || r.Header.Get("HX-Request") != "" || r.ContentLength < 0 || r.ContentLength > maxForm || sameOrigin.Check(r) != nil {
			serve(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body) // a form that is cut short has another length, and is refused below
		r.Body = io.NopCloser(bytes.NewReader(body))
		posted, _ := url.ParseQuery(string(body)) // likewise one that is broken
		if int64(len(body)) != r.ContentLength {
			http.Error(w, "The form did not arrive whole. Send it again.", http.StatusBadRequest)
			return
		}
		if posted.Get("form") == "" {
			serve(w, r)
			return
		}
		answer := f.answer(fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(body, "\n%s\n%s", session.Value, r.URL))), r, serve)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes()) // the client may be gone
	}
}

func (f *sentForms) answer(id string, r *http.Request, serve http.HandlerFunc) *httptest.ResponseRecorder {
	answer, _, _ := f.sending.Do(id, func() (any, error) {
		if kept, isKept := f.answers.Load(id); isKept {
			return kept, nil
		}
		first := httptest.NewRecorder()
		serve(first, r.WithContext(context.WithoutCancel(r.Context()))) // the second click ends the first request
		if first.Code < http.StatusBadRequest {
			f.answers.Store(id, first)
			time.AfterFunc(keptAnswers, func() { f.answers.Delete(id) })
		}
		return first, nil
	})
	return answer.(*httptest.ResponseRecorder)
}

// newKey goes into a form, so that sending it twice asks once.
func newKey() string { return "portal-" + rand.Text() }
