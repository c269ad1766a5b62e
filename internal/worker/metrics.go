package worker

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stackyard/stackyard/internal/engine"
)

var runBuckets = []float64{0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600}

type metrics struct {
	queueWait prometheus.Histogram
	phases    *prometheus.HistogramVec
}

func newMetrics(pool string) metrics {
	labels := prometheus.Labels{"pool": pool}
	return metrics{
		prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "stackyard_queue_wait_seconds", Help: "From a run being queued until this worker had it.", Buckets: runBuckets, ConstLabels: labels,
		}),
		prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "stackyard_run_phase_seconds", Help: "This worker's plans and applies, by how they ended.", Buckets: runBuckets, ConstLabels: labels,
		}, []string{"phase", "result"}),
	}
}

// Metrics returns what this worker measures.
func (w *Worker) Metrics() []prometheus.Collector {
	unsaved := prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "stackyard_unsaved_states", Help: "States in this worker's spool, which Postgres has not taken yet."},
		func() float64 { return float64(UnsavedStates(w.config.Engine.DataDir)) })
	return []prometheus.Collector{w.metrics.queueWait, w.metrics.phases, unsaved}
}

// timed measures and logs one phase of a run.
func (a *attempt) timed(phase string, do func() error) error {
	start := time.Now()
	err := do()
	took := time.Since(start)
	result := resultOf(err)
	a.metrics.phases.WithLabelValues(phase, result).Observe(took.Seconds())
	a.log.Info("phase ended", "phase", phase, "result", result, "seconds", took.Round(time.Millisecond).Seconds())
	return err
}

func resultOf(err error) string {
	failure, isFromEngine := errors.AsType[*engine.Error](err)
	switch {
	case err == nil:
		return "succeeded"
	case isFromEngine && (failure.Interrupted || failure.Killed):
		return "interrupted"
	default:
		return "failed"
	}
}
