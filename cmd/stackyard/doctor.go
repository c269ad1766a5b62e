package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/launch"
	"github.com/stackyard/stackyard/internal/rekey"
	"github.com/stackyard/stackyard/internal/restore"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/worker"
)

func doctorCommand() *cobra.Command {
	var d doctor
	command := d.serverCommand("doctor", "Check that a server with these settings would work, and say what to do if not", func() error {
		ctx := context.Background()
		d.checkDatabase(ctx)
		d.checkListener()
		if d.worker.Slots > 0 {
			d.checkMachine(ctx)
		}
		if d.failed {
			return cli.Exit(cli.ExitFailed)
		}
		return nil
	})
	d.serveFlags(command.Flags())
	return command
}

// A doctor prints what it finds, and changes nothing in the database.
type doctor struct {
	settings

	failed bool
}

func (*doctor) pass(what, found string) { fmt.Printf("ok    %-9s %s\n", what, found) }

func (*doctor) warn(what, found, remedy string) {
	fmt.Printf("warn  %-9s %s\n%16s%s\n", what, found, "", remedy)
}

func (d *doctor) fail(what, found, remedy string) {
	d.failed = true
	fmt.Printf("FAIL  %-9s %s\n%16s%s\n", what, found, "", remedy)
}

func (d *doctor) checkDatabase(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	var h store.Health
	db, err := d.openDatabase(ctx, "stackyard doctor", slog.Default())
	if err == nil {
		defer db.Close()
		h, err = db.Health(ctx)
	}
	switch {
	case err != nil:
		d.fail("database", err.Error(), "Set STACKYARD_DATABASE_URL to postgres://user:password@host/database, and check that Postgres is up and lets this machine in.")
	case h.Postgres < 15 || h.Encoding != "UTF8":
		d.fail("database", fmt.Sprintf("Postgres %d, in %s", h.Postgres, h.Encoding), "Use Postgres 15 or later, and a database in UTF8.")
	case !h.Writable:
		d.fail("database", "it is read-only", "Point STACKYARD_DATABASE_URL at the primary.")
	case !h.Durable:
		d.warn("database", "a crash can lose commits, and with them states", "Turn fsync and synchronous_commit on.")
	default:
		d.pass("database", fmt.Sprint("Postgres ", h.Postgres))
	}
	if err == nil {
		d.checkSchema(h)
	}
	if err == nil && h.Schema == store.SchemaVersion() {
		if paused, _ := db.IsPaused(ctx); paused { // a database that cannot answer has failed above
			d.warn("restore", restore.Notice, restore.Remedy)
		}
	}

	keys, err := d.openKeys(ctx)
	if err == nil && h.Schema > 0 {
		err = rekey.Check(ctx, db.Queries, keys)
	}
	if err != nil {
		d.fail("keys", err.Error(), "Set STACKYARD_KEYS to the keys that this database has been used with. Only a new database takes a new key.")
	} else {
		d.pass("keys", "encrypting with "+keys.IDs()[0])
	}
}

func (d *doctor) checkSchema(h store.Health) {
	switch found := fmt.Sprintf("version %d, and this release has %d", h.Schema, store.SchemaVersion()); {
	case h.Dirty:
		d.fail("schema", fmt.Sprintf("migration %d is under way, or has failed", h.Schema), "If it has failed, see Upgrading in docs/guides/backup-and-upgrade.md.")
	case h.Schema > store.SchemaVersion():
		d.fail("schema", found, "Run the newer release, or restore a backup from before it.")
	case h.Schema < store.SchemaVersion() && !h.MayCreate:
		d.fail("schema", "this role may not create tables", "Make it the owner of the database.")
	case h.Schema < store.SchemaVersion():
		d.warn("schema", found, "Run `stackyard migrate`, or just start the server.")
	default:
		d.pass("schema", fmt.Sprint("version ", h.Schema))
	}
}

// checkListener opens no port, which a running server may have.
func (d *doctor) checkListener() {
	_, err := net.ResolveTCPAddr("tcp", d.listen)
	if err == nil && d.tlsCert != "" {
		_, err = tls.LoadX509KeyPair(d.tlsCert, d.tlsKey)
	}
	if err != nil {
		d.fail("listener", err.Error(), "Set STACKYARD_LISTEN to HOST:PORT, and for HTTPS give PEM files that this user can read.")
	} else {
		d.pass("listener", d.listen)
	}
}

func (d *doctor) checkMachine(ctx context.Context) {
	config := d.worker.Engine
	config.Mirror, config.Sandbox = "", config.Sandbox && launch.CanConfine() // each has its own check
	if err := os.MkdirAll(config.DataDir, 0o700); err != nil {
		d.fail("disk", err.Error(), "Set STACKYARD_DATA_DIR to a folder that this user can write.")
		return
	}
	host, err := engine.NewHost(ctx, config)
	if err != nil {
		d.fail("engines", err.Error(), "Install OpenTofu or Terraform, and check that the data folder is this user's.")
		d.checkMirror(nil)
		d.checkSandbox(nil)
		return
	}
	for _, b := range host.Installed() {
		if err := host.Try(ctx, b); err != nil {
			d.fail("engines", fmt.Sprintf("%s %s: %v", b.Name, b.Version, err), "If it is a wrapper or has libraries of its own, list their folder in STACKYARD_SANDBOX_READABLE.")
		} else {
			d.pass("engines", fmt.Sprintf("%s %s runs", b.Name, b.Version))
		}
	}
	if _, err := exec.LookPath("git"); err != nil {
		d.warn("engines", "git is not on PATH", "Install it, if modules have children in git.")
	}
	d.checkMirror(host.Installed())
	_, gaps := host.Guards()
	d.checkSandbox(gaps)
	d.checkDisk(host)
}

func (d *doctor) checkMirror(engines []engine.Binary) {
	mirror := d.worker.Engine.Mirror
	if mirror == "" {
		d.pass("mirror", "none, so providers come from their registries")
		return
	}
	if _, err := os.ReadDir(mirror); err != nil {
		d.fail("mirror", err.Error(), "Make it with `tofu providers mirror FOLDER`, or unset STACKYARD_PROVIDER_MIRROR.")
		return
	}
	for _, b := range engines {
		registry := map[engine.Name]string{engine.Terraform: "registry.terraform.io", engine.Tofu: "registry.opentofu.org"}[b.Name]
		providers, _ := filepath.Glob(filepath.Join(mirror, registry, "*", "*")) // a name that is no pattern matches nothing
		if info, err := os.Lstat(filepath.Join(mirror, registry)); err != nil || !info.IsDir() || providers == nil {
			d.warn("mirror", fmt.Sprintf("it has no providers for %s", b.Name), fmt.Sprintf("Run `%s providers mirror %s` in a module. A link in place of a host's folder is not followed.", b.Name, mirror))
		} else {
			d.pass("mirror", fmt.Sprintf("%d providers for %s", len(providers), b.Name))
		}
	}
}

func (d *doctor) checkSandbox(gaps []engine.Gap) {
	for _, path := range slices.Concat(d.worker.Engine.Readable, d.worker.Engine.Writable) {
		if _, err := os.Stat(path); err != nil {
			d.warn("sandbox", err.Error(), "Make it, or take it off the sandbox's list.")
		}
	}
	switch exposure := d.exposure(); {
	case d.worker.Engine.Sandbox && !launch.CanConfine():
		d.fail("sandbox", "this system has no Landlock", "Use Linux 5.13 or later with Landlock on, and in a container allow its system calls. Or accept the risk with STACKYARD_SANDBOX=off.")
	case exposure != "":
		d.warn("sandbox", exposure, "Turn the sandbox on, and keep the data folder out of the folders that it includes.")
	case len(gaps) == 0:
		d.pass("sandbox", "it has all its guards")
	default:
		for _, gap := range gaps {
			d.warn("sandbox", "a run can "+gap.Risk, gap.Remedy)
		}
	}
}

func (d *doctor) checkDisk(host *engine.Host) {
	unsaved := worker.UnsavedStates(d.worker.Engine.DataDir)
	switch free, err := host.FreeDisk(); {
	case err != nil:
		d.fail("disk", err.Error(), "Check the data folder's file system.")
	case free < d.worker.Engine.Limits.MinFreeDisk:
		d.fail("disk", fmt.Sprintf("%d MB are free, and runs need %d", free>>20, d.worker.Engine.Limits.MinFreeDisk>>20), "Make room in "+d.worker.Engine.DataDir+".")
	case len(os.TempDir()) > 60:
		d.fail("disk", "TMPDIR is too long for providers' sockets", "Set it to a path of at most 60 characters.")
	case unsaved > 0:
		d.warn("disk", fmt.Sprintf("%d states are not in Postgres yet", unsaved), "Keep the data folder, and start a worker on it.")
	default:
		d.pass("disk", fmt.Sprintf("%d MB are free", free>>20))
	}
}
