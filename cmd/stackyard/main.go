// Stackyard orders Terraform modules from a catalog, each order as a stack with a state of its own.
// This one binary is the server, the worker, the launcher and the command line.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/internal/cli"
)

const serverGroup = "Run a server:"

func main() {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "stackyard",
		Short:         "Order Terraform modules from a catalog, each as a stack with a state of its own",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addGroup(root, "Use a server:", cli.Commands(inspect)...)
	addGroup(root, serverGroup, serveCommand(), workerCommand(), devCommand(), doctorCommand(), migrateCommand(), keysCommand(), recoverCommand(), restoreCommand(), versionCommand())

	root.AddCommand(referenceCommand(root))
	err := root.Execute()
	if code, ok := errors.AsType[cli.Exit](err); ok {
		os.Exit(int(code))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(cli.ExitFailed)
	}
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
