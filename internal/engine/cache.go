package engine

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/launch"
	"github.com/stackyard/stackyard/internal/providerproxy"
	"github.com/stackyard/stackyard/internal/tree"
)

// A CacheEvent is something that has happened at the provider cache.
type CacheEvent string

// A schema is in the cache, or is read into it.
const (
	CacheHit  CacheEvent = "hit"
	CacheMiss CacheEvent = "miss"
)

// The reasons for which the engine starts providers by itself.
const (
	FallbackDamaged     CacheEvent = "damaged"      // the entry
	FallbackUnreadable  CacheEvent = "unreadable"   // the provider's schema, as with an unknown protocol
	FallbackTrimmedType CacheEvent = "trimmed_type" // the plan needs a type that was left out
	FallbackProvisioner CacheEvent = "provisioner"  // an engine that it starts would find the proxy in its environment
	FallbackNoProxy     CacheEvent = "no_proxy"     // it did not come up
)

const (
	proxyFile    = "proxy"                         // beside the work folder, where a run may read it but not write
	uncachedFile = ".terraform/stackyard.uncached" // in the root module, so that it goes with a parked plan
	maxSchema    = 128 << 20
)

// A cacheUse is one run's use of the provider cache.
type cacheUse struct {
	tenant string
	names  map[string]bool // all that may be a type's

	// What the proxy's file was last written for.
	env        map[string]string
	hasFile    bool
	standsIn   bool            // for any provider
	trimmedOff map[string]bool // the names of types
}

// UseProviderCache has the loaded module's plans and applies go through the provider cache, if that is on.
// Names must include each type that the module or the state uses.
func (f *Folder) UseProviderCache(tenant string, names map[string]bool) {
	_, err := f.work.Lstat(f.rootPath(uncachedFile))
	if f.host.config.ProviderCache && errors.Is(err, fs.ErrNotExist) {
		f.cache = &cacheUse{tenant: tenant, names: names}
	}
}

// runCached runs a command beside the proxy. In any doubt, it runs it the ordinary way.
func (f *Folder) runCached(ctx context.Context, c command) error {
	if f.cache == nil {
		return f.run(ctx, c)
	}
	if err := f.prepareProxy(ctx, c.env); err != nil {
		return err
	}
	c.hasProxy = f.cache.standsIn
	err := f.run(ctx, c)
	if !errors.Is(err, errNoProxy) {
		return err
	}
	f.giveUpCache(FallbackNoProxy)
	c.hasProxy = false
	return f.run(ctx, c)
}

func (f *Folder) giveUpCache(reason CacheEvent) {
	f.cache = nil
	f.host.note(reason)
}

func (h *Host) note(event CacheEvent) {
	if h.config.OnCacheEvent != nil {
		h.config.OnCacheEvent(event)
	}
}

var (
	typeName = regexp.MustCompile(`[\w-]+`)

	// unknownType has the engines' words for a type that a provider's schema lacks.
	unknownType = regexp.MustCompile(`(?i)not support|unsupported|schema|invalid (resource|data|ephemeral|action|list)`)
)

// lacksType reports whether a command has failed over a type that the proxy was not given.
func (f *Folder) lacksType(err error) bool {
	failure, isFromEngine := errors.AsType[*Error](err)
	if f.cache == nil || !isFromEngine || failure.Interrupted {
		return false
	}
	aboutTypes := slices.DeleteFunc(slices.Clone(failure.Problems), func(problem string) bool { return !unknownType.MatchString(problem) })
	named := typeName.FindAllString(strings.Join(aboutTypes, " "), -1)
	return slices.ContainsFunc(named, func(name string) bool { return f.cache.trimmedOff[name] })
}

// giveUpCacheForGood holds for this plan's apply too, whichever worker does that.
func (f *Folder) giveUpCacheForGood(reason CacheEvent) error {
	f.giveUpCache(reason)
	return tree.Tree{f.rootPath(uncachedFile): {Mode: tree.Regular}}.WriteTo(f.work)
}

// prepareProxy writes the proxy's file. A provider without a schema is left out, and so to the engine.
func (f *Folder) prepareProxy(ctx context.Context, env map[string]string) error {
	use := f.cache
	if use.hasFile && maps.Equal(env, use.env) {
		return nil
	}
	use.trimmedOff = map[string]bool{}
	var proxied []providerproxy.Provider
	for _, p := range f.providers {
		standIn, err := f.standInFor(ctx, p, env)
		failure, isFromEngine := errors.AsType[*Error](err)
		switch {
		case err == nil:
			proxied = append(proxied, standIn)
		case isFromEngine && failure.Interrupted:
			return &Error{Interrupted: true, Exceeded: failure.Exceeded} // and not Killed, since no engine has run
		case errors.Is(err, providerproxy.ErrDamaged):
			f.host.note(FallbackDamaged)
		default:
			f.host.note(FallbackUnreadable)
		}
	}
	listed, err := json.Marshal(proxied)
	if err != nil {
		return err
	}
	use.env = env
	use.hasFile = true
	use.standsIn = len(proxied) > 0
	return f.root.WriteFile(proxyFile, listed, 0o600)
}

func (f *Folder) standInFor(ctx context.Context, p provider, env map[string]string) (standIn providerproxy.Provider, err error) {
	standIn.Address = p.Address
	standIn.Executable, err = f.host.executable(p)
	if err != nil {
		return standIn, err
	}
	key := providerproxy.Key{Tenant: f.cache.tenant, Package: p.key(), Env: f.host.environment(env)}
	whole, err := f.wholeSchema(ctx, key, standIn.Executable, env)
	if err != nil {
		return standIn, err
	}
	trimmed, omitted, err := whole.Trim(func(name string) bool { return f.cache.names[name] })
	for _, name := range omitted {
		f.cache.trimmedOff[name] = true
	}
	standIn.Schema = trimmed
	return standIn, err
}

func (f *Folder) wholeSchema(ctx context.Context, key providerproxy.Key, executable string, env map[string]string) (providerproxy.Schema, error) {
	schema, err := f.host.schemas.Get(key)
	if err == nil {
		f.host.note(CacheHit)
		return schema, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return schema, err
	}
	f.host.note(CacheMiss)
	schema, err = f.readSchema(ctx, executable, env)
	if err != nil {
		return schema, err
	}
	_ = f.host.schemas.Put(key, schema) // this run has it all the same, and the next tries again
	return schema, nil
}

// readSchema asks a provider for its schema. That runs in a sandbox with an empty folder, so no module has a say in what is cached.
func (f *Folder) readSchema(ctx context.Context, executable string, env map[string]string) (schema providerproxy.Schema, err error) {
	output, err := f.newOutputFile()
	if err != nil {
		return schema, err
	}
	defer output.Close()
	empty, err := os.MkdirTemp(f.label.Temp, "")
	if err != nil {
		return schema, err
	}
	defer removeFolder(empty) //nolint:errcheck // it goes with the run's folder
	spec := launch.Spec{Engine: f.host.launcher, Dir: empty, Sandbox: f.host.sandbox(empty)}
	if spec.Sandbox != nil {
		spec.Sandbox.Readable = append(spec.Sandbox.Readable, filepath.Dir(executable))
	}
	variables := append(f.host.environment(env), "HOME="+empty, "TMPDIR="+empty, providerproxy.ReadEnv(executable))
	if err := f.launch(ctx, spec, variables, f.intoFile(output), nil); err != nil {
		return schema, err
	}
	err = json.NewDecoder(io.NewSectionReader(output, 0, maxSchema)).Decode(&schema)
	return schema, err
}

// executable finds a provider's program in its package, by the engines' rule.
func (h *Host) executable(p provider) (string, error) {
	entries, err := os.ReadDir(h.stored(p))
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		rest, hasName := strings.CutPrefix(entry.Name(), "terraform-provider-"+filepath.Base(p.Address))
		if hasName && !entry.IsDir() && (rest == "" || rest[0] == '_' || rest[0] == '.') {
			return filepath.Join(h.stored(p), entry.Name()), nil
		}
	}
	return "", errors.New("the package has no program")
}
