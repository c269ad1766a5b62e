package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/mail"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/retention"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/worker"
)

// settings are those of serve, worker and dev. Each is a flag and an environment variable.
type settings struct {
	databaseURL, keys                string
	listen, publicURL, operatorToken string

	metricsListen, logFormat string
	logLevel                 slog.Level
	keep                     retention.Periods

	tlsCert, tlsKey   string
	rateLimit         int
	clientTimeout     time.Duration
	proxies           edge.Proxies
	guard             egress.Guard
	proxy, caFile     string
	delivery          outbox.Config
	smtpURL, mailFrom string
	mail              *mail.Channel // nil for no mail

	worker          worker.Config
	terraform, tofu []string
	sandbox         string
	providerCache   string
	sandboxAllow    []string
	asParent        bool
	drainTimeout    time.Duration
}

func (s *settings) serveFlags(flags *pflag.FlagSet) {
	s.databaseFlags(flags)
	s.apiFlags(flags)
	s.tlsFlags(flags)
	s.workerFlags(flags, "stackyard", 15*time.Minute)
	s.observerFlags(flags, slog.LevelInfo)
}

func (s *settings) databaseFlags(flags *pflag.FlagSet) {
	secretFlag(flags, &s.databaseURL, "database-url", "Postgres 15 or later, as postgres://user:password@host/database")
	secretFlag(flags, &s.keys, "keys", "base64 32-byte keys or wrapped ones, between commas or one a line; the first encrypts, all decrypt")
}

func (s *settings) apiFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.listen, "listen", "127.0.0.1:8080", "the address to serve on")
	flags.StringVar(&s.publicURL, "public-url", "", "where people reach this server (default: the address it listens on)")
	secretFlag(flags, &s.operatorToken, "operator-token", "the token that manages tenants, and nothing inside them")
	flags.IntVar(&s.rateLimit, "rate-limit", 1000, "requests a second for each token, with bursts of ten times that; 0 for no limit")
	flags.DurationVar(&s.clientTimeout, "client-timeout", 30*time.Second, "how long a client may take to send a request; for an archive, 20 times that")
	flags.DurationVar(&s.delivery.Timeout, "delivery-timeout", 20*time.Second, "the time limit for one try at a webhook or a ticket")
	flags.DurationVar(&s.delivery.Backoff, "delivery-backoff", 5*time.Second, "the wait after a first failed try; each later one is three times the last, up to an hour")
	secretFlag(flags, &s.smtpURL, "smtp-url", "the server for notices by mail, as smtp://USER:PASSWORD@HOST:PORT or smtps://…")
	flags.StringVar(&s.mailFrom, "mail-from", "", "the sender of email notifications, such as \"Stackyard <stackyard@example.com>\"")
	flags.Var((*ranges)(&s.proxies), "trusted-proxies", "the ranges of the proxies in front of this server, whose X-Forwarded-For is believed")
	const quarter = 90 * 24 * time.Hour
	periodFlag(flags, &s.keep.Logs, "keep-logs", quarter, "how long runs' logs are kept")
	periodFlag(flags, &s.keep.Plans, "keep-plans", quarter, "how long runs' plans are kept")
	periodFlag(flags, &s.keep.Runs, "keep-runs", quarter, "how long to keep drift checks, previews and other runs that applied nothing")
	periodFlag(flags, &s.keep.Events, "keep-events", quarter, "how long events and their deliveries are kept")
	periodFlag(flags, &s.keep.States, "keep-states", 0, "how long a state is kept after another has taken its place")
}

func (s *settings) observerFlags(flags *pflag.FlagSet, level slog.Level) {
	flags.StringVar(&s.metricsListen, "metrics-listen", "", "an address for /metrics, /healthz and /readyz, which need no token")
	flags.StringVar(&s.logFormat, "log-format", "text", "text or json")
	flags.TextVar(&s.logLevel, "log-level", level, "debug, info, warn or error")
}

func (s *settings) tlsFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.tlsCert, "tls-cert", "", "a PEM file with the certificate chain, to serve HTTPS")
	flags.StringVar(&s.tlsKey, "tls-key", "", "a PEM file with its private key")
}

func (s *settings) workerFlags(flags *pflag.FlagSet, dataDir string, drain time.Duration) {
	w, e := &s.worker, &s.worker.Engine
	home, _ := os.UserHomeDir() // without one, the default lies in the working folder
	flags.StringVar(&e.DataDir, "data-dir", filepath.Join(home, ".local", "state", dataDir), "the folder for providers, runs and unsaved state")
	flags.Int32Var(&w.Slots, "workers", defaultWorkers(), "runs at once in this process; 0 for none")
	flags.StringVar(&w.Pool, "pool", store.DefaultPool, "the pool whose runs this process does")
	flags.StringSliceVar(&s.terraform, "terraform", nil, "Terraform's binary, or several versions' (default: found on PATH)")
	flags.StringSliceVar(&s.tofu, "tofu", nil, "OpenTofu's binary, or several versions' (default: found on PATH)")
	flags.StringVar(&e.Mirror, "provider-mirror", "", "a filesystem mirror; when set, providers come from nowhere else")
	flags.StringVar(&s.providerCache, "provider-cache", "on", "on or off; when on, providers' schemas come from a cache, and providers start only when needed")
	megabytesFlag(flags, &e.ProviderStoreSize, "provider-store-size", 10240, "the providers in the data folder, past which those used longest ago go; 0 for no limit")
	s.sandboxFlags(flags)
	s.egressFlags(flags)
	flags.DurationVar((*time.Duration)(&w.Lease), "lease", 40*time.Second, "how long a silent worker keeps a run")
	flags.DurationVar(&w.PlanTimeout, "plan-timeout", 30*time.Minute, "the time limit for a plan, and for preparing a version")
	flags.DurationVar(&w.ApplyTimeout, "apply-timeout", 6*time.Hour, "the time limit for an apply")
	flags.DurationVar(&w.PolicyTimeout, "policy-timeout", 30*time.Second, "the time limit for one policy to judge a plan")
	flags.DurationVar(&e.StopGrace, "stop-grace", min(drain, 5*time.Minute), "how long an interrupted engine has before it is killed")
	flags.DurationVar(&s.drainTimeout, "drain-timeout", drain, "how long runs may go on after SIGTERM, before they are interrupted")
	megabytesFlag(flags, &e.Limits.MinFreeDisk, "min-free-disk", 256, "what must be free in the data folder for a run to start or apply")
}

func (s *settings) sandboxFlags(flags *pflag.FlagSet) {
	e := &s.worker.Engine
	flags.StringVar(&s.sandbox, "sandbox", "on", "on or off; when off, a module's code can read all that this process can")
	flags.StringSliceVar(&e.Writable, "sandbox-writable", nil, "extra folders that runs may read and write")
	flags.StringSliceVar(&e.Readable, "sandbox-readable", nil, "extra files and folders that runs may read and execute")
	flags.StringSliceVar(&e.PassEnv, "sandbox-env", nil, "names of this process's environment variables that runs get too")
	flags.StringSliceVar(&s.sandboxAllow, "sandbox-allow", nil, "blocked addresses that runs may reach: metadata, a cloud's service with this machine's identity; database, Stackyard's own server")
	flags.Var((*ranges)(&s.worker.Reach.MetadataAddresses), "metadata-addresses", "the ranges of metadata services (default: those of the common clouds)")
	flags.Uint64Var(&e.Limits.Processes, "sandbox-max-processes", 16384, "the processes and threads of a run; 0 for no limit")
	megabytesFlag(flags, &e.Limits.FileSize, "sandbox-max-file", 4096, "any one file that a run writes; 0 for no limit")
	megabytesFlag(flags, &e.Limits.Disk, "sandbox-max-disk", 10240, "all that a run has on disk; 0 for no limit")
	megabytesFlag(flags, &e.Limits.Memory, "sandbox-max-memory", 8192, "the memory of all of a run's processes; 0 for no limit")
	megabytesFlag(flags, &e.Limits.TotalMemory, "sandbox-total-memory", machineMemory()>>20*4/5,
		"the memory of this process and all its runs, past which the largest is stopped; 0 for no limit")
}

// parentFlag is for the commands that a container or systemd starts.
func (s *settings) parentFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&s.asParent, "init", isMainProcess(),
		"work in a child process, and after a crash wait for its engines; on by itself as a container's first process, or systemd's main one")
}

// serverCommand returns a command that reads its settings before it runs.
func (s *settings) serverCommand(use, short string, run func() error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		Long: short + ".\n\nEach flag is also an environment variable: --data-dir is STACKYARD_DATA_DIR.",
		RunE: func(command *cobra.Command, _ []string) error {
			if err := readEnvironment(command.Flags()); err != nil {
				return err
			}
			if err := s.settle(); err != nil {
				return err
			}
			if s.asParent && s.worker.Slots > 0 && os.Getenv(childVar) == "" {
				return actAsParent()
			}
			return run()
		},
	}
}

// settle checks the settings, and derives the worker's from them.
func (s *settings) settle() error {
	w, e := &s.worker, &s.worker.Engine
	switch public, err := url.Parse(s.publicURL); {
	case s.publicURL != "" && (err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https"):
		return errors.New("--public-url must be a URL such as https://stackyard.example.com")
	case s.operatorToken != "" && len(s.operatorToken) < 16:
		return errors.New("--operator-token must have at least 16 characters: make one with `openssl rand -hex 32`")
	case s.sandbox != "on" && s.sandbox != "off":
		return fmt.Errorf("--sandbox is %q, and must be on or off", s.sandbox)
	case s.providerCache != "on" && s.providerCache != "off":
		return fmt.Errorf("--provider-cache is %q, and must be on or off", s.providerCache)
	case s.logFormat != "text" && s.logFormat != "json":
		return fmt.Errorf("--log-format is %q, and must be text or json", s.logFormat)
	case w.Slots < 0 || w.Slots > 1000:
		return errors.New("--workers must be from 0 to 1000")
	case time.Duration(w.Lease) < time.Second:
		return errors.New("--lease must be at least 1s")
	case w.PlanTimeout <= 0 || w.ApplyTimeout <= 0 || w.PolicyTimeout <= 0:
		return errors.New("--plan-timeout, --apply-timeout and --policy-timeout must be more than 0")
	case s.rateLimit < 0 || s.listen != "" && s.clientTimeout <= 0:
		return errors.New("--rate-limit must not be negative, and --client-timeout must be more than 0")
	case s.listen != "" && (s.delivery.Timeout <= 0 || s.delivery.Timeout > 2*time.Minute || s.delivery.Backoff <= 0):
		return errors.New("--delivery-timeout must be more than 0 and at most 2m, and --delivery-backoff more than 0")
	case (s.tlsCert == "") != (s.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	}
	if err := s.settleReach(); err != nil {
		return err
	}
	if err := s.settleEgress(); err != nil {
		return err
	}
	if err := s.settleMail(); err != nil {
		return err
	}
	w.Guard = s.guard
	e.Sandbox = s.sandbox == "on"
	e.ProviderCache = s.providerCache == "on"
	e.Binaries = map[engine.Name][]string{engine.Terraform: s.terraform, engine.Tofu: s.tofu}

	// Engines start in other folders, so every path is made absolute.
	paths := []*string{&e.DataDir, &e.Mirror}
	for _, list := range [][]string{e.Readable, e.Writable} {
		for i := range list {
			paths = append(paths, &list[i])
		}
	}
	for _, path := range paths {
		if *path = strings.TrimSpace(*path); *path != "" {
			var err error
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
	}
	return store.CheckPool(w.Pool)
}

func (s *settings) settleReach() error {
	reach := &s.worker.Reach
	if reach.MetadataAddresses == nil {
		reach.MetadataAddresses = egress.Metadata
	}
	for _, what := range s.sandboxAllow {
		switch strings.TrimSpace(what) {
		case "metadata":
			reach.Metadata = true
		case "database":
			reach.Database = true
		default:
			return fmt.Errorf("--sandbox-allow takes metadata and database, and not %q", what)
		}
	}
	return nil
}
