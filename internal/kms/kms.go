// Package kms has Vault's transit engine or a cloud's key service wrap the service's own keys.
//
// A wrapped key reads URL#CIPHERTEXT, where the URL names the wrapping key as gocloud.dev/secrets does.
// So one list can hold keys of several services, as it must while an installation moves between them.
package kms

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"gocloud.dev/secrets"
	_ "gocloud.dev/secrets/awskms"        // awskms://
	_ "gocloud.dev/secrets/azurekeyvault" // azurekeyvault://
	_ "gocloud.dev/secrets/gcpkms"        // gcpkms://
	_ "gocloud.dev/secrets/hashivault"    // hashivault://
)

const timeout = 30 * time.Second

// IsWrapped reports whether a key names a service that has wrapped it.
func IsWrapped(key string) bool { return strings.Contains(key, "://") }

// Wrap returns a key as the service at url has encrypted it.
func Wrap(ctx context.Context, url, key string) (string, error) {
	if strings.ContainsAny(url, "#, \t\n") {
		return "", errors.New("the URL of the wrapping key must have no #, comma or space")
	}
	ciphertext, err := call(ctx, url, (*secrets.Keeper).Encrypt, []byte(key))
	if err != nil {
		return "", fmt.Errorf("wrap a key with %s: %w", url, err)
	}
	return url + "#" + base64.RawURLEncoding.EncodeToString(ciphertext), nil
}

// Unwrap reverses Wrap.
func Unwrap(ctx context.Context, wrapped string) (string, error) {
	url, encoded, _ := strings.Cut(wrapped, "#")
	ciphertext, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || len(ciphertext) == 0 {
		return "", errors.New("it is not URL#CIPHERTEXT, as `stackyard keys generate --wrap URL` prints")
	}
	key, err := call(ctx, url, (*secrets.Keeper).Decrypt, ciphertext)
	if err != nil {
		return "", fmt.Errorf("unwrap it with %s: %w", url, err)
	}
	return string(key), nil
}

func call(ctx context.Context, url string, do func(*secrets.Keeper, context.Context, []byte) ([]byte, error), input []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	keeper, err := secrets.OpenKeeper(ctx, url)
	if err != nil {
		return nil, err
	}
	defer keeper.Close()
	output, err := do(keeper, ctx, input)
	if err != nil {
		return nil, errors.New(strings.Join(strings.Fields(err.Error()), " ")) // Vault's has many lines
	}
	return output, nil
}
