// Package providerproxy stands between an engine and its providers for the length of one command.
//
// By itself, an engine starts a provider to ask for its schema, again to validate, and again to configure it.
// The proxy answers schema calls from a file, with only the types that the run uses, and starts a provider
// when a call needs one. All other calls pass through as bytes.
//
// The proxy is this same binary, started beside the engine and inside its sandbox. It can write nothing that
// another run reads: the worker keeps the [Cache], and fills it from a process that sees no module.
package providerproxy

import (
	"encoding/json"
	"fmt"
	"os"
)

const (
	serveVar = "STACKYARD_PROVIDER_PROXY"
	readVar  = "STACKYARD_PROVIDER_SCHEMA"
)

// A Provider is one that the proxy stands in for.
type Provider struct {
	Address    string `json:"address"` // as in registry.terraform.io/hashicorp/aws
	Executable string `json:"executable"`
	Schema     Schema `json:"schema"`
}

// ServeEnv returns the variable that makes this binary the proxy of the providers that a JSON file lists.
//
// To file descriptor 3 the proxy writes one line, the variable that leads an engine to it. It ends when that descriptor does.
func ServeEnv(path string) string { return serveVar + "=" + path }

// ReadEnv returns the variable that makes this binary print a provider's [Schema] as JSON.
func ReadEnv(executable string) string { return readVar + "=" + executable }

// init takes the process over if it was started for one of the two.
func init() {
	var err error
	switch {
	case os.Getenv(serveVar) != "":
		err = serve(takeEnv(serveVar))
	case os.Getenv(readVar) != "":
		err = printSchema(takeEnv(readVar))
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "The provider cache has failed:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// takeEnv keeps a variable from the providers.
func takeEnv(name string) string {
	defer os.Unsetenv(name)
	return os.Getenv(name)
}

func printSchema(executable string) error {
	schema, err := readSchema(executable)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(schema)
}
