package credential

// A Phase is the part of a run that a token is for.
type Phase string

// The phases. A preview and a drift check have only the first.
const (
	Plan  Phase = "plan"
	Apply Phase = "apply"
)

// An Identity is one phase of one run. Its JSON is a token's own claims.
type Identity struct {
	Phase       Phase  `json:"phase"`
	TenantID    string `json:"tenant_id"`
	Workspace   string `json:"workspace"`
	WorkspaceID string `json:"workspace_id"`
	StackID     string `json:"stack_id"`
	Item        string `json:"item"`
	Version     string `json:"version"`
	RunID       string `json:"run_id"`
	Action      string `json:"action"`
	RequestedBy string `json:"requested_by"`

	RequestedFor string `json:"requested_for,omitempty"`

	// FormerWorkspaceIDs are those of the deleted workspaces that had this name, and dynamic credentials.
	FormerWorkspaceIDs []string `json:"former_workspace_ids,omitempty"`
}

// ClaimNames are all the claims that a token may have.
var ClaimNames = []string{
	"iss", "sub", "aud", "exp", "iat", "nbf", "jti", "phase", "tenant_id", "workspace", "workspace_id", "stack_id", "item", "version",
	"run_id", "action", "requested_by", "requested_for", "former_workspace_ids",
}

// Subject returns the token's sub.
func (i Identity) Subject() string { return Subject(i.Workspace, i.Phase) }

// Subject names no stack, because Azure matches subjects exactly and takes only 20, and Google takes only 127 bytes.
func Subject(workspace string, phase Phase) string {
	return "workspace:" + workspace + ":phase:" + string(phase)
}
