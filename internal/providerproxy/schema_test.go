package providerproxy

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/testenv"
)

func encodeField(number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
}

func TestTrimmingDropsUnusedTypesAndNothingElse(t *testing.T) {
	typeMaps := []protowire.Number{2, 3, 8, 9, 11}
	testenv.Property(t, func(t *rapid.T) {
		var whole, want []byte
		var wantOmitted []string
		for range rapid.IntRange(0, 20).Draw(t, "fields") {
			number := protowire.Number(rapid.IntRange(1, 15).Draw(t, "number"))
			name := rapid.SampledFrom([]string{"used", "unused"}).Draw(t, "name")
			value := rapid.SliceOf(rapid.Byte()).Draw(t, "value")
			entry := encodeField(number, slices.Concat(encodeField(1, []byte(name)), encodeField(2, value)))
			whole = append(whole, entry...)
			if name == "unused" && slices.Contains(typeMaps, number) {
				wantOmitted = append(wantOmitted, name)
			} else {
				want = append(want, entry...)
			}
		}
		trimmed, omitted, err := Schema{Types: whole}.Trim(func(name string) bool { return name == "used" })
		testenv.Must(t, err)
		testenv.Equal(t, "schema", trimmed.Types, want)
		testenv.Equal(t, "omitted", omitted, wantOmitted)
	})
}

func TestMalformedSchemaIsNotTrimmed(t *testing.T) {
	whole := encodeField(schemaResources, []byte("an entry"))
	_, _, err := Schema{Types: whole[:5]}.Trim(func(string) bool { return true })
	testenv.Equal(t, "is refused", err != nil, true)
}

func TestSchemaIsOptionalOnlyIfTheProviderSaysSo(t *testing.T) {
	capability := func(number protowire.Number) Schema {
		return Schema{Types: encodeField(6, protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), 1))}
	}
	testenv.Equal(t, "with get_provider_schema_optional", capability(2).isOptional(), true)
	testenv.Equal(t, "with plan_destroy", capability(1).isOptional(), false)
	testenv.Equal(t, "with no capabilities", Schema{}.isOptional(), false)
}

func TestCrashLogKeepsTheTraceAndNoLog(t *testing.T) {
	var log crashLog
	for _, line := range []string{"[DEBUG] password", "panic: broken", `{"@level":"debug","@message":"password"}`, "", "goroutine 1"} {
		for _, part := range []string{line, "\n"} {
			_, err := log.Write([]byte(part))
			testenv.Must(t, err)
		}
	}
	testenv.Equal(t, "trace", log.String(), "panic: broken\n\ngoroutine 1\n")
}
