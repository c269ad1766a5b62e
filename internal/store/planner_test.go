package store

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEachQueryWithAnOptionalFilterIsPlannedAfresh(t *testing.T) {
	optional := regexp.MustCompile(`(@\w+|sqlc\.n?arg\(\w+\))::\S+( = ''| = 0| IS NULL)? OR `)
	unknown := maps.Clone(plannedAfresh)
	files, _ := filepath.Glob("queries/*.sql")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, query := range strings.Split(string(text), "-- name: ")[1:] {
			name, _, _ := strings.Cut(query, " ")
			delete(unknown, name)
			if optional.MatchString(query) && len(withMode("-- name: "+query, nil)) == 0 {
				t.Errorf("%s has an optional filter, and is missing from plannedAfresh", name)
			}
		}
	}
	if len(unknown) > 0 {
		t.Errorf("these are no queries: %v", unknown)
	}
}
