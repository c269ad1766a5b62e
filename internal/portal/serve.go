package portal

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/a-h/templ"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/fault"
)

const (
	// signInPolicy lets a form lead anywhere, since browsers hold the redirect to an OIDC provider against form-action.
	signInPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
	pagePolicy   = signInPolicy + "; form-action 'self'"

	maxForm      = 4 << 20
	filePatience = 20 // how many times longer a client may take over a file
)

type (
	view = templ.Component

	// A page returns what to draw, or nil if it has answered by itself.
	page func(v *visit) (view, error)

	// An action changes something, and returns where to go next; or "" to have its page drawn.
	action func(v *visit) (next string, err error)
)

var sameOrigin http.CrossOriginProtection

// open serves a page that needs no session.
func open(show page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", pagePolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		v := &visit{Request: r, w: w, status: http.StatusOK}
		var drawn view
		err := v.admit()
		if err == nil {
			drawn, err = show(v)
		}
		if q, mustAsk := errors.AsType[question](err); mustAsk {
			drawn, err = askView(v, q), nil
		}
		var html bytes.Buffer
		if err == nil && drawn != nil {
			err = drawn.Render(r.Context(), &html)
		}
		if err != nil {
			html.Reset()
			problem := edge.Explain(r, err)
			v.status, v.problem = edge.Status(problem), nil
			_ = errorView(v, problem).Render(r.Context(), &html) // it fails only if the client is gone
		}
		if html.Len() > 0 {
			header.Set("Content-Type", "text/html; charset=utf-8")
			w.WriteHeader(v.status)
			_, _ = html.WriteTo(w)
		}
	}
}

// admit refuses what another site has had a browser send, and reads a form that has no file.
func (v *visit) admit() error {
	if sameOrigin.Check(v.Request) != nil {
		return fault.New(fault.Forbidden, "This form was sent from another site. Open the page here, and send it again.")
	}
	if err := edge.CheckURL(v.URL); err != nil {
		return err
	}
	body := v.Body
	v.Body = http.MaxBytesReader(v.w, body, maxForm)
	err := v.ParseForm()
	v.Body = body
	return v.checkForm(err)
}

func (v *visit) checkForm(readErr error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](readErr); ok {
		return fault.New(fault.TooLarge, "That is larger than the limit of %d MB.", tooLarge.Limit>>20)
	}
	for _, texts := range v.PostForm {
		if slices.ContainsFunc(texts, func(text string) bool { return !edge.IsText(text) }) {
			return fault.New(fault.Malformed, "The form has a NUL, or text that is not UTF-8.")
		}
	}
	if readErr != nil {
		return fault.New(fault.Malformed, "The form did not arrive whole, or has too many fields. Send it again.")
	}
	return nil
}

// private serves a page to someone who is signed in, and sends anyone else to do that.
func (s *Server) private(show page) http.HandlerFunc {
	return s.sent.once(s.cookieName(sessionCookie), open(func(v *visit) (_ view, err error) {
		v.session, err = s.Tenants.Resume(v.Context(), s.cookie(v, sessionCookie))
		if fault.Is(err, fault.Unauthenticated) {
			next := url.Values{}
			if from, err := url.Parse(v.Referer()); (v.Method != http.MethodGet || v.Header.Get("HX-Request") != "") && err == nil && from.Path != "" {
				next.Set("next", from.RequestURI())
			} else if v.Method == http.MethodGet && v.URL.Path != "/" {
				next.Set("next", v.URL.RequestURI())
			}
			if v.Method != http.MethodGet || s.cookie(v, sessionCookie) != "" {
				next.Set("ended", "1")
			}
			return v.redirect(link("/sign-in", next))
		}
		if err != nil {
			return nil, err
		}
		v.actor = v.session.Actor
		v.stacks = s.Stacks
		edge.Note(v.Context(), "tenant", v.actor.TenantID)
		edge.Note(v.Context(), "actor", v.actor.Name)
		if wait := s.requests.Take([2]string{v.actor.TenantID, v.actor.Name}); wait > 0 {
			return nil, edge.TooFast(wait, "requests")
		}
		return show(v)
	}))
}

// upload reads a form with a file, once it is known that the person may send one. The file stays in memory, since it may hold secrets.
func (s *Server) upload(need access.Permission, limit int64, show page) page {
	return func(v *visit) (view, error) {
		if _, err := v.actor.Reach(need); err != nil {
			return nil, err
		}
		s.bePatient(v)
		v.Body = edge.Metered(v.Request, v.actor.TenantID, http.MaxBytesReader(v.w, v.Body, limit), limit)
		if err := v.checkForm(v.ParseMultipartForm(limit)); err != nil {
			return nil, err
		}
		return show(v)
	}
}

func (s *Server) bePatient(v *visit) {
	control, deadline := http.NewResponseController(v.w), time.Now().Add(filePatience*s.Patience)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline.Add(s.Patience)) // every real connection takes deadlines
}

// act does an action. If that is refused, the page comes again, with the reason and with what was typed.
func act(do action, again page) page {
	return func(v *visit) (view, error) {
		next, err := do(v)
		if err == nil && next != "" {
			return v.redirect(next)
		}
		if err := v.refuse(err); err != nil {
			return nil, err
		}
		return again(v)
	}
}

// refuse notes a fault for the page to show. It returns any other error.
func (v *visit) refuse(err error) error {
	problem, known := errors.AsType[*fault.Error](err)
	if !known {
		return err
	}
	v.problem, v.status = problem, cmp.Or(edge.Status(problem), http.StatusInternalServerError)
	return nil
}

func (v *visit) isRefused() bool { return v.problem != nil }
