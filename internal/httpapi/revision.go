package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/fault"
)

type ifMatchKey struct{}

// withRevisions passes If-Match to the handlers, and gives a workspace's answer its ETag. The generated code knows neither: see api/overlay.yaml.
func withRevisions(next api.StrictHandlerFunc, _ string) api.StrictHandlerFunc {
	return func(ctx context.Context, w http.ResponseWriter, r *http.Request, request any) (any, error) {
		response, err := next(context.WithValue(ctx, ifMatchKey{}, r.Header.Get("If-Match")), w, r, request)
		if revision := fieldOf(reflect.ValueOf(response), "Revision"); err == nil && revision.IsValid() {
			w.Header().Set("ETag", fmt.Sprintf(`"%d"`, revision.Int()))
		}
		return response, err
	}
}

// revisionOf returns the revision that the request's If-Match names, or 0 for any.
func revisionOf(ctx context.Context) (int64, error) {
	tag, _ := ctx.Value(ifMatchKey{}).(string)
	if tag == "" || tag == "*" {
		return 0, nil
	}
	revision, err := strconv.ParseInt(strings.Trim(strings.TrimPrefix(tag, "W/"), `"`), 10, 64) // a proxy that compresses makes a tag weak
	if err != nil || revision < 1 {
		return 0, fault.New(fault.Stale, "If-Match must be the ETag of an earlier answer, such as \"7\".")
	}
	return revision, nil
}
