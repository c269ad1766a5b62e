package main

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/fault"
)

// readEnvironment sets each flag that was not given from its variable.
func readEnvironment(flags *pflag.FlagSet) (errs error) {
	variable := func(flag string) string { return "STACKYARD_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_")) }
	flags.VisitAll(func(flag *pflag.Flag) {
		name, value := variable(flag.Name), os.Getenv(variable(flag.Name))
		twin := flag.Name + "-file"
		if secret, isFile := strings.CutSuffix(flag.Name, "-file"); isFile {
			twin = secret
		}
		switch hasTwin := flags.Lookup(twin) != nil; {
		case value == "" || flag.Changed || hasTwin && flags.Changed(twin):
		case hasTwin && twin < flag.Name && os.Getenv(variable(twin)) != "":
			errs = errors.Join(errs, fmt.Errorf("%s and %s are both set: keep one", variable(twin), name))
		default:
			if err := flag.Value.Set(value); err != nil { // which a secret never has
				errs = errors.Join(errs, fmt.Errorf("%s=%s is not a valid %s: %w", name, value, flag.Value.Type(), err))
			}
		}
	})
	return errs
}

// secretFlag defines a flag, and beside it one that names a file with the value.
func secretFlag(flags *pflag.FlagSet, into *string, name, usage string) {
	flags.StringVar(into, name, "", usage)
	flags.Func(name+"-file", "a `file` with the value of --"+name, func(path string) error {
		text, err := cli.ReadText(path)
		if *into = strings.TrimSpace(string(text)); err == nil && *into == "" {
			return errors.New("the file is empty")
		}
		return err
	})
}

// A period is a length of time as the API writes one, in which 0 is for ever.
type period time.Duration

func periodFlag(flags *pflag.FlagSet, into *time.Duration, name string, value time.Duration, usage string) {
	*into = value
	flags.Var((*period)(into), name, usage+", such as 30d; or forever")
}

func (*period) Type() string { return "period" }

func (p *period) String() string {
	return strings.Replace(fault.Duration(time.Duration(*p)), "never", "forever", 1)
}

func (p *period) Set(text string) error {
	if *p = 0; text == "forever" {
		return nil
	}
	var faults fault.Fields
	if faults.ReadDuration("", text, (*time.Duration)(p)); *p == 0 { // "never" could be read either way
		return errors.New("write a period such as 36h or 30d, or forever")
	}
	return nil
}

// megabytes are given as a number, and kept in bytes.
type megabytes uint64

func megabytesFlag(flags *pflag.FlagSet, into *uint64, name string, value uint64, usage string) {
	*into = value << 20
	flags.Var((*megabytes)(into), name, usage)
}

func (*megabytes) Type() string { return "megabytes" }

func (m *megabytes) String() string { return strconv.FormatUint(uint64(*m)>>20, 10) }

func (m *megabytes) Set(text string) error {
	const bits = 64 - 20
	value, err := strconv.ParseUint(text, 0, bits)
	if err != nil {
		return errors.New("write a whole number, without a unit")
	}
	*m = megabytes(value << 20)
	return nil
}

// ranges are addresses, or ranges of them, between commas.
type ranges []netip.Prefix

func (*ranges) Type() string { return "ranges" }

func (r *ranges) String() string { return strings.Trim(fmt.Sprint(*r), "[]") }

func (r *ranges) Set(list string) error {
	for _, text := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if address, err := netip.ParseAddr(text); err == nil {
			text = fmt.Sprint(text, "/", address.BitLen())
		}
		addresses, err := netip.ParsePrefix(text)
		if err != nil {
			return fmt.Errorf("write ranges such as 127.0.0.1/32, and not %q", text)
		}
		*r = append(*r, addresses)
	}
	return nil
}
