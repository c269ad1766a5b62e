package runner

import "time"

// A Term is how long a lease lasts without renewal. Every other interval follows from it.
//
// The launcher's deadlines count from before a renewal was sent, and the lease from when Postgres
// received it. So the engine is dead before the reaper can let another run start.
type Term time.Duration

// Heartbeat is the time between renewals.
func (t Term) Heartbeat() time.Duration { return time.Duration(t) / 10 }

// Sweep is the time between looks for leases that have run out, and for all else that is due.
func (t Term) Sweep() time.Duration { return time.Duration(t) / 20 }

// Interrupt is how long after a renewal the launcher interrupts the engine.
func (t Term) Interrupt() time.Duration { return time.Duration(t) * 70 / 100 }

// Kill is how long after a renewal the launcher kills the engine.
func (t Term) Kill() time.Duration { return time.Duration(t) * 95 / 100 }
