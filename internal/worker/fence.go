package worker

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/store"
)

// Reach says what runs may connect to, of the things that are kept from them by default.
type Reach struct {
	Database bool
	Metadata bool

	MetadataAddresses []netip.Prefix
}

// guards returns what this worker's sandbox enforces.
func (w *Worker) guards() (names []string) {
	kept, _ := w.host.Guards()
	for _, guard := range kept {
		isLifted := guard == engine.GuardDatabase && w.config.Reach.Database || guard == engine.GuardMetadata && w.config.Reach.Metadata
		if !isLifted {
			names = append(names, string(guard))
		}
	}
	return names
}

// warnOfGaps leaves a sandbox that is off to the one warning about that.
func (w *Worker) warnOfGaps() {
	if !w.config.Engine.Sandbox {
		return
	}
	_, gaps := w.host.Guards()
	for _, gap := range gaps {
		w.Log.Warn("the sandbox lacks a guard, so a run can "+gap.Risk, "guard", gap.Guard, "remedy", gap.Remedy)
	}
}

// renewFence follows the database as it moves. While it cannot be found, the last fence stands.
func (w *Worker) renewFence(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	database := w.DB.Locate(ctx)
	if len(database.Addresses) == 0 && w.fence.Load() != nil {
		return
	}
	w.fence.Store(new(w.config.Reach.fence(database, ownAddresses())))
}

func ownAddresses() (own []netip.Addr) {
	interfaces, _ := net.InterfaceAddrs() // without them, loopback is still covered
	for _, address := range interfaces {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	return own
}

// fence takes a database on this machine to listen on all of the machine's addresses, and on the usual sockets.
func (r Reach) fence(database store.Location, own []netip.Addr) engine.Fence {
	const isDatabase = "Stackyard's own database"
	var fence engine.Fence
	if !r.Metadata {
		for _, addresses := range r.MetadataAddresses {
			fence.Forbid(addresses, 0, "a cloud's metadata service, which the pool's operator has not allowed")
		}
	}
	if r.Database {
		return fence
	}
	fence.Sockets = database.Sockets
	var localPorts []uint16
	for _, at := range database.Addresses {
		isLocal := at.Addr().IsLoopback() || at.Addr().IsUnspecified() || slices.Contains(own, at.Addr())
		if !isLocal {
			fence.Forbid(single(at.Addr()), at.Port(), isDatabase)
		} else if !slices.Contains(localPorts, at.Port()) {
			localPorts = append(localPorts, at.Port())
		}
	}
	for _, port := range localPorts {
		for _, addresses := range []string{"127.0.0.0/8", "0.0.0.0/32", "::/127"} {
			fence.Forbid(netip.MustParsePrefix(addresses), port, isDatabase)
		}
		for _, address := range own {
			if !address.IsLoopback() && !address.IsLinkLocalUnicast() {
				fence.Forbid(single(address), port, isDatabase)
			}
		}
		fence.Forbid(netip.MustParsePrefix("fe80::/10"), port, isDatabase) // a container host has one of these for each container
		for _, dir := range []string{"/run/postgresql", "/tmp"} {
			fence.Sockets = append(fence.Sockets, fmt.Sprintf("%s/.s.PGSQL.%d", dir, port))
		}
	}
	return fence
}

func single(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }
