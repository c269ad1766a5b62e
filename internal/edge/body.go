package edge

import (
	"io"
	"net/http"

	"github.com/stackyard/stackyard/internal/budget"
)

// Metered returns a request's body of at most limit bytes. If that is large, reading it waits until there is room in memory.
func Metered(r *http.Request, tenantID string, body io.Reader, limit int64) io.ReadCloser {
	size := limit
	if r.ContentLength > 0 {
		size = min(limit, r.ContentLength)
	}
	return io.NopCloser(budget.Meter(r.Context(), tenantID, body, size))
}
