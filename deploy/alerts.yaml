# Prometheus rules. docs/guides/monitor.md says what each metric means.
groups:
  - name: stackyard
    rules:
      - alert: StackyardDatabaseDown
        expr: max(stackyard_database_up) == 0 or absent(stackyard_database_up)
        for: 2m
        labels: { severity: page }
        annotations: { summary: "No server can write to Postgres. Orders are refused, and applies are being interrupted." }
      - alert: StackyardStateUnsaved
        expr: stackyard_unsaved_states > 0
        for: 5m
        labels: { severity: page }
        annotations: { summary: "A state exists only on the disk of {{ $labels.instance }}. Keep that disk, and restore the worker's connection to Postgres." }
      - alert: StackyardPoolHasNoWorker
        expr: max by (pool) (stackyard_queued_runs) > 0 unless on (pool) stackyard_worker_slots{status="ready"} > 0
        for: 5m
        labels: { severity: page }
        annotations: { summary: "Runs wait in the pool {{ $labels.pool }}, and no worker is ready. See stackyard workers." }
      - alert: StackyardRunsWait
        expr: max by (pool) (stackyard_oldest_queued_run_seconds) > 900
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: "A run has waited long in the pool {{ $labels.pool }}. Add workers, or raise a limit of concurrent runs." }
      - alert: StackyardStacksInterrupted
        expr: max(stackyard_interrupted_stacks) > 0
        for: 30m
        labels: { severity: ticket }
        annotations: { summary: "An apply was cut short, and its stack waits for a person. See stackyard stack list --status interrupted." }
      - alert: StackyardAppliesFail
        expr: |
          sum(increase(stackyard_run_phase_seconds_count{phase="apply", result!="succeeded"}[1h]))
            > 5 + 0.25 * sum(increase(stackyard_run_phase_seconds_count{phase="apply"}[1h]))
        labels: { severity: ticket }
        annotations: { summary: "Many applies have failed in the last hour. Check the workspaces' credentials." }
      - alert: StackyardDeliveriesFail
        expr: max(delta(stackyard_failed_deliveries[1h])) > 0
        labels: { severity: ticket }
        annotations: { summary: "A message for a webhook or a ticket was given up. See stackyard delivery list --status failed." }
      - alert: StackyardPaused
        expr: max(stackyard_paused) > 0
        labels: { severity: page }
        annotations: { summary: "The database was restored from a backup, and nothing is applied. See stackyard restore check." }
