package claim

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"iter"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A rule says what names the objects of a resource type.
type rule struct {
	kind       string
	attributes []attribute
	within     []string // nil for wherever its provider's settings say
	useAliases bool
}

// An attribute is written in the tables as PATH|ALIAS:SPELLING=FALLBACK, of which all but the path may be left out.
type attribute struct {
	path, alias string
	spelling    string
	fallback    string
	optional    bool
}

func parseAttributes(column string) (attributes []attribute) {
	for text := range strings.SplitSeq(column, ",") {
		var a attribute
		text, a.fallback, a.optional = strings.Cut(text, "=")
		text, a.spelling, _ = strings.Cut(text, ":")
		a.path, a.alias, _ = strings.Cut(text, "|")
		attributes = append(attributes, a)
	}
	return attributes
}

// rowsOf yields the columns of each line of a table.
func rowsOf(table string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for line := range strings.Lines(table) {
			columns := strings.Fields(line)
			if len(columns) > 0 && !strings.HasPrefix(line, "#") && !yield(columns) {
				return
			}
		}
	}
}

//go:embed types.txt
var types string

var builtIn = sync.OnceValue(func() map[string]rule {
	rules := map[string]rule{}
	for columns := range rowsOf(types) {
		names := strings.Split(columns[0], ",")
		for _, name := range names {
			rules[name] = rule{kind: names[0], attributes: parseAttributes(columns[1]), within: strings.Split(columns[2], ",")}
		}
	}
	return rules
})

// spellings turn all the ways to write one name into the same text.
var spellings = map[string]func(string) string{
	"":      func(name string) string { return name },
	"lower": strings.ToLower,
	"upper": strings.ToUpper,
	"path":  func(name string) string { return strings.Trim(path.Clean("/"+name), "/") },
	"last":  func(name string) string { return name[strings.LastIndex(name, "/")+1:] },
	"dns": func(name string) string {
		return strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(name), "."), `\052`, "*")
	},
	"sql": func(name string) string { return strings.ToValidUTF8(name[:min(len(name), maxSQLName)], "") },
	"file": func(name string) string {
		if !path.IsAbs(name) {
			return "" // it lies in the run's own folder
		}
		return path.Clean(name)
	},
}

// maxSQLName is the number of bytes at which PostgreSQL cuts a name.
const maxSQLName = 63

// values returns nil if an attribute that the name needs is not set.
func (r rule) values(attributes any) []string {
	var values []string
	for _, a := range r.attributes {
		value := text(lookUp(attributes, a.path))
		if r.useAliases && a.alias != "" {
			value = text(lookUp(attributes, a.alias))
		}
		value = spellings[a.spelling](cmp.Or(value, a.fallback))
		if value == "" && !a.optional {
			return nil
		}
		values = append(values, value)
	}
	return values
}

// object returns nil for a resource that lacks a part of its name. Keys are stored, so their making must not change.
func (r rule) object(resource Resource) *Object {
	values := r.values(resource.Attributes)
	if values == nil {
		return nil
	}
	var parts []string
	for i, value := range values {
		parts = append(parts, r.attributes[i].path+"="+strconv.Quote(value))
	}
	slices.Sort(parts)
	return &Object{Key: r.key(parts), Name: r.name(values), Where: r.place(resource)}
}

func (r rule) key(parts []string) string {
	key := r.kind + " " + strings.Join(parts, " ")
	if strings.Contains(r.kind, "azurerm_") { // Azure's names do not differ by case
		key = strings.ToLower(key)
	}
	return digest(key)
}

func (r rule) name(values []string) string {
	name := r.kind
	for _, value := range values {
		name += " " + strconv.Quote(value)
	}
	return name
}

// isUnknown reports whether a plan's marks leave a part of the name to the apply.
func (r rule) isUnknown(marks any) bool {
	return slices.ContainsFunc(r.attributes, func(a attribute) bool { return strings.Contains(text(lookUp(marks, a.path)), "true") })
}

// needs reports whether this thing about a place, such as its host, tells the rule's objects apart.
func (r rule) needs(what string) bool { return r.within == nil || slices.Contains(r.within, what) }

// place believes the resource itself before its provider's settings.
func (r rule) place(resource Resource) Place {
	if r.within == nil {
		return resource.Provider
	}
	where := Place{}
	for _, what := range r.within {
		own := cmp.Or(text(lookUp(resource.Attributes, what)), resource.reported(what))
		if own != "" {
			where[what] = placeDigest(own)
		} else if resource.Provider[what] != "" {
			where[what] = resource.Provider[what]
		}
	}
	return where
}

var (
	arnParts     = regexp.MustCompile(`^arn:[^:]*:[^:]*:(?P<region>[^:]*):(?P<account>\d*):`)
	azureIDParts = regexp.MustCompile(`^(?i)/subscriptions/(?P<subscription>[^/]+)/`)
)

// reported returns what the provider has said of where an object is, once that object exists.
func (r Resource) reported(what string) string {
	return cmp.Or(
		text(lookUp(r.Identity, what)),
		text(lookUp(r.Identity, what+"_id")),
		submatch(arnParts, what, text(lookUp(r.Attributes, "arn"))),
		submatch(azureIDParts, what, text(lookUp(r.Attributes, "id"))))
}

func submatch(pattern *regexp.Regexp, name, text string) string {
	match, index := pattern.FindStringSubmatch(text), pattern.SubexpIndex(name)
	if match == nil || index < 0 {
		return ""
	}
	return match[index]
}

// lookUp follows a path such as metadata.0.name. In a tree of marks, it stops at a true.
func lookUp(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		switch v := value.(type) {
		case map[string]any:
			value = v[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(v) {
				return nil
			}
			value = v[i]
		case bool:
			return v
		default:
			return nil
		}
	}
	return value
}

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	}
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return string(encoded)
}
