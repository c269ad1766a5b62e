package httpapi

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
)

// maxCSVRows bounds a list that is answered whole.
const maxCSVRows = 100_000

// asCSV answers a route that lists items with all its pages, for a request that accepts CSV.
// The generated types of those routes have no interface in common, but they do have the fields Params.Cursor, Items and NextCursor.
func asCSV(next api.StrictHandlerFunc, _ string) api.StrictHandlerFunc {
	return func(ctx context.Context, w http.ResponseWriter, r *http.Request, request any) (any, error) {
		if r.Method != http.MethodGet || !strings.HasPrefix(r.Header.Get("Accept"), "text/csv") {
			return next(ctx, w, r, request)
		}
		var items reflect.Value
		for cursor := r.URL.Query().Get("cursor"); ; {
			response, err := next(ctx, w, r, withCursor(request, cursor))
			page := fieldOf(reflect.ValueOf(response), "Items")
			if err != nil || !page.IsValid() {
				return response, err
			}
			if !items.IsValid() {
				items = reflect.Zero(page.Type())
			}
			items = reflect.AppendSlice(items, page)
			if items.Len() > maxCSVRows {
				return nil, fault.New(fault.TooLarge, "The list has more than %d rows. Narrow it with a filter.", maxCSVRows)
			}
			following := fieldOf(reflect.ValueOf(response), "NextCursor")
			if page.Len() == 0 || !following.IsValid() || following.String() == "" {
				break
			}
			cursor = following.String()
		}
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		return nil, api.WriteCSV(w, items)
	}
}

// withCursor returns a request for the largest page at a cursor.
func withCursor(request any, cursor string) any {
	changed := reflect.New(reflect.TypeOf(request)).Elem()
	changed.Set(reflect.ValueOf(request))
	params := fieldOf(changed, "Params")
	if field := fieldOf(params, "Cursor"); field.IsValid() {
		field.Set(reflect.ValueOf(&cursor))
		fieldOf(params, "Limit").Set(reflect.ValueOf(new(api.Limit(1000))))
	}
	return changed.Interface()
}

// fieldOf returns the zero Value unless v is a struct with this field.
func fieldOf(v reflect.Value, name string) reflect.Value {
	if v.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	return v.FieldByName(name)
}

// Download answers a GET request for a list with CSV, for someone whom the portal has signed in.
func (s *Server) Download(w http.ResponseWriter, r *http.Request, actor access.Actor) {
	r.Header.Set("Accept", "text/csv")
	s.signedIn.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), actorKey{}, actor)))
}
