package main

import (
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/egress"
)

// egressFlags are for the calls that the service makes itself. A worker's are those for child modules and providers.
func (s *settings) egressFlags(flags *pflag.FlagSet) {
	flags.Var((*ranges)(&s.guard.Allowed), "allow-addresses", "loopback or link-local ranges that tenants may have the service call, such as 127.0.0.1/32")
	secretFlag(flags, &s.proxy, "proxy", "an HTTP proxy for the service's own calls, as http://[user:password@]host:port")
	flags.StringSliceVar(&s.guard.Proxy.Except, "no-proxy", nil, "hosts, domains and ranges that are called without the proxy")
	flags.StringVar(&s.caFile, "ca-file", "", "a PEM `file` with CAs that the service's own calls trust, beside the system's")
}

func (s *settings) settleEgress() (err error) {
	if s.proxy != "" {
		s.guard.Proxy.URL, err = egress.ParseProxy(s.proxy)
		if err != nil {
			return fmt.Errorf("--proxy: %w", err)
		}
	}
	if s.caFile == "" {
		return nil
	}
	s.guard.CAs, err = cli.ReadText(s.caFile)
	if err != nil {
		return fmt.Errorf("--ca-file: %w", err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(s.guard.CAs) {
		return errors.New("--ca-file has no certificate as PEM")
	}
	return nil
}
