package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// referenceCommand prints docs/reference/commands.md. `make generate` runs it, and `make verify` compares.
func referenceCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{Use: "reference", Hidden: true, Args: cobra.NoArgs, Run: func(command *cobra.Command, _ []string) {
		out := command.OutOrStdout()
		fmt.Fprint(out, "# Commands\n\n`make generate` writes this page from the commands' own help. ")
		fmt.Fprint(out, "[Use the command line](../guides/command-line.md) explains connecting, inputs and exit codes. ")
		fmt.Fprint(out, "[Settings](settings.md) has the flags of `serve`, `worker` and `dev`.\n\n")
		shared := sharedFlags(root)
		fmt.Fprintf(out, "The commands that use a server take these flags:\n\n```\n%s```\n", shared.FlagUsages())
		describe(out, root, shared)
	}}
}

// sharedFlags returns those of a command that has none of its own.
func sharedFlags(root *cobra.Command) *pflag.FlagSet {
	plain, _, _ := root.Find([]string{"whoami"}) // it exists
	return plain.Flags()
}

func describe(out io.Writer, parent *cobra.Command, shared *pflag.FlagSet) {
	for _, command := range parent.Commands() {
		if command.Hidden || slices.Contains([]string{"help", "completion"}, command.Name()) {
			continue
		}
		if !parent.HasParent() {
			fmt.Fprintf(out, "\n## %s\n", command.Name())
		}
		if command.HasSubCommands() {
			describe(out, command, shared)
			continue
		}
		fmt.Fprintf(out, "\n`%s %s`: %s.\n", parent.CommandPath(), command.Use, command.Short)
		own := pflag.NewFlagSet("", pflag.ContinueOnError)
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if shared.Lookup(flag.Name) == nil && command.GroupID != serverGroup {
				own.AddFlag(flag)
			}
		})
		if own.HasAvailableFlags() {
			fmt.Fprintf(out, "\n```\n%s```\n", own.FlagUsages())
		}
	}
}
