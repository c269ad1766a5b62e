package store

import (
	"context"
	"net"
	"net/netip"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Location is where the database's server can be reached from this machine.
type Location struct {
	Addresses []netip.AddrPort
	Sockets   []string
}

// Locate returns every way to the server that this process can know of: the URL's hosts as they resolve now, the addresses that it is
// connected to, and the server's own. What cannot be resolved or asked at this moment is left out.
func (s *Store) Locate(ctx context.Context) Location {
	var at Location
	config := s.Pool.Config().ConnConfig
	for _, host := range append(config.Fallbacks, &pgconn.FallbackConfig{Host: config.Host, Port: config.Port}) {
		if network, socket := pgconn.NetworkAddress(host.Host, host.Port); network == "unix" {
			at.Sockets = append(at.Sockets, socket)
			at.add("127.0.0.1", host.Port)
			continue
		}
		resolved, _ := config.LookupFunc(ctx, host.Host)
		for _, address := range resolved {
			at.add(address, host.Port)
		}
	}
	s.links.mu.Lock()
	for opened := range s.links.open {
		if remote, isTCP := opened.RemoteAddr().(*net.TCPAddr); isTCP {
			at.add(remote.IP.String(), uint16(remote.Port))
		}
	}
	s.links.mu.Unlock()

	// Behind a proxy or a Kubernetes Service, the server has another address. Its loopback is not this machine's.
	var own string
	var port uint16
	err := s.vitalPool.QueryRow(ctx, "SELECT host(inet_server_addr()), inet_server_port()").Scan(&own, &port)
	if address, _ := netip.ParseAddr(own); err == nil && !address.IsLoopback() {
		at.add(own, port)
	}
	return at
}

func (l *Location) add(host string, port uint16) {
	address, err := netip.ParseAddr(host)
	at := netip.AddrPortFrom(address.Unmap().WithZone(""), port)
	if err == nil && !slices.Contains(l.Addresses, at) {
		l.Addresses = append(l.Addresses, at)
	}
}
