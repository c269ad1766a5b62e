package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

// A login is the options of the command.
type login struct {
	name                string
	browser, deviceCode bool
}

func (s *session) loginCommand() *cobra.Command {
	var l login
	command := s.localCommand("login URL", "Sign in to a server, remember that as a context, and use it", 1, func(ctx context.Context, args []string) error {
		return s.login(ctx, args[0], l)
	})
	command.Flags().StringVar(&l.name, "name", "", "the context's name (default: the server's host)")
	command.Flags().BoolVar(&l.browser, "browser", false, "sign in with this machine's browser, and ask for no token")
	command.Flags().BoolVar(&l.deviceCode, "device-code", false, "print a code to confirm on any device, and ask for no token")
	command.MarkFlagsMutuallyExclusive("browser", "device-code")
	return command
}

func (s *session) login(ctx context.Context, serverURL string, l login) error {
	address, err := url.Parse(serverURL)
	if err != nil || address.Host == "" {
		return fmt.Errorf("%q is no server's address, such as https://stackyard.example.com", serverURL)
	}
	server := Context{URL: strings.TrimRight(serverURL, "/"), Token: s.token, Tenant: cmp.Or(s.tenant, os.Getenv("STACKYARD_TENANT"))}
	if server.Token == "" && !l.browser && !l.deviceCode {
		if s.terminal() != nil {
			s.say(faint, "Paste a token, or just press Enter to sign in with your browser.")
		}
		server.Token, err = s.ask("Token", true)
		if err != nil {
			return fmt.Errorf("%w: give a token on standard input, or use --browser or --device-code", err)
		}
	}
	server.Token = strings.TrimSpace(server.Token)
	if server.Token == "" {
		server.Token, err = s.startLogin(ctx, server, !l.deviceCode)
		if err != nil {
			return err
		}
	}
	if err := s.awaitAccess(ctx, server); err != nil {
		return err
	}
	name := cmp.Or(l.name, s.context, address.Host)
	err = editConfig(func(c *config) error {
		c.Contexts[name] = server
		c.Current = name
		return nil
	})
	if err != nil {
		return err
	}
	s.say(good, "Signed in to %s, as the context %s.", server.URL, name)
	return nil
}

// startLogin returns a token that works once the person has confirmed its code.
func (s *session) startLogin(ctx context.Context, server Context, opensBrowser bool) (string, error) {
	if err := s.connectTo(server); err != nil {
		return "", err
	}
	started, err := s.StartLoginWithResponse(ctx)
	if err != nil {
		return "", err
	}
	login := started.JSON201
	s.say(unstyled, "Open %s and confirm the code %s. Waiting for that…", login.URL, login.Code)
	// Only a web page is opened, whatever the server has answered.
	if opensBrowser && (strings.HasPrefix(login.URL, "https://") || strings.HasPrefix(login.URL, "http://")) {
		browser.Stdout = io.Discard
		browser.Stderr = io.Discard
		go browser.OpenURL(login.URL + "?code=" + url.QueryEscape(login.Code)) //nolint:errcheck // without a browser, the printed address does
	}
	return login.Token, nil
}

// awaitAccess returns once the server takes the token, or refuses it for good.
func (s *session) awaitAccess(ctx context.Context, server Context) error {
	if err := s.connectTo(server); err != nil {
		return err
	}
	for {
		_, err := s.ListWorkspacesWithResponse(ctx, nil)
		if hasStatus(err, http.StatusForbidden) { // as the operator is
			return nil
		}
		if problem, isProblem := errors.AsType[*api.Problem](err); !isProblem || problem.Code != "login_pending" {
			return err
		}
		time.Sleep(time.Second)
	}
}

func (s *session) contextCommand() *cobra.Command {
	type listed struct {
		Name    string `json:"name"`
		URL     string `json:"url"`
		Current bool   `json:"current"`
	}
	contexts := s.localCommand("list", "List the contexts", 0, func(context.Context, []string) error {
		return list(s, "No contexts. Make one with `stackyard login URL`.", "NAME URL CURRENT", func(*string) (all []listed, _ string, _ error) {
			c, _, err := loadConfig()
			for _, name := range slices.Sorted(maps.Keys(c.Contexts)) {
				all = append(all, listed{name, c.Contexts[name].URL, name == c.Current})
			}
			return all, "", err
		}, func(c listed) []string { return []string{c.Name, c.URL, yesOrNo(c.Current)} })
	})
	change := func(use, short string, edit func(c *config, name string)) *cobra.Command {
		return s.localCommand(use, short, 1, func(_ context.Context, args []string) error {
			return editConfig(func(c *config) error {
				_, err := c.named(args[0])
				edit(c, args[0])
				return err
			})
		})
	}
	return Group("context", "Choose among the servers that you have signed in to", contexts,
		change("use NAME", "Use a context from now on", func(c *config, name string) { c.Current = name }),
		change("delete NAME", "Forget a context; its token is not revoked", func(c *config, name string) {
			if delete(c.Contexts, name); c.Current == name {
				c.Current = ""
			}
		}))
}

func (s *session) portalCommand() *cobra.Command {
	return s.command("portal", "Print a link that signs you in to the portal, once", 0, func(ctx context.Context, _ []string) error {
		link, err := s.CreateSignInLinkWithResponse(ctx)
		if err != nil {
			return err
		}
		return s.result(link.JSON201, func() { s.say(unstyled, "%s", link.JSON201.URL) })
	})
}
