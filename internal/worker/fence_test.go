package worker

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestFenceCoversEveryWayToTheDatabase(t *testing.T) {
	own := []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("192.0.2.1")}
	metadata := []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24")}
	const local = "127.0.0.0/8:5 0.0.0.0/32:5 ::/127:5 192.0.2.1/32:5 fe80::/10:5 /run/postgresql/.s.PGSQL.5 /tmp/.s.PGSQL.5"
	for _, c := range []struct {
		reach    Reach
		database string
		want     string
	}{
		{Reach{MetadataAddresses: metadata}, "192.0.2.7:5", "198.51.100.0/24:0 192.0.2.7/32:5"},
		{Reach{MetadataAddresses: metadata, Metadata: true}, "192.0.2.7:5", "192.0.2.7/32:5"},
		{Reach{MetadataAddresses: metadata, Database: true}, "192.0.2.7:5", "198.51.100.0/24:0"},
		{Reach{}, "[::1]:5", local},
		{Reach{}, "192.0.2.1:5", local},
	} {
		fence := c.reach.fence(store.Location{Addresses: []netip.AddrPort{netip.MustParseAddrPort(c.database)}}, own)
		var got []string
		for _, f := range fence.Addresses {
			got = append(got, fmt.Sprintf("%s/%d:%d", net.IP(f.Address), f.Bits, f.Port))
		}
		testenv.Equal(t, c.database, strings.Join(append(got, fence.Sockets...), " "), c.want)
	}
}
