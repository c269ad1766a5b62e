package claim

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// Providers says where a plan's providers point, and which resource uses which.
type Providers struct {
	Targets Targets

	configured map[string]string // a provider's address, by that of a resource in the configuration
	stored     map[string]string // the same, by that of an instance in the state
	redirected map[string]Target // the former target, by the address of an instance whose provider points elsewhere
}

// ReadProviders takes, for each instance in the state, the address of its provider. It calls settings only if a provider has a place.
func ReadProviders(p *tfjson.Plan, stored map[string]string, settings func() Settings) *Providers {
	ps := &Providers{Targets: Targets{}, configured: map[string]string{}, stored: stored, redirected: map[string]Target{}}
	byKey := map[string]string{}
	if p.Config != nil {
		for key, config := range p.Config.ProviderConfigs {
			byKey[key] = ps.addConfigured(key, config, settings)
		}
		ps.addResources("", p.Config.RootModule, byKey)
	}
	for _, address := range stored {
		if _, known := ps.Targets[address]; !known && hasPlace(providerType(address)) {
			ps.Targets[address] = newTarget(providerType(address), "", settings())
		}
	}
	return ps
}

func hasPlace(provider string) bool { return !slices.Contains(placeless, provider) }

// providerType returns "aws" for provider["host/hashicorp/aws"].east.
func providerType(address string) string {
	_, rest, _ := strings.Cut(address, `provider["`)
	source, _, _ := strings.Cut(rest, `"`)
	return strings.TrimSuffix(path.Base(source), "-beta")
}

// addConfigured returns the provider's address.
func (ps *Providers) addConfigured(key string, config *tfjson.ProviderConfig, settings func() Settings) string {
	address := strings.TrimSuffix(fmt.Sprintf("provider[%q].%s", config.FullName, config.Alias), ".")
	provider := providerType(address)
	if !hasPlace(provider) {
		return address
	}
	target := newTarget(provider, key, settings())
	if _, hasBlock := settings().Arguments[key]; hasBlock && config.ModuleAddress != "" {
		address = config.ModuleAddress + "." + address
	}
	// A child module that has no block of its own is listed too, and uses the root module's.
	if _, known := ps.Targets[address]; !known || target.Block != "" {
		ps.Targets[address] = target
	}
	return address
}

func (ps *Providers) addResources(prefix string, module *tfjson.ConfigModule, byKey map[string]string) {
	if module == nil {
		return
	}
	for _, r := range module.Resources {
		ps.configured[prefix+r.Address] = byKey[r.ProviderConfigKey]
	}
	for name, call := range module.ModuleCalls {
		ps.addResources(prefix+"module."+name+".", call.Module, byKey)
	}
}

var instanceKeys = regexp.MustCompile(`\[(\d+|"([^"\\]|\\.)*")\]`)

// targetOf returns the target of the provider that the plan uses for an instance, and whether the configuration still has its resource.
func (ps *Providers) targetOf(address, storedAs string) (target Target, isConfigured bool) {
	provider, isConfigured := ps.configured[instanceKeys.ReplaceAllString(address, "")]
	if !isConfigured {
		provider = ps.stored[storedAs]
	}
	return ps.Targets[provider], isConfigured
}

// A Redirect is a provider that points elsewhere than at the last apply, while it has objects there.
type Redirect struct {
	Message string

	// Strands is the address of a resource that would leave the state while its object lives on, or "".
	// The version has dropped it together with the provider block that leads to it.
	Strands string
}

// FindRedirects holds each instance in the state against where its provider pointed at the last apply.
// Stakes then counts each redirected instance as touched.
func (ps *Providers) FindRedirects(p *tfjson.Plan, last Targets) []Redirect {
	renamed := map[string]string{}
	for _, change := range slices.Concat(p.ResourceChanges, p.ResourceDrift) {
		renamed[change.PreviousAddress] = change.Address
	}
	vanished := ps.vanished(p)
	found := map[string]Redirect{}
	for _, storedAs := range slices.Sorted(maps.Keys(ps.stored)) {
		was, remembered := last[ps.stored[storedAs]]
		if !remembered {
			continue
		}
		address := storedAs
		if renamed[storedAs] != "" {
			address = renamed[storedAs]
		}
		now, isConfigured := ps.targetOf(address, storedAs)
		message := redirectMessage(was, now, vanished[ps.stored[storedAs]])
		if message == "" {
			continue
		}
		ps.redirected[address] = was
		if found[message].Strands == "" {
			found[message] = Redirect{Message: message}
		}
		if !isConfigured && now.Block == "" {
			found[message] = Redirect{Message: message, Strands: address}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Redirect) int { return strings.Compare(a.Message, b.Message) })
}

func redirectMessage(was, now Target, findsNothing bool) string {
	if changes := now.changesSince(was); len(changes) > 0 {
		return fmt.Sprintf("the provider %s points elsewhere than at the last apply: %s", was.Provider, strings.Join(changes, "; "))
	}
	if findsNothing && was.Credentials != now.Credentials {
		return fmt.Sprintf("the provider %s may point elsewhere than at the last apply: it has other credentials, and finds none of the stack's objects", was.Provider)
	}
	return ""
}

// vanished returns the providers, by address, that have found none of their objects.
func (ps *Providers) vanished(p *tfjson.Plan) map[string]bool {
	missing := maps.Clone(ps.stored)
	for _, change := range p.ResourceChanges {
		// A destroy leaves out what its refresh did not find, and any other plan has it with nothing before.
		if change.Change != nil && change.Change.Before != nil {
			delete(missing, change.Address)
			delete(missing, change.PreviousAddress)
		}
	}
	vanished := map[string]bool{}
	for _, provider := range missing {
		vanished[provider] = true
	}
	for address, provider := range ps.stored {
		if _, isMissing := missing[address]; !isMissing {
			delete(vanished, provider)
		}
	}
	return vanished
}

// Recall returns the targets of an apply that recorded claims and no targets. The receiver is the best guess at them,
// and the claims correct it: they have a digest of each place that a resource's provider had.
func (ps *Providers) Recall(claims []Planned) Targets {
	for _, claim := range claims {
		target, known := ps.Targets[ps.stored[claim.Address]]
		if !known {
			continue
		}
		for what, digest := range claim.Provider {
			if target.Settings[what].Digest != digest {
				target.Settings[what] = Setting{Digest: digest}
			}
		}
	}
	return ps.Targets
}
