package servicenow

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/stackyard/stackyard/internal/outbox"
)

const ticketTable = "sc_req_item"

// fields are what is written to a record. The Table API takes every value as text.
type fields map[string]string

func (f fields) names() []string { return slices.Sorted(maps.Keys(f)) }

// A tableRow is what is read of one. A field that the user may not read is absent.
type tableRow map[string]struct {
	Value   string `json:"value"`
	Display string `json:"display_value"` // of a journal, its entries
}

// tables calls an instance's Table API.
type tables struct {
	Instance
	client *http.Client
	tokens *sync.Map
}

func (s *Service) tables(in Instance) tables { return tables{in, s.Outbox.Client, &s.tokens} }

func (t tables) get(ctx context.Context, table, sysID string, names ...string) (tableRow, error) {
	return call[tableRow](ctx, t, http.MethodGet, table+"/"+sysID, url.Values{}, nil, names)
}

func (t tables) list(ctx context.Context, table, query string, limit int, names ...string) ([]tableRow, error) {
	return call[[]tableRow](ctx, t, http.MethodGet, table, url.Values{"sysparm_query": {query}, "sysparm_limit": {strconv.Itoa(limit)}}, nil, names)
}

func (t tables) patch(ctx context.Context, table, sysID string, f fields) (tableRow, error) {
	return call[tableRow](ctx, t, http.MethodPatch, table+"/"+sysID, url.Values{}, f, f.names())
}

func (t tables) remove(ctx context.Context, table, sysID string) error {
	_, err := call[tableRow](ctx, t, http.MethodDelete, table+"/"+sysID, url.Values{}, nil, nil)
	return err
}

func call[T any](ctx context.Context, t tables, method, path string, query url.Values, body fields, names []string) (result T, err error) {
	query.Set("sysparm_fields", strings.Join(names, ","))
	query.Set("sysparm_display_value", "all")
	query.Set("sysparm_exclude_reference_link", "true")
	address := t.URL + "/api/now/table/" + path + "?" + query.Encode()
	response, err := t.do(ctx, method, address, body)
	if err == nil && response.StatusCode == http.StatusUnauthorized && t.Credentials.ClientID != "" { // the token may have been revoked
		response.Body.Close()
		t.tokens.Delete(t.tokenKey())
		response, err = t.do(ctx, method, address, body)
	}
	if err != nil {
		return result, err
	}
	defer response.Body.Close()

	var answer struct {
		Result *T
		Error  struct{ Message, Detail string }
		Status string
	}
	decodeErr := json.NewDecoder(response.Body).Decode(&answer)
	switch table, _, _ := strings.Cut(path, "/"); {
	case response.StatusCode == http.StatusNoContent && method == http.MethodDelete:
		return result, nil
	case response.StatusCode/100 != 2:
		refusal := outbox.Refuse(response)
		if refusal.Why += " for " + table; answer.Status == "failure" {
			refusal.Why += fmt.Sprintf(" (%.300s)", strings.Trim(answer.Error.Message+": "+answer.Error.Detail, ": "))
		}
		return result, refusal
	case decodeErr != nil || answer.Result == nil:
		return result, &outbox.Refusal{Status: response.StatusCode, Why: "it answered with something other than the Table API's JSON, as an instance does that is asleep"}
	default:
		return *answer.Result, nil
	}
}

func (t tables) do(ctx context.Context, method, address string, body fields) (*http.Response, error) {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body) // a map of strings always encodes
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	if t.Credentials.ClientID == "" {
		request.SetBasicAuth(t.Credentials.Username, t.Credentials.Password)
	} else if token, err := t.token(ctx); err == nil {
		token.SetAuthHeader(request)
	} else {
		return nil, err
	}
	return t.client.Do(request)
}

func (t tables) tokenKey() [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q", t.URL, t.Credentials))
}

func (t tables) token(ctx context.Context) (*oauth2.Token, error) {
	cached, _ := t.tokens.Load(t.tokenKey())
	if token, _ := cached.(*oauth2.Token); token.Valid() {
		return token, nil
	}
	c := t.Credentials
	grant := clientcredentials.Config{ClientID: c.ClientID, ClientSecret: c.ClientSecret, TokenURL: t.URL + "/oauth_token.do", AuthStyle: oauth2.AuthStyleInParams}
	if c.Username != "" {
		grant.EndpointParams = url.Values{"grant_type": {"password"}, "username": {c.Username}, "password": {c.Password}}
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	refused, answered := errors.AsType[*oauth2.RetrieveError](err)
	_, unreached := errors.AsType[*url.Error](err)
	switch {
	case answered:
		refusal := outbox.Refuse(refused.Response)
		refusal.Why += " when asked for an OAuth token"
		return nil, refusal
	case unreached:
		return nil, err
	case err != nil:
		return nil, &outbox.Refusal{Why: "it gave no OAuth token, as an instance does that is asleep"}
	}
	t.tokens.Store(t.tokenKey(), token)
	return token, nil
}

// refusedWith returns the instance's refusal if it has one of the statuses, or else nil.
func refusedWith(err error, statuses ...int) *outbox.Refusal {
	if refusal, ok := errors.AsType[*outbox.Refusal](err); ok && slices.Contains(statuses, refusal.Status) {
		return refusal
	}
	return nil
}
