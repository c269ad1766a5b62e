package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
)

// A Trust is what one system must be told to trust a workspace's runs.
type Trust struct {
	Name       string
	Credential credential.Credential
	Terraform  string
}

// Trusts returns one for each dynamic credential that the workspace's runs get, by name.
func (w *Workspace) Trusts(issuerURL string) ([]Trust, error) {
	credentials := w.Reveal().Credentials
	trustee := credential.Trustee{Issuer: issuerURL, Workspace: w.Name, WorkspaceID: w.ID}
	var trusts []Trust
	for _, name := range credentials.Names() {
		code, err := credentials[name].Trust(name, trustee)
		if err != nil {
			return nil, err
		}
		trusts = append(trusts, Trust{Name: name, Credential: credentials[name], Terraform: code})
	}
	return trusts, nil
}

// Warnings says what an admin should know about the identity of the workspace's runs.
func (w *Workspace) Warnings() (warnings []string) {
	if len(w.FormerIDs) > 0 {
		warnings = append(warnings, fmt.Sprintf("A deleted workspace (%s) had this name and dynamic credentials. "+
			"Whatever still trusts the subjects workspace:%s:phase:… also trusts this workspace's runs. Remove that trust, or use another name.",
			strings.Join(w.FormerIDs, ", "), w.Name))
	}
	if all := w.Reveal(); all.readsVault() && !all.Credentials.Has(credential.Vault) {
		warnings = append(warnings, "Values come from Vault, and runs cannot read them until the workspace has a dynamic credential of the kind vault.")
	}
	return warnings
}

// TrustWarnings adds to Warnings what stands in the way of trusting the issuer.
func (w *Workspace) TrustWarnings(issuerURL string) []string {
	warnings := w.Warnings()
	credentials := w.Reveal().Credentials
	needsHTTPS := slices.ContainsFunc([]credential.Kind{credential.AWS, credential.Azure, credential.Google, credential.Kubernetes}, credentials.Has)
	if needsHTTPS && !strings.HasPrefix(issuerURL, "https://") {
		warnings = append(warnings, "Clouds and Kubernetes trust only an https issuer. The operator must start the server with an https --public-url.")
	}
	return warnings
}

func (s Settings) readsVault() bool {
	for _, values := range []seal.Values{s.Variables, s.Env} {
		for _, value := range values {
			if value.Vault != "" {
				return true
			}
		}
	}
	return false
}

// checkInheritedTrust keeps a workspace's own admins from using the trust that a deleted one of its name may have left.
func (w *Workspace) checkInheritedTrust(actor access.Actor, e Edit) error {
	if len(w.FormerIDs) == 0 || len(e.Set.Credentials) == 0 || actor.May(access.Administer) == nil {
		return nil
	}
	return fault.New(fault.Forbidden, "A deleted workspace had the name %q, and a cloud may still trust that. "+
		"So only an admin of the whole tenant may set this workspace's dynamic credentials.", w.Name)
}

func (w *Workspace) noteIfTrusted(ctx context.Context, tx *store.Tx, tenantID string) error {
	if len(w.Reveal().Credentials) == 0 {
		return nil
	}
	if err := tx.MarkTrusted(ctx, tenantID, w.ID); err != nil {
		return fmt.Errorf("note that the workspace has an identity: %w", err)
	}
	return nil
}
