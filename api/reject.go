package api

import (
	"context"
	"net/http"
)

// RejectRunParams are the parameters of a rejection.
type RejectRunParams = RejectRunWithReasonParams

// RejectRunResult is the answer to a rejection.
type RejectRunResult = RejectRunWithReasonResult

// RejectRun rejects a run's plan, and gives no reason.
func (c *Client) RejectRun(ctx context.Context, id ID, params *RejectRunParams, editors ...RequestEditorFn) (*http.Response, error) {
	return c.RejectRunWithReason(ctx, id, params, Rejection{}, editors...)
}

// RejectRunWithResponse rejects a run's plan, and gives no reason.
func (c *ClientWithResponses) RejectRunWithResponse(ctx context.Context, id ID, params *RejectRunParams, editors ...RequestEditorFn) (*RejectRunResult, error) {
	return c.RejectRunWithReasonWithResponse(ctx, id, params, Rejection{}, editors...)
}
