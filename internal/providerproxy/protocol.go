package providerproxy

import (
	"errors"
	"path"
	"slices"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
)

// handshake is how a provider knows that an engine has started it. It is no secret.
var handshake = plugin.HandshakeConfig{
	MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
	MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
}

// A protocol names the calls that the proxy must tell apart.
type protocol struct {
	service        string
	getSchema      string
	validateConfig string
	configure      string
	stop           string
}

// getIdentities has one name in both protocols.
const getIdentities = "GetResourceIdentitySchemas"

var protocols = map[int]protocol{
	5: {"/tfplugin5.Provider", "GetSchema", "PrepareProviderConfig", "Configure", "Stop"},
	6: {"/tfplugin6.Provider", "GetProviderSchema", "ValidateProviderConfig", "ConfigureProvider", "StopProvider"},
}

func (p protocol) method(call string) string { return path.Join(p.service, call) }

// The numbers of fields, which are the same in tfplugin5.proto and tfplugin6.proto.
const (
	schemaResources    protowire.Number = 2
	schemaDataSources  protowire.Number = 3
	schemaDiagnostics  protowire.Number = 4
	schemaCapabilities protowire.Number = 6
	schemaEphemerals   protowire.Number = 8
	schemaLists        protowire.Number = 9
	schemaActions      protowire.Number = 11

	identitySchemas     protowire.Number = 1
	identityDiagnostics protowire.Number = 2

	capabilitySchemaOptional protowire.Number = 2
	mapKey                   protowire.Number = 1
)

// A message is any message of the protocol. Protobuf keeps the fields that a type does not know, and this type knows none.
type message = emptypb.Empty

func messageOf(encoded []byte) *message {
	m := &message{}
	m.ProtoReflect().SetUnknown(encoded)
	return m
}

func bytesOf(m *message) []byte { return m.ProtoReflect().GetUnknown() }

// A field is one field of an encoded message.
type field struct {
	number  protowire.Number
	encoded []byte // with its tag
	content []byte // of a text or a message
	value   uint64 // of a number or a boolean
}

var errMalformed = errors.New("a message is malformed")

func fieldsOf(encoded []byte) ([]field, error) {
	var fields []field
	for len(encoded) > 0 {
		number, kind, size := protowire.ConsumeField(encoded)
		if size < 0 {
			return nil, errMalformed
		}
		f := field{number: number, encoded: encoded[:size]}
		_, _, tagSize := protowire.ConsumeTag(encoded)
		if kind == protowire.BytesType {
			f.content, _ = protowire.ConsumeBytes(encoded[tagSize:])
		}
		if kind == protowire.VarintType {
			f.value, _ = protowire.ConsumeVarint(encoded[tagSize:])
		}
		fields = append(fields, f)
		encoded = encoded[size:]
	}
	return fields, nil
}

// findField returns the zero field if the message lacks it, as protobuf does.
func findField(encoded []byte, number protowire.Number) field {
	fields, _ := fieldsOf(encoded) // a malformed message has none
	i := slices.IndexFunc(fields, func(f field) bool { return f.number == number })
	if i < 0 {
		return field{}
	}
	return fields[i]
}
