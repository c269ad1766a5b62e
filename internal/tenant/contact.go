package tenant

import (
	"cmp"
	"context"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A Contact is where mail for a user, a group or a token goes.
type Contact struct {
	Subject    string
	Email      string
	FromSignIn bool // the provider has told it, and no admin has set another
}

// membershipTerm is how long a sign-in shows that someone is in a group. Nothing tells Stackyard when they leave it.
const membershipTerm = 30 * 24 * time.Hour

// IsEmail reports whether text is a bare mail address.
func IsEmail(text string) bool {
	parsed, err := mail.ParseAddress(text)
	return err == nil && parsed.Address == text && len(text) <= 254
}

// SetContact gives a subject an address, which beats any that a sign-in tells.
func (d *Directory) SetContact(ctx context.Context, actor access.Actor, subject, email string) (Contact, error) {
	if err := actor.May(access.Administer); err != nil {
		return Contact{}, err
	}
	var faults fault.Fields
	contact := Contact{Subject: access.ReadSubject("subject", subject, &faults), Email: strings.TrimSpace(email)}
	if !IsEmail(contact.Email) {
		faults.Add("email", "must be one mail address, such as team@example.com")
	}
	if faults != nil {
		return Contact{}, faults.Err()
	}
	return contact, d.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		if err := tx.SetContact(ctx, actor.TenantID, contact.Subject, contact.Email); err != nil {
			return fmt.Errorf("save the contact: %w", err)
		}
		return Audit(ctx, tx.Queries, actor, "contact.set", contact.Subject, Details{"email": contact.Email})
	})
}

// DeleteContact forgets a subject's address, and the groups of its last sign-in.
func (d *Directory) DeleteContact(ctx context.Context, actor access.Actor, subject string) (contact Contact, err error) {
	if err := actor.May(access.Administer); err != nil {
		return contact, err
	}
	err = d.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		row, err := tx.DeleteContact(ctx, actor.TenantID, subject)
		if store.IsMissing(err) {
			return fault.New(fault.NotFound, "There is no contact for %.80q.", subject)
		}
		if err != nil {
			return fmt.Errorf("delete the contact: %w", err)
		}
		contact = toContact(row)
		return Audit(ctx, tx.Queries, actor, "contact.delete", subject, nil)
	})
	return contact, err
}

// ListContacts returns the contacts, by subject.
func (d *Directory) ListContacts(ctx context.Context, actor access.Actor, page store.Page) (list store.List[Contact], err error) {
	if err := actor.May(access.Audit); err != nil {
		return list, err
	}
	rows, err := d.db.ListContacts(ctx, actor.TenantID, page.Cursor, page.Rows())
	if err != nil {
		return list, fmt.Errorf("list contacts: %w", err)
	}
	return store.NewList(page, rows, func(row db.Contact) string { return row.Subject }, func(row db.Contact) (Contact, error) { return toContact(row), nil })
}

func toContact(row db.Contact) Contact {
	return Contact{Subject: row.Subject, Email: cmp.Or(row.Email, row.SeenEmail), FromSignIn: row.Email == ""}
}

func (d *Directory) noteSignIn(ctx context.Context, user access.Actor, said claims) error {
	email := said.text("email")
	if !IsEmail(email) || slices.Contains(said.texts("email_verified"), "false") {
		email = ""
	}
	if err := d.db.NoteSignIn(ctx, user.TenantID, user.Name, email, user.Groups); err != nil {
		return fmt.Errorf("note the sign-in: %w", err)
	}
	return nil
}

// Addresses returns where mail for these subjects goes. A group without an address of its own stands for its members,
// and a user without one for their name, if that is an address.
func Addresses(ctx context.Context, q *db.Queries, tenantID string, subjects []string) ([]string, error) {
	rows, err := q.FindContacts(ctx, tenantID, subjects, time.Now().Add(-membershipTerm))
	if err != nil {
		return nil, fmt.Errorf("find contacts: %w", err)
	}
	known := map[string]string{}
	for _, row := range rows {
		known[row.Subject] = toContact(row).Email
	}
	reached := slices.Clone(subjects)
	for _, row := range rows {
		standsIn := func(group string) bool { return slices.Contains(subjects, group) && known[group] == "" }
		if slices.ContainsFunc(row.SeenGroups, standsIn) {
			reached = append(reached, row.Subject)
		}
	}
	var addresses []string
	for _, subject := range reached {
		if address := cmp.Or(known[subject], strings.TrimPrefix(subject, "user:")); IsEmail(address) {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}
