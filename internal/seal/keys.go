// Package seal keeps secrets: it encrypts what is stored and masks what is shown.
package seal

import (
	"bufio"
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	jsonv1 "github.com/go-json-experiment/json/v1" // encoding/json on the scanner of its successor, since a plan may be large
	"github.com/klauspost/compress/s2"
)

// A sealed value is the format byte, the key's id, and then AES-256-GCM over an S2 block.
const (
	format     = 1
	keySize    = 32
	headerSize = 1 + 8
)

// A Place names the one cell in which a sealed value opens, such as a column and its row's key.
type Place string

// At returns the place of column in the row with this primary key.
func At(column string, key ...string) Place {
	return Place(column + "/" + strings.Join(key, "/"))
}

// Keys encrypts with its first key and decrypts with any.
type Keys struct {
	keys []key
}

type key struct {
	secret []byte
	header []byte
}

// NewKey returns a random key in the form that ParseKeys reads.
func NewKey() string {
	secret := make([]byte, keySize)
	rand.Read(secret)
	return base64.StdEncoding.EncodeToString(secret)
}

// ParseKeys reads base64 32-byte keys, between commas or one a line.
func ParseKeys(list string) (*Keys, error) {
	var k Keys
	for i, text := range SplitKeys(list) {
		secret, err := base64.StdEncoding.DecodeString(text)
		if err != nil || len(secret) != keySize {
			return nil, fmt.Errorf("key %d is not %d bytes in base64: make one with `stackyard keys generate`", i+1, keySize)
		}
		id := sha256.Sum256(append([]byte("stackyard key id"), secret...))
		k.keys = append(k.keys, key{secret: secret, header: append([]byte{format}, id[:headerSize-1]...)})
	}
	return &k, nil
}

// SplitKeys returns the parts of a list, which are between commas or one a line.
func SplitKeys(list string) []string { return keySeparator.Split(strings.TrimSpace(list), -1) }

var keySeparator = regexp.MustCompile(`[\s,]+`)

// IDs returns a name for each key that says nothing of the key itself.
func (k *Keys) IDs() []string {
	var ids []string
	for _, key := range k.keys {
		ids = append(ids, hex.EncodeToString(key.header[1:]))
	}
	return ids
}

// Header returns how every value that the first key seals begins.
func (k *Keys) Header() []byte { return bytes.Clone(k.keys[0].header) }

// Seal compresses and encrypts plain so that it opens at this place only.
func (k *Keys) Seal(at Place, plain []byte) []byte {
	first := k.keys[0]
	aead := first.cipher(at)
	sealed := append(make([]byte, 0, headerSize+s2.MaxEncodedLen(len(plain))+aead.Overhead()), first.header...)
	return aead.Seal(sealed, nil, s2.Encode(sealed[headerSize:cap(sealed)], plain), first.header) // in place, since it may be a large state
}

// SealStream is Seal for what write writes, which is never all in memory before it is compressed.
func (k *Keys) SealStream(at Place, write func(io.Writer) error) ([]byte, error) {
	var blocks blockWriter
	buffered := bufio.NewWriterSize(&blocks, blockSize)
	if err := write(buffered); err != nil {
		return nil, err
	}
	_ = buffered.Flush() // a blockWriter never fails

	first := k.keys[0]
	aead := first.cipher(at)
	sealed := append(make([]byte, 0, headerSize+binary.MaxVarintLen64+blocks.size+aead.Overhead()), first.header...)
	block, err := s2.ConcatBlocks(sealed[headerSize:], blocks.list...)
	if err != nil {
		return nil, fmt.Errorf("seal %s: %w", at, err)
	}
	return aead.Seal(sealed, nil, block, first.header), nil
}

const blockSize = 256 << 10

// A blockWriter compresses what it is given into S2 blocks.
type blockWriter struct {
	list    [][]byte
	size    int
	scratch []byte
}

func (w *blockWriter) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, 16*blockSize) {
		w.scratch = s2.Encode(w.scratch[:cap(w.scratch)], chunk)
		w.list = append(w.list, bytes.Clone(w.scratch))
		w.size += len(w.scratch)
	}
	return len(p), nil
}

// Open reverses Seal.
func (k *Keys) Open(at Place, sealed []byte) ([]byte, error) {
	for _, key := range k.keys {
		if body, ok := bytes.CutPrefix(sealed, key.header); ok {
			block, err := key.cipher(at).Open(nil, nil, body, key.header)
			if err != nil {
				return nil, fmt.Errorf("open %s: it was changed, or belongs to another row", at)
			}
			return s2.Decode(nil, block)
		}
	}
	return nil, fmt.Errorf("open %s: %w", at, ErrUnknownKey)
}

// ErrUnknownKey means that none of the keys sealed a value.
var ErrUnknownKey = errors.New("it was sealed with a key that is not in STACKYARD_KEYS")

// SealJSON seals the JSON of v, which must be of a type that always has one.
func (k *Keys) SealJSON(at Place, v any) []byte {
	plain, err := jsonv1.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("seal %T: %v", v, err))
	}
	return k.Seal(at, plain)
}

// OpenJSON reverses SealJSON.
func OpenJSON[T any](k *Keys, at Place, sealed []byte) (T, error) {
	var v T
	plain, err := k.Open(at, sealed)
	if err != nil {
		return v, err
	}
	err = jsonv1.Unmarshal(plain, &v)
	return v, err
}

// cipher derives a key for each place. That binds a value to its place, and keeps each key far
// below the number of random nonces that GCM can take.
func (k key) cipher(at Place) cipher.AEAD {
	derived := must(hkdf.Expand(sha256.New, k.secret, string(at), keySize))
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(derived))))
}

// must is for calls that fail only on a wrong key size.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
