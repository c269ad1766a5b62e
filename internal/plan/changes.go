package plan

import (
	"fmt"
	"strings"
)

// Changes counts a plan's resources by action. A replacement counts under Replace alone.
type Changes struct {
	Add     int `json:"add"`
	Change  int `json:"change"`
	Destroy int `json:"destroy"`
	Forget  int `json:"forget"`
	Import  int `json:"import"`
	Replace int `json:"replace"`
}

func (c *Changes) count(action Action, imported bool) {
	if imported {
		c.Import++
	}
	switch action {
	case Create:
		c.Add++
	case Update:
		c.Change++
	case Replace:
		c.Replace++
	case Delete:
		c.Destroy++
	case Forget:
		c.Forget++
	case Import, Move:
	}
}

// Destructive reports whether anything is deleted, replaced or forgotten.
func (c Changes) Destructive() bool { return c.Replace+c.Destroy+c.Forget > 0 }

// String reads as "2 added, 1 replaced".
func (c Changes) String() string {
	var parts []string
	add := func(n int, verb string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, verb))
		}
	}
	add(c.Import, "imported")
	add(c.Add, "added")
	add(c.Change, "changed")
	add(c.Replace, "replaced")
	add(c.Destroy, "destroyed")
	add(c.Forget, "forgotten")
	if len(parts) == 0 {
		return "no resource changed"
	}
	return strings.Join(parts, ", ")
}
