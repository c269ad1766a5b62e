package claim

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"
)

// A Stake is what a plan does to the object of one resource, or what it leaves as it is.
type Stake struct {
	Address  string `json:"address"`
	Type     string `json:"type"`
	Provider Place  `json:"provider,omitempty"`

	Drops   *Object `json:"drops,omitempty"`   // is deleted, replaced or renamed
	Holds   *Object `json:"holds,omitempty"`   // is the stack's after the apply
	Touches bool    `json:"touches,omitempty"` // that one is created, imported or changed
	Later   bool    `json:"later,omitempty"`   // only the apply will tell which that is

	// ImportID is set if the object is known by nothing else.
	ImportID string `json:"import_id,omitempty"`
}

// Idle returns the stake of a plan that leaves the resource as it is.
func (s Stake) Idle() Stake { return Stake{Address: s.Address, Type: s.Type, Provider: s.Provider} }

// Settings are what a run's providers are given.
type Settings struct {
	Arguments map[string]map[string]string // of the root module's provider blocks, as module.Root.ProviderSettings returns them
	Env       map[string]string
}

// Stakes returns those of the plan's resources whose objects can be told apart.
func (ids Identities) Stakes(p *tfjson.Plan, settings func() Settings) (stakes []Stake) {
	providers := sync.OnceValue(func() map[string]Place { return providersOf(p.Config, settings()) })
	for _, r := range p.ResourceChanges {
		c := r.Change
		if r.Mode != tfjson.ManagedResourceMode || c == nil || c.Actions.Forget() || !ids.Knows(r.Type) && c.Importing == nil {
			continue
		}
		s := Stake{Address: r.Address, Type: r.Type, Touches: !c.Actions.NoOp() || c.Importing != nil}
		s.Provider = providers()[withoutKeys.ReplaceAllString(r.Address, "")]
		if s.Provider == nil { // it is no longer in the configuration
			s.Provider = providers()[r.ProviderName]
		}

		if s.Later = ids.isUnknown(r.Type, c.AfterUnknown); !s.Later {
			s.Holds = ids.Identify(r.Type, c.After, s.Provider)
		}
		if before := ids.Identify(r.Type, c.Before, s.Provider); before != nil && (slices.Contains(c.Actions, tfjson.ActionDelete) || s.Holds == nil || !before.MayBe(*s.Holds)) {
			s.Drops = before
		}
		if s.Holds == nil && c.Importing != nil && c.Importing.ID != "" {
			name := r.Type + " with the id " + strconv.Quote(c.Importing.ID)
			s.ImportID, s.Holds = c.Importing.ID, &Object{Key: digest(name), Name: name, Where: s.Provider}
		}
		stakes = append(stakes, s)
	}
	return stakes
}

var withoutKeys = regexp.MustCompile(`\[(\d+|"([^"\\]|\\.)*")\]`)

func (ids Identities) isUnknown(resourceType string, marks any) bool {
	r, _ := ids.rule(resourceType)
	return slices.ContainsFunc(r.attributes, func(attribute string) bool {
		path, _, _ := strings.Cut(attribute, "=")
		return strings.Contains(text(lookUp(marks, path)), "true")
	})
}

// providersOf returns the place of each resource's provider, by address; and of each provider that has one configuration only, by its full name.
func providersOf(config *tfjson.Config, settings Settings) map[string]Place {
	found := map[string]Place{}
	if config == nil || config.RootModule == nil {
		return found
	}
	byKey := map[string]Place{}
	for key, provider := range config.ProviderConfigs {
		arguments := settings.Arguments[key]
		if provider.ModuleAddress != "" {
			arguments = constants(provider.Expressions)
		}
		byKey[key] = placeOf(path.Base(provider.FullName), arguments, settings.Env)
		if _, another := found[provider.FullName]; another {
			found[provider.FullName] = Place{}
		} else {
			found[provider.FullName] = byKey[key]
		}
	}
	var walk func(prefix string, module *tfjson.ConfigModule)
	walk = func(prefix string, module *tfjson.ConfigModule) {
		for _, r := range module.Resources {
			found[prefix+r.Address] = byKey[r.ProviderConfigKey]
		}
		for name, call := range module.ModuleCalls {
			if call.Module != nil {
				walk(prefix+"module."+name+".", call.Module)
			}
		}
	}
	walk("", config.RootModule)
	return found
}

// constants reads a child module's own provider block, of which the plan shows no more.
func constants(expressions map[string]*tfjson.Expression) map[string]string {
	arguments := map[string]string{}
	for name, e := range expressions {
		if arguments[name] = ""; e != nil && e.ExpressionData != nil && e.ConstantValue != tfjson.UnknownConstantValue {
			arguments[name] = text(e.ConstantValue)
		}
	}
	return arguments
}
