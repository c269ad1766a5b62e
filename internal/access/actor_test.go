package access

import "testing"

func TestRolesAllowWhatTheManualSays(t *testing.T) {
	prod := "prod"
	own := Ownership{WorkspaceID: prod, Owner: "user:ann"}
	ordered := Ownership{WorkspaceID: prod, Owner: "user:bob", OrderedBy: "user:ann"}
	others := Ownership{WorkspaceID: prod, Owner: "user:bob"}
	elsewhere := Ownership{WorkspaceID: "test", Owner: "user:ann"}
	for _, c := range []struct {
		grant      Grant
		permission Permission
		stack      Ownership
		isAllowed  bool
	}{
		{Grant{Role: Viewer}, View, others, true},
		{Grant{Role: Viewer}, Manage, own, false},
		{Grant{Role: Requester}, Manage, own, true},
		{Grant{Role: Requester}, Manage, ordered, false}, // only a token keeps a right on what it has ordered for someone
		{Grant{Role: Maintainer}, Manage, others, true},
		{Grant{Role: Maintainer}, Reveal, others, false},
		{Grant{Role: Auditor}, Audit, others, true},
		{Grant{Role: Auditor}, Manage, own, false},
		{Grant{Role: Requester}, Manage, others, false},
		{Grant{Role: Requester}, Reveal, own, false},
		{Grant{Role: Requester, WorkspaceID: &prod}, Manage, elsewhere, false},
		{Grant{Role: Revealer}, Reveal, others, true},
		{Grant{Role: Revealer, OwnStacks: true}, Reveal, own, true},
		{Grant{Role: Revealer, OwnStacks: true}, Reveal, others, false},
		{Grant{Role: Revealer, OwnStacks: true}, View, others, true},
		{Grant{Role: Admin, WorkspaceID: &prod}, Administer, others, true},
		{Grant{Role: Operator}, View, own, false},
		{Grant{Role: "unknown"}, View, own, false},
	} {
		actor := Actor{TenantID: "t", Name: "user:ann", Grants: []Grant{c.grant}}
		if err := actor.MayOn(c.permission, c.stack); (err == nil) != c.isAllowed {
			t.Errorf("%+v, to %s %+v: got %v", c.grant, c.permission, c.stack, err)
		}
	}
}

func TestGrantInOneWorkspaceReachesNoFurther(t *testing.T) {
	prod := "prod"
	actor := Actor{TenantID: "t", Grants: []Grant{{Role: Admin, WorkspaceID: &prod}, {Role: Viewer}}}
	administers, err := actor.Reach(Administer)
	if err != nil || !administers.Has(prod) || administers.Has("test") || actor.May(Administer) == nil {
		t.Errorf("the actor administers %v (%v)", administers, err)
	}
	if views, _ := actor.Reach(View); !views.Has("test") {
		t.Errorf("the actor views %v", views)
	}
	if _, err := (Actor{}).Reach(View); err == nil {
		t.Error("the zero Actor may view")
	}
}
