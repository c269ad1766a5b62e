package providerproxy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
)

// A Schema is a provider's answers to the two calls for its schemas, as it has encoded them.
type Schema struct {
	Protocol      int    `json:"protocol"`
	Types         []byte `json:"types"`
	HasIdentities bool   `json:"has_identities"` // an older provider does not know that call
	Identities    []byte `json:"identities"`
}

// readSchema starts a provider and asks it.
func readSchema(executable string) (Schema, error) {
	ctx := context.Background()
	provider, err := start(executable)
	if err != nil {
		return Schema{}, err
	}
	defer provider.end()

	schema := Schema{Protocol: provider.version}
	speaks := protocols[provider.version]
	schema.Types, err = provider.call(ctx, speaks.method(speaks.getSchema), nil)
	if err != nil {
		return Schema{}, fmt.Errorf("ask for the schema: %w", err)
	}
	schema.Identities, err = provider.call(ctx, speaks.method(getIdentities), nil)
	if err != nil && status.Code(err) != codes.Unimplemented {
		return Schema{}, fmt.Errorf("ask for the identity schemas: %w", err)
	}
	schema.HasIdentities = err == nil
	if schema.hasDiagnostics() {
		return Schema{}, errors.New("the provider has something to say of its schema, which the engine should hear")
	}
	return schema, nil
}

func (s Schema) hasDiagnostics() bool {
	return findField(s.Types, schemaDiagnostics).encoded != nil || findField(s.Identities, identityDiagnostics).encoded != nil
}

// isOptional reports whether the provider works without having been asked for its schema.
func (s Schema) isOptional() bool {
	capabilities := findField(s.Types, schemaCapabilities)
	return findField(capabilities.content, capabilitySchemaOptional).value != 0
}

// Trim returns the schema without the types that a run does not use, and the names of those.
// The provider's own block, its functions and any field of a later protocol stay.
func (s Schema) Trim(isUsed func(typeName string) bool) (trimmed Schema, omitted []string, err error) {
	trimmed = s
	trimmed.Types, omitted, err = trimMaps(s.Types, isUsed, schemaResources, schemaDataSources, schemaEphemerals, schemaLists, schemaActions)
	if err != nil {
		return Schema{}, nil, err
	}
	trimmed.Identities, _, err = trimMaps(s.Identities, isUsed, identitySchemas)
	if err != nil {
		return Schema{}, nil, err
	}
	return trimmed, omitted, nil
}

// trimMaps drops entries from those fields of a message that are maps by the names of types.
func trimMaps(encoded []byte, isUsed func(string) bool, maps ...protowire.Number) (kept []byte, omitted []string, err error) {
	fields, err := fieldsOf(encoded)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range fields {
		if slices.Contains(maps, f.number) {
			name := string(findField(f.content, mapKey).content)
			if !isUsed(name) {
				omitted = append(omitted, name)
				continue
			}
		}
		kept = append(kept, f.encoded...)
	}
	return kept, omitted, nil
}
