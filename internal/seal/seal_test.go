package seal

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/testenv"
)

func keysOf(t *testing.T, list string) *Keys {
	t.Helper()
	keys, err := ParseKeys(list)
	testenv.Must(t, err)
	return keys
}

func TestSealedValueOpensOnlyUnchangedAndInItsPlace(t *testing.T) {
	keys := keysOf(t, NewKey())
	testenv.Property(t, func(t *rapid.T) {
		plain := rapid.SliceOf(rapid.Byte()).Draw(t, "plain")
		here := At("states.file", "tenant", "stack")
		sealed := keys.Seal(here, plain)
		opened, err := keys.Open(here, sealed)
		testenv.Must(t, err)
		testenv.Equal(t, "same bytes", bytes.Equal(opened, plain), true)

		if _, err := keys.Open(At("states.file", "tenant", "other"), sealed); err == nil {
			t.Fatal("it opened in another row")
		}
		sealed[rapid.IntRange(0, len(sealed)-1).Draw(t, "index")] ^= 1
		if _, err := keys.Open(here, sealed); err == nil {
			t.Fatal("it opened after a change")
		}
	})
}

func TestFirstKeyEncryptsAndAllDecrypt(t *testing.T) {
	older, newer, at := NewKey(), NewKey(), At("column", "row")
	both := keysOf(t, newer+", "+older)
	opened, err := both.Open(at, keysOf(t, older).Seal(at, []byte("text")))
	testenv.Must(t, err)
	testenv.Equal(t, "text", string(opened), "text")

	_, err = keysOf(t, older).Open(at, both.Seal(at, []byte("text")))
	testenv.Equal(t, "unknown key", errors.Is(err, ErrUnknownKey), true)
}

func TestMaskHidesEachFormOfASecret(t *testing.T) {
	mask := NewMask(Secrets(Values{
		"key":    {JSON: json.RawMessage(`"first line\nsecond <\"line\">"`), Sensitive: true},
		"nested": {JSON: json.RawMessage(`{"a": ["hunter2", "hunter22"], "pin": 48151623, "short": "on"}`), Sensitive: true},
		"plain":  {JSON: json.RawMessage(`"visible"`)},
	})...)
	for text, want := range map[string]string{
		"a first line\nsecond <\"line\"> b":                  "a (sensitive) b",
		`log: second <"line">`:                               "log: (sensitive)",
		`{"k":"first line\nsecond \u003c\"line\"\u003e"}`:    `{"k":"(sensitive)"}`,
		`"first line\nsecond <\"line\">"`:                    `"(sensitive)"`,
		"hunter22 and 48151623":                              "(sensitive) and (sensitive)",
		`["{\"k\":\"first line\\nsecond <\\\"line\\\">\"}"]`: `["{\"k\":\"(sensitive)\"}"]`,
		"Basic aHVudGVyMg==":                                 "Basic (sensitive)",
		`second \u003c\"line\"\u003e`:                        "(sensitive)",
		"visible, and so on":                                 "visible, and so on",
	} {
		testenv.Equal(t, "masked", mask.Apply(text), want)
	}
}

func TestMaskHidesASecretAsTheEngineNormalisesIt(t *testing.T) {
	const decomposed, composed = "cafe\u0301-2", "caf\u00e9-2"
	testenv.Equal(t, "text", NewMask(decomposed).Apply(composed+" "+decomposed), Hidden+" "+Hidden)
	outputs := Values{"o": {JSON: []byte(`"url://` + composed + `"`)}}
	testenv.Equal(t, "the output is sensitive", outputs.Marked(nil, []string{decomposed})["o"].Sensitive, true)
}

func TestOnlyTheKeysOfAnAddressAreMasked(t *testing.T) {
	testenv.Equal(t, "address", NewMask("shop").Address(`module.shop["a-shop"].x.shop[0]`), `module.shop["a-(sensitive)"].x.shop[0]`)
}

func TestSparedTextDoesNotShieldALongerSecret(t *testing.T) {
	mask := NewMaskSparing([]string{"shop-db"}, []string{"shop", "shop-db-password"})
	testenv.Equal(t, "text", mask.Apply("shop-db shop shop-db-password"), "shop-db "+Hidden+" "+Hidden)
}

func TestStreamOpensAsOneValue(t *testing.T) {
	keys, err := ParseKeys(NewKey())
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{0, 1, blockSize, 20*blockSize + 1} {
		plain := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(plain[size/2:])
		sealed, err := keys.SealStream("a", func(w io.Writer) error {
			_, first := w.Write(plain[:size/20])
			_, second := w.Write(plain[size/20:])
			return errors.Join(first, second)
		})
		opened, openErr := keys.Open("a", sealed)
		if err != nil || openErr != nil || !bytes.Equal(opened, plain) {
			t.Errorf("%d bytes open as %d: %v, %v", size, len(opened), err, openErr)
		}
	}
}
