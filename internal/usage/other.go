//go:build !linux

package usage

import (
	"errors"
	"os"
)

// Demote does nothing on this system.
func (Tree) Demote() {}

// Allocate fails on this system.
func Allocate(*os.File, int64) error { return errors.ErrUnsupported }

// IsInMemory knows of no such folder on this system.
func IsInMemory(string) bool { return false }
