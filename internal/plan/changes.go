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
	Invoke  int `json:"invoke"` // Terraform actions
	Replace int `json:"replace"`
	Unknown int `json:"unknown,omitempty"` // resources with an action that is not known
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
	case ForgetAndCreate:
		c.Forget++
		c.Add++
	case Import, Move:
	default:
		c.Unknown++
	}
}

func (c *Changes) include(more Changes) {
	c.Add += more.Add
	c.Change += more.Change
	c.Destroy += more.Destroy
	c.Forget += more.Forget
	c.Import += more.Import
	c.Invoke += more.Invoke
	c.Replace += more.Replace
	c.Unknown += more.Unknown
}

// Loses reports whether a resource is deleted, replaced or forgotten, or has an action that is not known.
func (c Changes) Loses() bool { return c.Replace+c.Destroy+c.Forget+c.Unknown > 0 }

// Destructive reports whether the plan loses a resource, or invokes an action, which may do the same unseen.
func (c Changes) Destructive() bool { return c.Loses() || c.Invoke > 0 }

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
	add(c.Unknown, "with an unknown action")
	add(c.Invoke, "invoked")
	if len(parts) == 0 {
		return "no resource changed"
	}
	return strings.Join(parts, ", ")
}
