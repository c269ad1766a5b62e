package store

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	databaseUp        = prometheus.NewDesc("stackyard_database_up", "1 if this process can read the database, and record an order in it.", nil, nil)
	queuedRuns        = prometheus.NewDesc("stackyard_queued_runs", "Runs that wait for a worker, outside frozen workspaces.", []string{"pool"}, nil)
	oldestQueued      = prometheus.NewDesc("stackyard_oldest_queued_run_seconds", "How long the oldest of them has waited.", []string{"pool"}, nil)
	workerSlots       = prometheus.NewDesc("stackyard_worker_slots", "Runs that the live workers can do at once.", []string{"pool", "status"}, nil)
	interruptedRuns   = prometheus.NewDesc("stackyard_interrupted_runs", "Applies that were ever cut short.", nil, nil)
	interruptedStacks = prometheus.NewDesc("stackyard_interrupted_stacks", "Stacks that wait for a person after such an apply.", nil, nil)
	failedDeliveries  = prometheus.NewDesc("stackyard_failed_deliveries", "Messages for webhooks and tickets that were given up.", nil, nil)
	paused            = prometheus.NewDesc("stackyard_paused", "1 from the restore of a backup until the operator resumes the service.", nil, nil)
)

// Describe implements prometheus.Collector, as one that is not checked beforehand.
func (*Store) Describe(chan<- *prometheus.Desc) {}

// Collect reports on the whole installation, so every process that is asked says the same.
func (s *Store) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	queues, queuesErr := s.MeasureQueues(ctx)
	workers, workersErr := s.MeasureWorkers(ctx)
	trouble, err := s.MeasureTrouble(ctx)
	measured, up := errors.Join(queuesErr, workersErr, err) == nil, 0.0
	if measured && s.Ready(ctx) == nil {
		up = 1
	}
	gauge(databaseUp, up)
	if !measured {
		return
	}
	for _, q := range queues {
		gauge(queuedRuns, float64(q.Runs), q.Pool)
		gauge(oldestQueued, q.Oldest, q.Pool)
	}
	for _, w := range workers {
		gauge(workerSlots, float64(w.Slots), w.Pool, string(w.Status))
	}
	gauge(interruptedRuns, float64(trouble.InterruptedRuns))
	gauge(interruptedStacks, float64(trouble.InterruptedStacks))
	gauge(failedDeliveries, float64(trouble.FailedDeliveries))
	gauge(paused, float64(trouble.Paused))
}
