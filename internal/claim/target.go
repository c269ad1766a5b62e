package claim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An Argument is what is known of one argument of a provider block. It has the fields of module.ProviderArgument.
type Argument struct {
	Text        string
	Fingerprint string // if its value cannot be had
	Pending     bool   // only the apply will tell its value
	Computed    bool   // it reads a resource or a data source
}

// Settings are what a run's providers are given.
type Settings struct {
	Arguments map[string]map[string]Argument // by provider block, keyed as in a plan's provider_config
	Env       map[string]string
}

// A Target is where one configuration of a provider points.
type Target struct {
	Provider string             `json:"provider"`        // its type, such as aws
	Block    string             `json:"block,omitempty"` // its key in Settings.Arguments; empty if the module has no block for it
	Settings map[string]Setting `json:"settings,omitempty"`

	// Credentials is a digest of its other settings. A key can stand for another account, and nothing in it shows that.
	Credentials string `json:"credentials,omitempty"`
}

// A Setting is one thing that says where a provider points, such as its host.
type Setting struct {
	Digest  string `json:"digest"`
	Text    string `json:"text,omitempty"`    // if people may see it, once it is masked
	Opaque  bool   `json:"opaque,omitempty"`  // the digest is of what the value is computed from
	Pending bool   `json:"pending,omitempty"` // only the apply will tell the value
}

func settingOf(a Argument) Setting {
	if a.Fingerprint != "" {
		return Setting{Digest: a.Fingerprint, Opaque: true, Pending: a.Pending}
	}
	if a.Text == "" {
		return Setting{}
	}
	setting := Setting{Digest: placeDigest(placeText(a.Text))}
	if !a.Computed { // what a data source returns may be a secret that no mask knows
		setting.Text = placeText(a.Text)
	}
	return setting
}

func (s Setting) String() string {
	switch {
	case s.Digest == "":
		return "not set"
	case s.Pending:
		return "known only after the apply"
	case s.Text == "":
		return "another value"
	default:
		return fmt.Sprintf("%.200q", s.Text)
	}
}

func newTarget(provider, block string, settings Settings) Target {
	t := Target{Provider: provider, Settings: map[string]Setting{}}
	arguments := maps.Clone(settings.Arguments[block])
	if len(arguments) > 0 {
		t.Block = block
	}
	env := envOf(provider, settings.Env)
	for what, source := range sourcesOf(provider) {
		t.set(what, source.read(arguments, settings.Env))
		for _, name := range source.arguments {
			delete(arguments, name)
		}
		for _, name := range source.env {
			delete(env, name)
		}
	}
	others := map[string]string{}
	for name, argument := range arguments {
		if locates(name) {
			t.set(name, argument)
		} else if !argument.Computed && !labelWords.MatchString(name) {
			others[name] = argument.Text + argument.Fingerprint
		}
	}
	for name, value := range env {
		if locates(strings.TrimPrefix(name, envPrefix(provider))) {
			t.set(name, Argument{Text: value})
		} else {
			others[name] = value
		}
	}
	if !slices.Contains(addressed, provider) {
		t.Credentials = digest(fmt.Sprint(others))
	}
	return t
}

func envOf(provider string, env map[string]string) map[string]string {
	own := map[string]string{}
	for name, value := range env {
		if strings.HasPrefix(name, envPrefix(provider)) {
			own[name] = value
		}
	}
	return own
}

func (t Target) set(what string, a Argument) {
	if setting := settingOf(a); setting.Digest != "" {
		t.Settings[what] = setting
	}
}

func (s source) read(arguments map[string]Argument, env map[string]string) Argument {
	for _, name := range s.arguments {
		if argument, isSet := arguments[name]; isSet {
			return argument
		}
	}
	for _, name := range s.env {
		if env[name] != "" {
			return Argument{Text: env[name]}
		}
	}
	return Argument{Text: s.fallback}
}

// Place returns what is known of where the target's objects are.
func (t Target) Place() Place {
	where := Place{}
	for what := range sourcesOf(t.Provider) {
		if setting, isSet := t.Settings[what]; isSet && !setting.Opaque {
			where[what] = setting.Digest
		}
	}
	return where
}

// isPending reports whether a setting that passes the test is left to the apply.
func (t Target) isPending(matters func(what string) bool) bool {
	for what, setting := range t.Settings {
		if setting.Pending && matters(what) {
			return true
		}
	}
	return false
}

// changesSince words each setting that differs from an earlier target's. One that was never learned cannot differ.
func (t Target) changesSince(earlier Target) (changes []string) {
	all := maps.Clone(t.Settings)
	if all == nil {
		all = map[string]Setting{}
	}
	maps.Copy(all, earlier.Settings)
	for _, what := range slices.Sorted(maps.Keys(all)) {
		was, now := earlier.Settings[what], t.Settings[what]
		if !was.Pending && (now.Pending || was.Digest != now.Digest) {
			changes = append(changes, fmt.Sprintf("its %s was %s, and is now %s", what, was, now))
		}
	}
	return changes
}

// Targets are keyed by the address that a state gives a provider's configuration, as in module.a.provider["host/namespace/type"].alias.
type Targets map[string]Target

// Completed returns the targets with what was pending, and with the credentials, as the settings after the apply have them.
func (ts Targets) Completed(settings Settings) Targets {
	completed := Targets{}
	for address, planned := range ts {
		t := newTarget(planned.Provider, planned.Block, settings)
		for what, setting := range planned.Settings {
			if !setting.Pending {
				t.Settings[what] = setting
			}
		}
		completed[address] = t
	}
	return completed
}

// WithoutText returns the targets with only the digest of each setting whose text is secret.
func (ts Targets) WithoutText(isSecret func(text string) bool) Targets {
	without := Targets{}
	for address, t := range ts {
		t.Settings = maps.Clone(t.Settings)
		for what, setting := range t.Settings {
			if setting.Text != "" && isSecret(setting.Text) {
				setting.Text = ""
				t.Settings[what] = setting
			}
		}
		without[address] = t
	}
	return without
}

// IsPending reports whether only the apply will tell where one of the providers points.
func (ts Targets) IsPending() bool {
	for _, t := range ts {
		if t.isPending(func(string) bool { return true }) {
			return true
		}
	}
	return false
}

// MovedBy reports whether a change of the environment may make one of the providers point elsewhere.
func (ts Targets) MovedBy(before, after map[string]string) bool {
	for _, t := range ts {
		was, now := newTarget(t.Provider, "", Settings{Env: before}), newTarget(t.Provider, "", Settings{Env: after})
		if len(now.changesSince(was)) > 0 {
			return true
		}
	}
	return false
}
