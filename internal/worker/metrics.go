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
	lookups   *prometheus.CounterVec
	fallbacks *prometheus.CounterVec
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
		prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "stackyard_provider_cache_lookups_total", Help: "Provider schemas that runs have looked for in the cache.", ConstLabels: labels,
		}, []string{"result"}),
		prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "stackyard_provider_cache_fallbacks_total", Help: "Times that a run has done without the provider cache.", ConstLabels: labels,
		}, []string{"reason"}),
	}
}

func (m metrics) countCacheEvent(event engine.CacheEvent) {
	if event == engine.CacheHit || event == engine.CacheMiss {
		m.lookups.WithLabelValues(string(event)).Inc()
		return
	}
	m.fallbacks.WithLabelValues(string(event)).Inc()
}

// Metrics returns what this worker measures.
func (w *Worker) Metrics() []prometheus.Collector {
	unsaved := prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "stackyard_unsaved_states", Help: "States in this worker's spool, which Postgres has not taken yet."},
		func() float64 { return float64(UnsavedStates(w.config.Engine.DataDir)) })
	return []prometheus.Collector{w.metrics.queueWait, w.metrics.phases, w.metrics.lookups, w.metrics.fallbacks, unsaved}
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
