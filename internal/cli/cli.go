// Package cli is the command line for people who use a Stackyard server. It knows the server through package api alone.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

// The exit codes, beside 0.
const (
	ExitFailed           = 1 // the request was refused, the run did not succeed, or a previewed one would not
	ExitAwaitingApproval = 3
	ExitDrifted          = 4
)

// An Exit ends the program with a code, when all has been said.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// A session is one command's connection and output.
type session struct {
	*api.ClientWithResponses

	inspect Inspector

	context, url, token, tenant, onBehalfOf string
	csv                                     bool
	hasResult                               bool // JSON has been printed
	json, yes                               bool
	in                                      io.Reader
	lines                                   *bufio.Reader // of in
	out                                     io.Writer     // the result
	notes                                   io.Writer     // progress and advice; apart from the result when that is JSON
	aside                                   io.Writer     // never with the result
}

// An Inspector returns the JSON Schema of a module's inputs as a server would, or its faults as an *api.Problem.
type Inspector func(Publication) (schema json.RawMessage, warnings []string, err error)

// Commands returns the commands for the users of a server.
func Commands(inspect Inspector) []*cobra.Command {
	s := &session{inspect: inspect}
	commands := []*cobra.Command{
		s.loginCommand(), s.contextCommand(), s.portalCommand(), s.orderCommand(), s.bulkCommand(), s.stackCommand(), s.runCommand(), s.claimCommand(), s.rolloutCommand(),
		s.catalogCommand(), s.sourceCommand(), s.workspaceCommand(), s.variableSetCommand(), s.policyCommand(), s.resourcesCommand(),
		s.whoamiCommand(), s.contactCommand(), s.tokenCommand(), s.grantCommand(), s.oidcCommand(), s.issuerCommand(), s.auditCommand(), s.eventsCommand(),
		s.webhookCommand(), s.deliveryCommand(), s.serviceNowCommand(), s.workersCommand(), s.tenantCommand(), s.poolCommand(),
	}
	for _, command := range commands {
		s.completeWorkspaces(command)
		command.SetFlagErrorFunc(s.refuseUsage)
		flags := command.PersistentFlags()
		flags.StringVar(&s.context, "context", "", "the server and token saved under this name (default: $STACKYARD_CONTEXT, or the current one)")
		flags.StringVar(&s.url, "url", "", "the server (default: $STACKYARD_URL, or the context's)")
		flags.StringVar(&s.token, "token", "", "the API token (default: $STACKYARD_TOKEN)")
		flags.StringVar(&s.tenant, "tenant", "", "with an OIDC token, the tenant (default: $STACKYARD_TENANT)")
		flags.StringVar(&s.onBehalfOf, "on-behalf-of", "", "the user to record this for, if the token may")
		flags.BoolVar(&s.csv, "csv", false, "print a list as CSV, with all its fields")
		flags.BoolVar(&s.json, "json", false, "print the result as JSON, and progress to standard error")
	}
	addExamples("", commands)
	return commands
}

// command returns a command that runs connected, and takes this many arguments. It gets a stack as its id.
func (s *session) command(use, short string, args int, run func(ctx context.Context, args []string) error) *cobra.Command {
	return s.localCommand(use, short, args, func(ctx context.Context, args []string) error {
		if err := s.connect(); err != nil {
			return err
		}
		for i := range args {
			if namesStack(placeholder(use, i)) {
				id, err := s.stackID(ctx, args[i])
				if args[i] = id; err != nil {
					return err
				}
			}
		}
		return run(ctx, args)
	})
}

func (s *session) localCommand(use, short string, args int, run func(ctx context.Context, args []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(command *cobra.Command, given []string) error {
			if len(given) != args {
				return s.refuseUsage(command, fmt.Errorf("usage: %s", command.UseLine()))
			}
			return nil
		},
		ValidArgsFunction: func(command *cobra.Command, given []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return s.complete(command.Context(), placeholder(use, len(given)))
		},
		RunE: func(command *cobra.Command, args []string) error {
			s.in, s.out, s.notes, s.aside = command.InOrStdin(), command.OutOrStdout(), command.OutOrStdout(), command.ErrOrStderr()
			if s.lines = bufio.NewReader(s.in); s.json || s.csv {
				s.notes = s.aside
			}
			return s.explain(run(command.Context(), args))
		},
		PreRunE: func(command *cobra.Command, _ []string) error {
			return s.refuseUsage(command, cmp.Or(command.ValidateRequiredFlags(), command.ValidateFlagGroups()))
		},
	}
}

// Group returns a command that only holds others.
func Group(use, short string, commands ...*cobra.Command) *cobra.Command {
	// With nothing to run, cobra would answer a misspelt subcommand with help and success.
	parent := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	parent.AddCommand(commands...)
	return parent
}

func (s *session) connect() error {
	server, err := findServer(s.context, Context{URL: s.url, Token: s.token, Tenant: s.tenant})
	if err != nil {
		return err
	}
	return s.connectTo(server)
}

func (s *session) connectTo(server Context) (err error) {
	s.url = server.URL
	s.ClientWithResponses, err = api.Connect(server.URL, server.Token, api.WithHeader("Stackyard-Tenant", server.Tenant), api.WithHeader("On-Behalf-Of", strings.TrimPrefix(s.onBehalfOf, "user:")))
	return err
}

// explain words an error for the terminal. With --json, a problem is the result.
func (s *session) explain(err error) error {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		if s.json {
			_ = s.printJSON(problem) // the error is reported either way
		}
		if len(problem.Errors) < 2 {
			return errors.New(plain(problem.Detail))
		}
		text := fmt.Sprintf("%d errors:", len(problem.Errors))
		for _, field := range problem.Errors {
			text += "\n  " + plain(field.Path+": "+field.Message)
		}
		return errors.New(text)
	}
	if unreachable, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("reach the server at %s: %w", s.url, unreachable.Err)
	}
	if _, isExit := errors.AsType[Exit](err); err != nil && !isExit && s.json && !s.hasResult {
		_ = s.printJSON(api.Problem{Title: "Command failed", Code: "cli", Detail: err.Error()}) // the error is reported either way
	}
	return err
}

// refuseUsage is explain for an error that comes before the command runs, and perhaps before --json has been read.
func (s *session) refuseUsage(command *cobra.Command, err error) error {
	s.out = command.OutOrStdout()
	s.json = s.json || slices.Contains(os.Args, "--json")
	return s.explain(err)
}

// result prints v as JSON if that was asked for, and otherwise calls show.
func (s *session) result(v any, show func()) error {
	if s.json {
		return s.printJSON(v)
	}
	show()
	return nil
}

// secretResult prints nothing but the secret to standard output, so that a file or a variable can take it.
func (s *session) secretResult(v any, what, secret string) error {
	return s.result(v, func() {
		fmt.Fprintf(s.aside, "%s is shown this once:\n", plain(what))
		fmt.Fprintln(s.out, plain(secret))
	})
}

func (s *session) printJSON(v any) error {
	s.hasResult = true
	encoder := json.NewEncoder(s.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// optional turns a flag that was not given into a parameter that is not sent.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

func optionalList(list []string) *[]string {
	if list == nil {
		return nil
	}
	return &list
}
