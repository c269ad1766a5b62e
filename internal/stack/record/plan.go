// Package record has the types of what is kept about a run, which workers write and people read. It does no I/O.
package record

import (
	"crypto/sha256"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/seal"
)

// A Plan is a plan as a worker has made it.
type Plan struct {
	Review        plan.Review
	FileHash      [sha256.Size]byte // of the plan file, which holds the configuration and the variables
	Variables     seal.Values       // all but the ephemeral ones
	Secrets       Secrets
	StateNumber   int32
	EngineVersion string
	Policies      string        // the digest of those that judged it
	PolicyInput   *policy.Input // nil if it is not kept
	Effects       Effects
	Folder        string // where it was made, if the module depends on that
}

// Effects are what a plan means for other stacks.
type Effects struct {
	Claims  []claim.Planned `json:"stakes,omitempty"`
	Outputs seal.Values     `json:"outputs,omitempty"` // of a run that another coordinates

	// Targets and Env are where the providers point, and their environment. Those of a stack's last apply are its memory of that.
	Targets claim.Targets `json:"targets,omitzero"`
	Env     seal.Values   `json:"env,omitzero"`

	// Covers has, for a run that coordinates, the digest of each plan that its own digest stands for, by run.
	Covers map[string]string `json:"covers,omitempty"`
}

// A ParkedPlan is a plan that has waited in Postgres.
type ParkedPlan struct {
	EngineVersion string
	StateNumber   int32
	Variables     seal.Values
	Effects       Effects
}
