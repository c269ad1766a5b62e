package policy

import (
	"encoding/json"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"
)

// Facts are what a policy gets beside the plan.
type Facts struct {
	Order Order `json:"stackyard"`
	Run   Run   `json:"run"`
}

// An Order is the run's context in Stackyard's own terms.
type Order struct {
	Action       string     `json:"action"`
	Operation    string     `json:"operation"` // empty for any other run
	Preview      bool       `json:"preview"`
	Workspace    string     `json:"workspace"`
	Item         string     `json:"item"`
	Version      string     `json:"version"`
	StackID      string     `json:"stack_id"`
	StackName    string     `json:"stack_name"`
	ExternalRef  string     `json:"external_ref"`
	Owner        string     `json:"owner"`
	RequestedBy  string     `json:"requested_by"`
	RequestedFor string     `json:"requested_for"`
	ExpiresAt    *time.Time `json:"expires_at"`

	Labels     map[string]string `json:"labels"`
	MovedFrom  string            `json:"moved_from"` // the workspace that a move leaves
	Forget     []string          `json:"forget"`
	Move       map[string]string `json:"move"`
	PassFreeze string            `json:"pass_freeze"`
}

// A Run is the same context as HCP Terraform gives it. What Stackyard does not have is empty.
type Run struct {
	ID           string                 `json:"id"`
	CreatedAt    time.Time              `json:"created_at"`
	CreatedBy    string                 `json:"created_by"`
	Message      string                 `json:"message"`
	CommitSHA    string                 `json:"commit_sha"`
	IsDestroy    bool                   `json:"is_destroy"`
	Refresh      bool                   `json:"refresh"`
	RefreshOnly  bool                   `json:"refresh_only"`
	Speculative  bool                   `json:"speculative"`
	ReplaceAddrs []string               `json:"replace_addrs"`
	TargetAddrs  []string               `json:"target_addrs"`
	Variables    map[string]RunVariable `json:"variables"`
	Organization Named                  `json:"organization"`
	Project      Named                  `json:"project"`
	Workspace    RunWorkspace           `json:"workspace"`
}

// A RunVariable describes a variable of the run, without its value.
type RunVariable struct {
	Category  string `json:"category"` // terraform or env
	Sensitive bool   `json:"sensitive"`
}

// Named is something with an id and a name.
type Named struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// A RunWorkspace is the workspace of a Run.
type RunWorkspace struct {
	Named
	CreatedAt        time.Time         `json:"created_at"`
	Description      string            `json:"description"`
	ExecutionMode    string            `json:"execution_mode"`
	AutoApply        bool              `json:"auto_apply"`
	Tags             []string          `json:"tags"`
	WorkingDirectory string            `json:"working_directory"`
	VCSRepo          map[string]string `json:"vcs_repo"`
}

// MaxKeptPlan bounds the JSON of a plan that is kept for trying policies on.
const MaxKeptPlan = 1 << 20

// An Input is all that a policy gets.
type Input struct {
	Plan  json.RawMessage `json:"plan"`
	Facts Facts           `json:"facts"`
}

// newInput has the plan's fields at the top, as conftest gives them, and again under "plan", as HCP Terraform does.
func newInput(planJSON json.RawMessage, facts Facts) (ast.Value, error) {
	plan, err := objectOf(planJSON)
	if err != nil {
		return nil, err
	}
	input, err := objectOf(util.MustMarshalJSON(facts))
	if err != nil {
		return nil, err
	}
	plan.Foreach(input.Insert)
	input.Insert(ast.StringTerm("plan"), ast.NewTerm(plan))
	return input, nil
}

func objectOf(encoded []byte) (ast.Object, error) {
	var decoded map[string]any
	if err := util.UnmarshalJSON(encoded, &decoded); err != nil {
		return nil, err
	}
	value, err := ast.InterfaceToValue(decoded)
	if err != nil {
		return nil, err
	}
	return value.(ast.Object), nil
}

// planFields are those of `show -json` for a plan, in either engine.
var planFields = []string{
	"format_version", "terraform_version", "timestamp", "applyable", "complete", "errored", "variables", "configuration",
	"prior_state", "planned_values", "proposed_unknown", "resource_changes", "resource_drift", "output_changes", "relevant_attributes",
	"checks", "deferred_changes", "action_invocations", "deferred_action_invocations",
}

// A jsonSchema with properties allows no others, and one without allows anything.
type jsonSchema struct {
	Type       string                `json:"type,omitempty"`
	Properties map[string]jsonSchema `json:"properties,omitempty"`
	Items      *jsonSchema           `json:"items,omitempty"`
}

func objectSchema(fields ...string) jsonSchema {
	schema := jsonSchema{Type: "object", Properties: map[string]jsonSchema{}}
	for _, field := range fields {
		schema.Properties[field] = jsonSchema{}
	}
	return schema
}

// changesSchema is that of the lists of resources, which nearly every policy reads.
func changesSchema() jsonSchema {
	resource := objectSchema("address", "previous_address", "module_address", "mode", "type", "name", "index", "index_unknown",
		"provider_name", "deposed", "action_reason")
	resource.Properties["change"] = objectSchema("actions", "before", "after", "after_unknown", "before_sensitive", "after_sensitive",
		"replace_paths", "importing", "generated_config", "before_identity", "after_identity")
	return jsonSchema{Type: "array", Items: &resource}
}

// inputSchema has the compiler refuse a path that no input has. A rule over such a path would be undefined, and pass every plan.
func inputSchema() *ast.SchemaSet {
	input := schemaOf(util.MustUnmarshalJSON(util.MustMarshalJSON(Facts{})))
	plan := objectSchema(planFields...)
	for _, field := range planFields {
		input.Properties[field] = jsonSchema{}
	}
	for _, field := range []string{"resource_changes", "resource_drift"} {
		plan.Properties[field] = changesSchema()
		input.Properties[field] = changesSchema()
	}
	input.Properties["plan"] = plan
	schemas := ast.NewSchemaSet()
	schemas.Put(ast.SchemaRootRef, util.MustUnmarshalJSON(util.MustMarshalJSON(input)))
	return schemas
}

func schemaOf(example any) jsonSchema {
	fields, isObject := example.(map[string]any)
	if !isObject {
		return jsonSchema{}
	}
	schema := jsonSchema{Type: "object", Properties: map[string]jsonSchema{}}
	for name, field := range fields {
		schema.Properties[name] = schemaOf(field)
	}
	return schema
}
