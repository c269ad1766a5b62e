package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/tree"
)

// planFile lies in the root module, so that Pack carries it along.
const planFile = ".terraform/stackyard.plan"

// Settings are what a plan or an apply is given.
type Settings struct {
	Variables map[string]json.RawMessage // for an apply, as they were planned
	Ephemeral map[string]json.RawMessage // no plan keeps these, so an apply may get other values
	Env       map[string]string
	Emit      func(Message) // must not block
}

// A Goal says what a plan is for. The zero Goal makes the resources as the configuration has them.
type Goal struct {
	Destroy     bool
	RefreshOnly bool
	Replace     []string // addresses
	Targets     []string // addresses
	Invoke      string   // the address of an action, which is then all that the plan does
	KeepJSON    int      // the plan's JSON is kept if it has at most this many bytes

	// BeforeParsing is told the size of the plan's JSON, once the engine is done, and may wait for room in memory.
	BeforeParsing func(size int)
}

// A Plan is a plan that was saved in the folder.
type Plan struct {
	*tfjson.Plan // with its secrets in clear, and without PlannedValues

	JSON     []byte // the same as the engine wrote it, if the goal asks
	FileHash [sha256.Size]byte
}

// Plan plans the loaded module.
func (f *Folder) Plan(ctx context.Context, s Settings, goal Goal) (*Plan, error) {
	err := f.savePlan(ctx, s, goal)
	if f.lacksType(err) {
		if err := f.giveUpCacheForGood(FallbackTrimmedType); err != nil {
			return nil, err
		}
		s.Emit(Message{Level: "warn", Text: "The provider cache has left out a type that this plan names. Planning again without it."})
		err = f.savePlan(ctx, s, goal)
	}
	if err != nil {
		return nil, err
	}
	plan, err := f.showPlan(ctx, s, goal)
	if err != nil {
		return nil, err
	}
	file, err := tree.ReadFile(f.work, f.rootPath(planFile), maxState)
	if err != nil {
		return nil, fmt.Errorf("read the plan: %w", err)
	}
	plan.FileHash = sha256.Sum256(file)
	return plan, nil
}

func (f *Folder) savePlan(ctx context.Context, s Settings, goal Goal) error {
	vars, err := f.writeVariables(s.Variables, s.Ephemeral)
	if err != nil {
		return err
	}
	// terraform-exec takes exit code 2 for a plan with changes, though a crash has it too. Only a new file tells them apart.
	if err := errors.Join(f.work.MkdirAll(f.rootPath(".terraform"), 0o700), f.work.RemoveAll(f.rootPath(planFile))); err != nil {
		return err
	}
	options := []tfexec.PlanOption{tfexec.Out(planFile), vars, tfexec.Destroy(goal.Destroy), tfexec.RefreshOnly(goal.RefreshOnly), tfexec.Lock(false)}
	for _, address := range goal.Replace {
		options = append(options, tfexec.Replace(address))
	}
	for _, address := range goal.Targets {
		options = append(options, tfexec.Target(address))
	}
	plan := f.viaTerraformExec(func(ctx context.Context, tf *tfexec.Terraform, stdout io.Writer) error {
		if _, err := tf.PlanJSON(ctx, stdout, options...); err != nil {
			return err
		}
		_, err := f.work.Lstat(f.rootPath(planFile))
		return err
	})
	c := command{dir: f.rootPath("."), env: s.Env, emit: s.Emit, start: plan}
	if goal.Invoke != "" { // terraform-exec has no option for it
		c.ownEnv = []string{"TF_CLI_ARGS_plan=-invoke=" + goal.Invoke}
	}
	return f.runCached(ctx, c)
}

// showPlan keeps the plan's JSON on disk until there is room for it in memory.
func (f *Folder) showPlan(ctx context.Context, s Settings, goal Goal) (*Plan, error) {
	output, err := f.newOutputFile()
	if err != nil {
		return nil, err
	}
	defer output.Close()
	show := f.intoFile(output, "show", "-json", "-no-color", planFile)
	if err := f.runCached(ctx, command{dir: f.rootPath("."), env: s.Env, emit: s.Emit, start: show}); err != nil {
		return nil, err
	}
	plan, err := readPlan(output, goal)
	if err != nil {
		return nil, fmt.Errorf("read the plan: %w", err)
	}
	return plan, nil
}

// writeVariables keeps values off the command line. In a JSON file, a string is never a template.
func (f *Folder) writeVariables(lasting, ephemeral map[string]json.RawMessage) (*tfexec.VarFileOption, error) {
	variables := map[string]json.RawMessage{}
	maps.Copy(variables, lasting)
	maps.Copy(variables, ephemeral)
	data, err := json.Marshal(variables)
	if err == nil {
		err = tree.Tree{varsFile: {Mode: tree.Regular, Data: data}}.WriteTo(f.work)
	}
	if err != nil {
		return nil, fmt.Errorf("write the inputs: %w", err)
	}
	return tfexec.VarFile(f.abs(varsFile)), nil
}
