package store

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

const (
	// DefaultPool is the pool of a workspace or worker that names none.
	DefaultPool = "default"

	// FetchCooldown is River's least. It also spaces out the notifications of the client that inserts,
	// and a job whose notification was held back waits for a poll.
	FetchCooldown = time.Millisecond
)

// PoolQueue returns the River queue of a worker pool.
func PoolQueue(pool string) string { return "pool-" + pool }

// PrepareQueue returns the queue of a pool's PrepareJobs, apart from its runs so that neither waits behind the other.
func PrepareQueue(pool string) string { return "prepare-" + pool }

var poolName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// CheckPool says why River would not take a pool's name, or returns nil.
func CheckPool(pool string) error {
	if len(pool) > 50 || !poolName.MatchString(pool) {
		return fmt.Errorf("%.60q is not a valid pool: use up to 50 lower-case letters, digits and single hyphens", pool)
	}
	return nil
}

// A RunJob tells one worker of a pool that there is a run to take. The worker takes whichever is
// next in fairness, so a job that is delivered twice, late or for a cancelled run does no harm.
type RunJob struct {
	// RunID is the run that the job was made for.
	RunID string `json:"run_id"`
}

// Kind implements river.JobArgs.
func (RunJob) Kind() string { return "run" }

// A PrepareJob asks for a published version to be prepared.
type PrepareJob struct {
	TenantID  string `json:"tenant_id"`
	VersionID string `json:"version_id"`
}

// Kind implements river.JobArgs.
func (PrepareJob) Kind() string { return "prepare" }

// Enqueue inserts a job that is delivered if the transaction commits.
func (tx *Tx) Enqueue(ctx context.Context, queue string, job river.JobArgs) error {
	if _, err := tx.jobs.InsertTx(ctx, tx.tx, job, &river.InsertOpts{Queue: queue}); err != nil {
		return fmt.Errorf("enqueue %s job: %w", job.Kind(), err)
	}
	return nil
}

// HasJobs reports whether a queue has a job that a free worker would take now.
func (s *Store) HasJobs(ctx context.Context, queue string) (bool, error) {
	list, err := s.jobs.JobList(ctx, river.NewJobListParams().Queues(queue).States(rivertype.JobStateAvailable).First(1))
	if err != nil {
		return false, fmt.Errorf("list jobs: %w", err)
	}
	return len(list.Jobs) > 0, nil
}
