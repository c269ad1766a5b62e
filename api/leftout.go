package api

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// IgnoreFile lists the files of its folder that are not to be published.
const IgnoreFile = ".terraformignore"

var (
	stateName  = regexp.MustCompile(`(?i)\.tfstate((\.\d+)?\.backup|\.lock\.info)?$|\.tfstate\.d/`)
	configName = regexp.MustCompile(`\.(tf|tofu|tfvars)(\.json)?$`)
	stateKeys  = regexp.MustCompile(`"(lineage|terraform_version)"\s*:`)
)

// IsStateFile reports whether a file is a state, which publishing leaves out: by a name that engines give states,
// or by its content if its name only resembles those. Content is called in that case alone.
func IsStateFile(name string, content func() []byte) bool {
	if stateName.MatchString(name) {
		return true
	}
	resembles := strings.Contains(strings.ToLower(path.Base(name)), "tfstate") && !configName.MatchString(name)
	if !resembles {
		return false
	}
	// Windows PowerShell saves a state as UTF-16.
	text := bytes.ReplaceAll(content(), []byte{0}, nil)
	return stateKeys.Match(text) && bytes.Contains(text, []byte(`"serial"`))
}

// IgnoreRules are the lines of an [IgnoreFile]. They mean what they do to HCP Terraform.
type IgnoreRules []ignoreRule

type ignoreRule struct {
	paths     *regexp.Regexp
	isNegated bool
}

// ParseIgnoreRules reads an [IgnoreFile].
func ParseIgnoreRules(file []byte) (IgnoreRules, error) {
	const maxRules = 1000
	var rules IgnoreRules
	for i, line := range strings.Split(strings.TrimPrefix(string(file), "\ufeff"), "\n") {
		pattern, isNegated := strings.CutPrefix(strings.TrimSpace(line), "!")
		if pattern == "" || pattern[0] == '#' && !isNegated {
			continue
		}
		if len(rules) == maxRules {
			return nil, fmt.Errorf("%s has more than %d patterns", IgnoreFile, maxRules)
		}
		paths, err := regexp.Compile(expressionOf(pattern))
		if err != nil || strings.ContainsRune(pattern, 0) {
			return nil, fmt.Errorf("line %d of %s is no pattern, or is not UTF-8", i+1, IgnoreFile)
		}
		rules = append(rules, ignoreRule{paths: paths, isNegated: isNegated})
	}
	return rules, nil
}

var patternPart = regexp.MustCompile(`\*\*/?|\[[^\]]+\]|\\.|.`)

// expressionOf lets a pattern match at any depth unless it begins with a slash, and all within a folder if it ends with one.
func expressionOf(pattern string) string {
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	pattern, isAnchored := strings.CutPrefix(pattern, "/")
	if !isAnchored {
		pattern = "**/" + pattern
	}
	parts := patternPart.FindAllString(pattern, -1)
	for i, part := range parts {
		switch {
		case strings.HasPrefix(part, "**") && i == len(parts)-1:
			parts[i] = ".*"
		case strings.HasPrefix(part, "**"):
			parts[i] = "(.*/)?"
		case part == "*":
			parts[i] = "[^/]*"
		case part == "?":
			parts[i] = "[^/]"
		case part[0] != '[' || len(part) == 1:
			parts[i] = regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
		}
	}
	return "^" + strings.Join(parts, "") + "$"
}

// Ignores reports whether the last rule that matches a file's path leaves it out.
// So does the last rule that matches one of its folders with a final slash, if no later rule takes anything back.
func (r IgnoreRules) Ignores(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		last := r.lastMatch(dir + "/")
		isFinal := last >= 0 && !slices.ContainsFunc(r[last:], func(rule ignoreRule) bool { return rule.isNegated })
		if isFinal && !r.excludes(dir) { // HCP Terraform walks into a folder whose bare name is excluded
			return true
		}
	}
	return r.excludes(name)
}

func (r IgnoreRules) excludes(name string) bool {
	last := r.lastMatch(name)
	return last >= 0 && !r[last].isNegated
}

// lastMatch returns -1 if no rule matches.
func (r IgnoreRules) lastMatch(name string) int {
	for i, rule := range slices.Backward(r) {
		if rule.paths.MatchString(name) {
			return i
		}
	}
	return -1
}

// describeLeftOut words a list of files that are not published, and why.
func describeLeftOut(why string, names []string) string {
	const maxNames = 20
	quoted := make([]string, min(len(names), maxNames))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%.200q", names[i])
	}
	text := "Left out " + why + ": " + strings.Join(quoted, ", ")
	if len(names) > maxNames {
		text += fmt.Sprintf(", and %d more", len(names)-maxNames)
	}
	return text + "."
}

// LeftOut are the files that publishing has passed over.
type LeftOut struct {
	States  []string
	Ignored []string
}

// Warnings words them.
func (l LeftOut) Warnings() (warnings []string) {
	if len(l.States) > 0 {
		warnings = append(warnings, describeLeftOut("as state files", l.States))
	}
	if len(l.Ignored) > 0 {
		warnings = append(warnings, describeLeftOut("by "+IgnoreFile, l.Ignored))
	}
	return warnings
}
