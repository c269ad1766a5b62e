package tenant

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
)

// loginPrefix begins the token that a login becomes.
const loginPrefix = "sylogin_"

// A Login lets a program work as a person, once that person has confirmed its code in the portal.
// It follows RFC 8628 with Stackyard as the server, so that it works with every provider, and needs no client of its own there.
type Login struct {
	Token     string // only for the program
	Code      string
	Origin    string // the address that the program called from
	ExpiresAt time.Time
}

// StartLogin needs no actor, so its caller limits the rate.
func (d *Directory) StartLogin(ctx context.Context, origin string) (Login, error) {
	login := Login{Token: loginPrefix + rand.Text(), Code: newCode(), Origin: origin, ExpiresAt: time.Now().Add(LinkTerm)}
	if err := d.db.CreateLogin(ctx, hash(login.Token), login.Code, origin, login.ExpiresAt); err != nil {
		return Login{}, fmt.Errorf("start a login: %w", err)
	}
	return login, nil
}

// newCode has no vowels, so that it spells no word, and no digits to be taken for letters.
func newCode() string {
	const letters = "BCDFGHJKLMNPQRSTVWXZ"
	code := make([]byte, 10)
	rand.Read(code)
	for i, b := range code {
		code[i] = letters[int(b)%len(letters)]
	}
	return tidyCode(string(code))
}

// tidyCode takes a code as people type it.
func tidyCode(code string) string {
	code = strings.ToUpper(strings.Join(strings.FieldsFunc(code, func(r rune) bool { return !unicode.IsLetter(r) }), ""))
	if runes := []rune(code); len(runes) > 5 {
		return string(runes[:5]) + "-" + string(runes[5:])
	}
	return code
}

var errNoLogin = fault.New(fault.Invalid, "No sign-in has this code, or it has expired. Check the code, or run “stackyard login” again.")

// FindLogin returns the login that waits for this code, without its token.
func (d *Directory) FindLogin(ctx context.Context, code string) (Login, error) {
	row, err := d.db.FindLogin(ctx, tidyCode(code))
	if store.IsMissing(err) {
		return Login{}, errNoLogin
	}
	if err != nil {
		return Login{}, fmt.Errorf("find the login: %w", err)
	}
	return Login{Code: row.Code, Origin: row.Origin, ExpiresAt: row.ExpiresAt}, nil
}

// ConfirmLogin makes a login's token a session of the actor's.
func (d *Directory) ConfirmLogin(ctx context.Context, actor access.Actor, code string) error {
	if actor.SignedInUntil == nil {
		actor.SignedInUntil = new(time.Now().Add(SessionTerm))
	}
	return d.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		sum, err := tx.TakeLogin(ctx, tidyCode(code))
		if store.IsMissing(err) {
			return errNoLogin
		}
		if err != nil {
			return fmt.Errorf("take the login: %w", err)
		}
		if err := createSession(ctx, tx, actor, sum, false); err != nil {
			return err
		}
		return Audit(ctx, tx.Queries, actor, "session.login", actor.Name, nil)
	})
}

func (d *Directory) authenticateLogin(ctx context.Context, token string) (access.Actor, error) {
	// This comes first, so that a login that is confirmed in between is found by the second look.
	isPending, err := d.db.IsLoginPending(ctx, hash(token))
	if err != nil {
		return access.Actor{}, fmt.Errorf("find the login: %w", err)
	}
	if isPending {
		return access.Actor{}, fault.New(fault.LoginPending, "Nobody has confirmed this login's code yet.")
	}
	session, err := d.Resume(ctx, token)
	if fault.Is(err, fault.Unauthenticated) {
		return access.Actor{}, fault.New(fault.Unauthenticated, "This sign-in has ended. Run `stackyard login` again.")
	}
	return session.Actor, err
}
