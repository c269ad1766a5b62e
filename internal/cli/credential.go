package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func assignCredentials(credentials api.DynamicCredentials, assignments []string) error {
	for _, assignment := range assignments {
		name, text, _ := strings.Cut(assignment, "=")
		c, err := parseCredential(text)
		if err != nil {
			return fmt.Errorf("--credential %s: %w", name, err)
		}
		credentials[name] = c
	}
	return nil
}

// parseCredential reads KIND,FIELD=VALUE,… with the field names of the API.
func parseCredential(text string) (c api.DynamicCredential, err error) {
	parts := strings.Split(text, ",")
	if !api.CredentialKind(parts[0]).Valid() {
		return c, errors.New("write NAME=KIND,FIELD=VALUE,… where KIND is aws, azure, google, kubernetes, vault or generic")
	}
	fields := map[string]string{"kind": parts[0]}
	for _, part := range parts[1:] {
		field, value, hasValue := strings.Cut(strings.TrimSpace(part), "=")
		if !hasValue {
			return c, fmt.Errorf("%q has no value: write FIELD=VALUE", field)
		}
		if file, isFile := strings.CutPrefix(value, "@"); isFile {
			content, err := ReadText(file)
			if err != nil {
				return c, err
			}
			value = string(content)
		}
		fields[strings.ReplaceAll(field, "-", "_")] = value
	}
	encoded, _ := json.Marshal(fields) // strings always encode
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&c); err != nil {
		return c, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return c, nil
}

func (s *session) showCredentials(credentials api.DynamicCredentials) {
	if len(credentials) == 0 {
		return
	}
	fmt.Fprintln(s.out, "\nDynamic credentials:")
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(credentials)) {
		rows = append(rows, []string{"  " + name, string(credentials[name].Kind), describeCredential(credentials[name])})
	}
	s.table(rows...)
}

func describeCredential(c api.DynamicCredential) string {
	if c.CaCertificate != "" {
		c.CaCertificate = "(set)"
	}
	var fields map[string]string
	encoded, _ := json.Marshal(c) // strings always encode, and decode again
	_ = json.Unmarshal(encoded, &fields)
	delete(fields, "kind")
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parts = append(parts, name+"="+fields[name])
	}
	return strings.Join(parts, " ")
}

func (s *session) workspaceTrust() *cobra.Command {
	var only string
	command := s.command("trust NAME", "Print the Terraform code that makes other systems trust a workspace's runs", 1, func(ctx context.Context, args []string) error {
		found, err := s.GetWorkspaceTrustWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		trust := found.JSON200
		if only != "" {
			trust.Items = slices.DeleteFunc(trust.Items, func(t api.Trust) bool { return t.Name != only })
		}
		if len(trust.Items) == 0 && only != "" {
			return fmt.Errorf("the workspace %s has no dynamic credential named %s", args[0], only)
		}
		if len(trust.Items) == 0 {
			return fmt.Errorf("the workspace has no dynamic credential: add one with `stackyard workspace update %s --credential NAME=KIND,…`", args[0])
		}
		return s.result(trust, func() { s.showTrust(trust) })
	})
	command.Flags().StringVar(&only, "credential", "", "only for the dynamic credential of this `name`")
	return command
}

// showTrust prints nothing but code to standard output, so that a file can take it.
func (s *session) showTrust(trust *api.WorkspaceTrust) {
	for _, warning := range trust.Warnings {
		fmt.Fprintln(s.aside, "Warning:", plain(warning))
	}
	var parts []string
	for _, t := range trust.Items {
		parts = append(parts, fmt.Sprintf("# The dynamic credential %s (%s)\n\n%s", t.Name, t.Kind, t.Terraform))
	}
	fmt.Fprint(s.out, plain(strings.Join(parts, "\n")))
}

func (s *session) issuerCommand() *cobra.Command {
	show := s.command("show", "Show the issuer's URL and keys", 0, func(ctx context.Context, _ []string) error {
		found, err := s.GetIssuerWithResponse(ctx)
		if err != nil {
			return err
		}
		return s.showIssuer(found.JSON200)
	})
	var revoke bool
	rotate := s.command("rotate", "Have the next key sign from now on; runs that are under way go on", 0, func(ctx context.Context, _ []string) error {
		rotated, err := s.RotateIssuerKeyWithResponse(ctx, &api.RotateIssuerKeyParams{Revoke: optional(revoke)})
		if err != nil {
			return err
		}
		return s.showIssuer(rotated.JSON200)
	})
	rotate.Flags().BoolVar(&revoke, "revoke", false, "after a leak, replace every key at once; runs that are under way may fail")
	return Group("issuer", "Show the OIDC issuer of the tenant's runs, and rotate its keys", show, rotate)
}

func (s *session) showIssuer(issuer *api.Issuer) error {
	return s.result(issuer, func() {
		fmt.Fprintf(s.out, "Issuer: %s\n\n", plain(issuer.URL))
		rows := [][]string{{"KEY", "STAGE", "CREATED"}}
		for _, key := range issuer.Keys {
			rows = append(rows, []string{key.ID, key.Stage, when(key.CreatedAt)})
		}
		s.table(rows...)
	})
}
