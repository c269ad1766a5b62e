package httpapi

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/git"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/tenant"
)

// ListItems implements GET /v1/catalog.
func (s *Server) ListItems(ctx context.Context, r api.ListItemsRequestObject) (api.ListItemsResponseObject, error) {
	list, err := s.Catalog.List(ctx, actorOf(ctx), orZero(r.Params.Search), orZero(r.Params.Category), pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListItems200JSONResponse{Items: each(list.Items, toItem), NextCursor: list.Next}, err
}

// GetItem implements GET /v1/catalog/{item}.
func (s *Server) GetItem(ctx context.Context, r api.GetItemRequestObject) (api.GetItemResponseObject, error) {
	item, err := s.Catalog.Item(ctx, actorOf(ctx), r.Item)
	return api.GetItem200JSONResponse(toItem(item)), err
}

// UpdateItem implements PATCH /v1/catalog/{item}.
func (s *Server) UpdateItem(ctx context.Context, r api.UpdateItemRequestObject) (api.UpdateItemResponseObject, error) {
	if r.Body.DiscoverInterval != "" {
		if err := s.Catalog.Schedule(ctx, actorOf(ctx), r.Item, r.Body.DiscoverInterval); err != nil {
			return nil, err
		}
	}
	change := catalog.ItemChange{Workspaces: r.Body.Workspaces, Lifetimes: tenant.LifetimeChange{Default: r.Body.DefaultLifetime, Max: r.Body.MaxLifetime}}
	if r.Body.DiscoverInterval == "" || change != (catalog.ItemChange{}) {
		if err := s.Catalog.Limit(ctx, actorOf(ctx), r.Item, change); err != nil {
			return nil, err
		}
	}
	item, err := s.Catalog.Item(ctx, actorOf(ctx), r.Item)
	return api.UpdateItem200JSONResponse(toItem(item)), err
}

// GetVersion implements GET /v1/catalog/{item}/versions/{version}.
func (s *Server) GetVersion(ctx context.Context, r api.GetVersionRequestObject) (api.GetVersionResponseObject, error) {
	answer, err := versionAnswer(s.Catalog.Version(ctx, actorOf(ctx), r.Item, r.Version))
	return api.GetVersion200JSONResponse{VersionAnswerJSONResponse: answer}, err
}

// PublishVersion implements PUT /v1/catalog/{item}/versions/{version}.
func (s *Server) PublishVersion(ctx context.Context, r api.PublishVersionRequestObject) (api.PublishVersionResponseObject, error) {
	p := catalog.Publication{
		Item: r.Item, Version: r.Version, Archive: r.Body, Manifest: orZero(r.Params.Manifest),
		Subdir: orZero(r.Params.Subdir), Engine: engine.Name(orZero(r.Params.Engine)),
	}
	if r.JSONBody != nil {
		addSource(&p, *r.JSONBody)
	}
	answer, err := versionAnswer(s.Catalog.Publish(ctx, actorOf(ctx), p))
	return api.PublishVersion202JSONResponse{VersionAnswerJSONResponse: answer}, err
}

func addSource(p *catalog.Publication, from api.GitPublication) {
	p.Archive = nil
	p.Registry = from.Registry.Address
	p.RegistryVersion = from.Registry.Version
	if from.Git.URL == "" {
		return
	}
	p.Git = &git.Remote{URL: from.Git.URL, Credentials: git.Credentials(from.Git.Credentials)}
	p.Ref = from.Git.Ref
	p.TagPrefix = from.Git.TagPrefix
	p.Subdir = cmp.Or(from.Git.Subdir, p.Subdir)
}

// DiscoverVersions implements POST /v1/catalog/{item}/discover.
func (s *Server) DiscoverVersions(ctx context.Context, r api.DiscoverVersionsRequestObject) (api.DiscoverVersionsResponseObject, error) {
	found, err := s.Catalog.Discover(ctx, actorOf(ctx), r.Item)
	return api.DiscoverVersions202JSONResponse{Items: each(found, func(d catalog.Discovery) api.Discovery {
		return api.Discovery{Tag: d.Tag, Version: cmp.Or(d.Version, &catalog.Version{}).Name, Error: d.Error}
	})}, err
}

// UpdateVersion implements PATCH /v1/catalog/{item}/versions/{version}.
func (s *Server) UpdateVersion(ctx context.Context, r api.UpdateVersionRequestObject) (api.UpdateVersionResponseObject, error) {
	answer, err := versionAnswer(s.Catalog.SetAvailability(ctx, actorOf(ctx), r.Item, r.Version, catalog.Availability(r.Body.Availability), r.Body.Notice))
	return api.UpdateVersion200JSONResponse{VersionAnswerJSONResponse: answer}, err
}

// DiffVersions implements GET /v1/catalog/{item}/diff.
func (s *Server) DiffVersions(ctx context.Context, r api.DiffVersionsRequestObject) (api.DiffVersionsResponseObject, error) {
	from, fromErr := s.Catalog.Version(ctx, actorOf(ctx), r.Item, r.Params.From)
	to, toErr := s.Catalog.Version(ctx, actorOf(ctx), r.Item, r.Params.To)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	return api.DiffVersions200JSONResponse{Items: each(from.Schema.Diff(&to.Schema), func(d module.Difference) api.InputDifference {
		return api.InputDifference{Name: d.Name, Change: d.Change, Aspects: d.Aspects, Breaking: d.Breaking}
	})}, nil
}

func versionAnswer(v *catalog.Version, err error) (api.VersionAnswerJSONResponse, error) {
	if err != nil {
		return api.VersionAnswerJSONResponse{}, err
	}
	version := toVersion(v)
	version.Outputs = each(v.Schema.Outputs, func(out module.Output) api.DeclaredOutput {
		return api.DeclaredOutput{Name: out.Name, Description: out.Description, Sensitive: out.Sensitive, ForDependents: out.ForDependents, ForOwner: out.ForOwner}
	})
	version.Dependencies = each(v.Schema.Dependencies, toDeclaredDependency)
	version.Operations = each(v.Schema.Operations, toOperation)
	version.Schema, err = json.Marshal(v.Schema.JSONSchema())
	return api.VersionAnswerJSONResponse(version), err
}

func toItem(item catalog.Item) api.Item {
	converted := api.Item{
		Name: item.Name, Title: item.Title, Category: item.Category, Readme: item.Readme, LatestVersion: item.Latest, CreatedAt: item.CreatedAt,
		Versions: each(item.Versions, toVersion), Workspaces: item.Workspaces, DefaultLifetime: fault.Duration(item.Lifetimes.Default), MaxLifetime: fault.Duration(item.Lifetimes.Max),
	}
	if item.HasOrigin {
		converted.DiscoverInterval = fault.Duration(item.DiscoverInterval)
		converted.DiscoverError = item.DiscoverError
	}
	return converted
}

func toVersion(v *catalog.Version) api.Version {
	version := api.Version{
		Item: v.Item, Version: v.Name, Status: api.VersionStatus(v.Status), Error: v.Error,
		Availability: api.Availability(v.Availability), Notice: v.Notice, Engine: api.Engine(v.Engine), Digest: v.Digest,
		GitURL: v.GitURL, GitCommit: v.GitCommit, RequiredVersions: v.Schema.RequiredVersions, Warnings: v.Warnings, CreatedAt: v.CreatedAt,
	}
	if v.Subdir != "." {
		version.Subdir = v.Subdir
	}
	return version
}
