package broker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/workspace"
)

// maxSchema is what the specification allows.
const maxSchema = 64_000

type service struct {
	ID                   string          `json:"id"`
	Name                 string          `json:"name"`
	Description          string          `json:"description"`
	Bindable             bool            `json:"bindable"`
	InstancesRetrievable bool            `json:"instances_retrievable"`
	BindingsRetrievable  bool            `json:"bindings_retrievable"`
	Metadata             serviceMetadata `json:"metadata"`
	Plans                []plan          `json:"plans"`
}

type serviceMetadata struct {
	DisplayName      string `json:"displayName"`
	DocumentationURL string `json:"documentationUrl"`
}

type plan struct {
	ID          string  `json:"id"`
	Name        string  `json:"name"`
	Description string  `json:"description"`
	Schemas     schemas `json:"schemas,omitzero"`
}

type schemas struct {
	Instance struct {
		Create parameters `json:"create"`
		Update parameters `json:"update"`
	} `json:"service_instance"`
}

type parameters struct {
	Schema struct {
		module.JSONSchema

		Draft string `json:"$schema"`
	} `json:"parameters"`
}

// A place is what a plan's id names. It has the tenant, since a platform's ids are unique across all its brokers.
type place struct{ tenantID, item, workspace string }

func (p place) serviceID() string { return p.tenantID + "~" + p.item }

func (p place) planID() string { return p.serviceID() + "~" + p.workspace }

func placeOf(actor access.Actor, serviceID, planID string) (place, error) {
	p := place{tenantID: actor.TenantID}
	p.item, p.workspace, _ = strings.Cut(strings.TrimPrefix(planID, p.tenantID+"~"), "~")
	if p.serviceID() != serviceID || p.planID() != planID {
		return p, fault.New(fault.Invalid, "service_id and plan_id must be those of one plan in the catalog.")
	}
	return p, nil
}

func (s *Server) listServices(c call) (answer, error) {
	items, itemsErr := store.All(func(page store.Page) (store.List[catalog.Item], error) {
		return s.Catalog.List(c.Context(), c.actor, "", "", page)
	})
	workspaces, err := store.All(func(page store.Page) (store.List[*workspace.Workspace], error) {
		return s.Workspaces.List(c.Context(), c.actor, page)
	})
	if err := cmp.Or(itemsErr, err); err != nil {
		return answer{}, err
	}
	services := []service{}
	for _, item := range items {
		plans, err := s.plansOf(c, item.Name, workspaces)
		if err != nil {
			return answer{}, err
		}
		if plans == nil {
			continue
		}
		title := cmp.Or(item.Title, item.Name)
		services = append(services, service{
			ID:                   place{tenantID: c.actor.TenantID, item: item.Name}.serviceID(),
			Name:                 item.Name,
			Description:          title + ", provisioned by Stackyard.",
			Bindable:             true,
			InstancesRetrievable: true,
			BindingsRetrievable:  true,
			Metadata:             serviceMetadata{title, s.PublicURL + "/catalog/" + item.Name},
			Plans:                plans,
		})
	}
	return answer{http.StatusOK, map[string][]service{"services": services}}, nil
}

// plansOf has one for each workspace where the platform may order the item. It leaves out what needs a choice that a platform cannot send.
func (s *Server) plansOf(c call, item string, workspaces []*workspace.Workspace) (plans []plan, err error) {
	for _, w := range workspaces {
		if c.actor.MayIn(access.Order, w.ID) != nil || len(w.Labels.Missing(nil)) > 0 {
			continue
		}
		version, err := s.Catalog.Orderable(c.Context(), c.actor, w.ID, item, w.ItemVersions[item])
		if _, isNotOffered := errors.AsType[*fault.Error](err); isNotOffered {
			continue
		}
		if err != nil {
			return nil, err
		}
		if len(version.Schema.Dependencies) > 0 {
			continue
		}
		plans = append(plans, plan{
			ID:          place{c.actor.TenantID, item, w.Name}.planID(),
			Name:        w.Name,
			Description: fmt.Sprintf("Version %s, in the workspace %s.", version.Name, w.Name),
			Schemas:     schemasOf(version.Schema.FormSchema(slices.Collect(maps.Keys(w.Reveal().Variables)))),
		})
	}
	return plans, nil
}

func schemasOf(inputs module.JSONSchema) (all schemas) {
	create := &all.Instance.Create
	create.Schema.JSONSchema = inputs
	create.Schema.Draft = "http://json-schema.org/draft-04/schema#"
	all.Instance.Update = *create
	all.Instance.Update.Schema.Required = nil
	if encoded, _ := json.Marshal(create); len(encoded) > maxSchema { // it has been stored as JSON
		return schemas{}
	}
	return all
}
