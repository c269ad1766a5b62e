package portal

import (
	"mime"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A visit is one request, with who made it and what became of it.
type visit struct {
	*http.Request

	w       http.ResponseWriter
	session tenant.Session
	actor   access.Actor
	status  int
	problem *fault.Error // why what was posted was refused
	issued  issued       // to be shown this once
	results *stack.Results
	stacks  *stack.Service // for naming them
	frozen  bool           // the workspace of the page's stack
}

// An issued is a new secret.
type issued struct{ what, secret string }

var everything = store.Page{Limit: 1000}

func (v *visit) param(name string) string { return chi.URLParam(v.Request, name) }

// text returns a field of the form or of the query.
func (v *visit) text(name string) string { return strings.TrimSpace(v.Form.Get(name)) }

func (v *visit) checked(name string) bool { return v.Form.Has(name) }

func (v *visit) page() store.Page { return store.Page{Cursor: v.text("cursor"), Limit: 50} }

// kept returns what was typed into a field of a form that was refused, or else its first value.
func (v *visit) kept(name, first string) string {
	if v.problem != nil && v.PostForm.Has(name) {
		return v.PostForm.Get(name)
	}
	return first
}

// chosen returns the option that a field has, or the zero one for a blank.
func chosen[T ~string](v *visit, name string, options []T) (T, error) {
	var faults fault.Fields
	option := T(v.text(name))
	if option != "" && !slices.Contains(options, option) {
		faults.Add(name, "is not one of the choices")
	}
	return option, faults.Err()
}

// number returns a field that is a whole number, or nil for a blank.
func (v *visit) number(name string, most int32, faults *fault.Fields) *int32 {
	if v.text(name) == "" {
		return nil
	}
	n, err := strconv.ParseUint(v.text(name), 10, 31)
	if err != nil || int32(n) > most {
		faults.Add(name, "must be a whole number up to %d", most)
	}
	return new(int32(n))
}

// problemWith returns what is wrong with a field.
func (v *visit) problemWith(name string) string {
	if v.problem == nil {
		return ""
	}
	var messages []string
	for _, f := range v.problem.Fields {
		if f.Path == name || strings.HasPrefix(f.Path, name+".") || strings.HasSuffix(f.Path, "]."+name) {
			messages = append(messages, f.Message)
		}
	}
	return strings.Join(messages, " ")
}

var stackID = regexp.MustCompile(`\bstk_[0-9a-z]{24}\b`)

// named returns a message with the names of the stacks whose ids it has, as far as the person may see those.
func (v *visit) named(message string) string {
	return stackID.ReplaceAllStringFunc(message, func(id string) string {
		if v.stacks == nil {
			return id
		}
		st, err := v.stacks.Get(v.Context(), v.actor, id)
		if err != nil || strings.Contains(message, st.Name+" (") {
			return id
		}
		return st.Workspace + "/" + st.Name
	})
}

// lines returns the lines of a field that are not blank.
func (v *visit) lines(name string) []string {
	lines := strings.FieldsFunc(v.text(name), func(r rune) bool { return r == '\r' || r == '\n' })
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// names returns those of a field that has several, between commas or spaces.
func (v *visit) names(name string) []string {
	return strings.Fields(strings.ReplaceAll(v.text(name), ",", " "))
}

// date returns a field that is a day, as its start in UTC, or nil for a blank.
func (v *visit) date(name string, faults *fault.Fields) *time.Time {
	if v.text(name) == "" {
		return nil
	}
	day, err := time.Parse(time.DateOnly, v.text(name))
	if err != nil {
		faults.Add(name, "must be a date, such as 2030-01-31")
	}
	return &day
}

// may reports whether the person has a permission anywhere.
func (v *visit) may(p access.Permission) bool {
	_, err := v.actor.Reach(p)
	return err == nil
}

func (v *visit) redirect(to string) (view, error) {
	if v.Header.Get("HX-Request") != "" {
		v.w.Header().Set("HX-Redirect", to)
	} else {
		http.Redirect(v.w, v.Request, to, http.StatusSeeOther)
	}
	return nil, nil
}

func (v *visit) download(name, mediaType string, file []byte) (view, error) {
	v.w.Header().Set("Content-Type", mediaType)
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	_, _ = v.w.Write(file) // the client may be gone
	return nil, nil
}

// with returns this page's address with one part of its query changed, and from its first page on.
func (v *visit) with(name, value string) string {
	query := v.URL.Query()
	query.Del("cursor")
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	switch section := v.section(); {
	case v.Method == http.MethodGet:
		return link(v.URL.Path, query)
	case section == "/stacks" || section == "/admin/rollouts":
		return link(path.Join(section, v.param("id")), query)
	default:
		return link(section, query)
	}
}

func (v *visit) inAdmin() bool { return strings.HasPrefix(v.URL.Path, "/admin") }

// section is the part of the portal that the address is in: /admin/tokens for /admin/tokens/ci/revoke.
func (v *visit) section() string {
	parts := strings.Split(v.URL.Path, "/")
	if parts[1] == "admin" {
		return strings.Join(parts[:min(len(parts), 3)], "/")
	}
	return "/" + parts[1]
}

func link(path string, query url.Values) string {
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}
