// Package api is Stackyard's HTTP API for Go programs: the types, a client, and the server's interface.
// Most of it is generated from openapi.yaml. Start with Connect.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Connect returns a client whose calls fail with a *Problem unless the answer is a success. WithHTTPClient sets what it sends them with.
func Connect(serverURL, token string, options ...ClientOption) (*ClientWithResponses, error) {
	return NewClientWithResponses(serverURL, append(slices.Clip(options), func(c *Client) error {
		c.Client = doer{cmp.Or[HttpRequestDoer](c.Client, http.DefaultClient), token}
		return nil
	})...)
}

// WithHeader sends a header with every request, such as Stackyard-Tenant, unless its value is empty.
func WithHeader(name, value string) ClientOption {
	return WithRequestEditorFn(func(_ context.Context, request *http.Request) error {
		if value != "" {
			request.Header.Set(name, value)
		}
		return nil
	})
}

// IfRevision makes the update of a workspace fail, with status 412, unless the workspace still has this revision.
func IfRevision(revision int64) RequestEditorFn {
	return func(_ context.Context, request *http.Request) error {
		request.Header.Set("If-Match", strconv.Quote(strconv.FormatInt(revision, 10)))
		return nil
	}
}

// RefBeingCreated is the external_ref of a stack that is not yet in the state of the Terraform that has ordered it.
// By it, a create that was cut off finds its order again. A manifest reads it as empty.
const RefBeingCreated = "Terraform is creating it"

// Error implements error.
func (p *Problem) Error() string { return p.Detail }

var answerTypes = []string{"application/json", "application/gzip", "text/csv", "application/yaml", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}

type doer struct {
	next  HttpRequestDoer
	token string
}

func (d doer) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("Authorization", "Bearer "+d.token)
	response, err := d.next.Do(request)
	if err != nil {
		return nil, err
	}
	mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	isLog := strings.HasSuffix(request.URL.Path, "/log") && strings.HasPrefix(mediaType, "text/")
	if response.StatusCode < http.StatusMultipleChoices && (slices.Contains(answerTypes, mediaType) || isLog) {
		return response, nil
	}
	defer response.Body.Close()
	var problem Problem
	if mediaType != "application/problem+json" || json.NewDecoder(response.Body).Decode(&problem) != nil {
		problem = Problem{
			Status: response.StatusCode, Title: http.StatusText(response.StatusCode), Code: "not_stackyard",
			Detail: fmt.Sprintf("%s answered %s, and not as Stackyard does. Check the URL.", request.URL.Host, response.Status),
		}
	}
	return nil, &problem
}
