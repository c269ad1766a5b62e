package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// listFlag adds a flag for a whole list, which stays nil unless it is given.
func listFlag(command *cobra.Command, into **[]string, name, usage string) {
	command.Flags().Func(name, usage, func(list string) error {
		*into = new(append([]string{}, strings.FieldsFunc(list, func(r rune) bool { return r == ',' })...))
		return nil
	})
}

// switchFlag adds a boolean flag that stays nil unless it is given.
func switchFlag(command *cobra.Command, into **bool, name, usage string) {
	command.Flags().BoolFunc(name, usage+"; --"+name+"=false ends that", func(text string) error {
		on, err := strconv.ParseBool(text)
		*into = &on
		return err
	})
}

// fileFlag adds a flag that names a file, whose text it takes without the last line's end.
func fileFlag(command *cobra.Command, into *string, flag, usage string) {
	command.Flags().Func(flag, usage, func(name string) error {
		text, err := ReadText(name)
		*into = strings.TrimRight(string(text), "\r\n")
		return err
	})
}

// errNoWorkspace keeps an unset shell variable from standing for the whole tenant.
var errNoWorkspace = errors.New("the workspace's name is empty; for the whole tenant, leave it out")

// scopeFlag adds --workspace to a command that otherwise acts on the whole tenant.
func scopeFlag(flags *pflag.FlagSet, into *string) {
	flags.FuncP("workspace", "w", "only in the workspace of this `name` (default: in the whole tenant)", func(name string) error {
		if *into = name; name == "" {
			return errNoWorkspace
		}
		return nil
	})
}

// pairFlag adds a flag that is given once for each NAME=VALUE. A value may hold a comma.
func pairFlag(command *cobra.Command, into *map[string]string, flag, usage string) {
	command.Flags().Func(flag, usage, func(text string) error {
		name, value, isPair := strings.Cut(text, "=")
		if !isPair {
			return errors.New("write it as NAME=VALUE")
		}
		if *into == nil {
			*into = map[string]string{}
		}
		(*into)[name] = value
		return nil
	})
}

// timeFlag adds a flag for a date, in UTC, or an RFC 3339 time.
func timeFlag(command *cobra.Command, into *time.Time, name, usage string) {
	command.Flags().TimeVar(into, name, time.Time{}, []string{time.RFC3339, time.DateOnly}, usage+", as a date (in UTC) or an RFC 3339 time")
}
