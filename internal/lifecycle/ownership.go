package lifecycle

import "cmp"

// ManifestName returns what a manifest reads as stack.name. Objects may be named after that, so a rename leaves it as it is.
func (s *Stack) ManifestName() string { return cmp.Or(s.FirstName, s.Name) }

// ManifestRef returns what a manifest reads as stack.external_ref. That is never api.RefBeingCreated, which lasts only for the first apply.
func (s *Stack) ManifestRef() string {
	if s.ExternalRef == "Terraform is creating it" {
		return ""
	}
	return s.ExternalRef
}

// Rename changes what people call the stack.
func (s *Stack) Rename(name string) {
	s.noteOrigin()
	s.Name = name
}

func (s *Stack) noteOrigin() {
	if s.FirstName == "" {
		s.FirstName = s.Name
		s.FirstWorkspaceID = s.WorkspaceID
	}
}

// HandOver gives the stack, and all that its former owner could do about it, to another.
// An integration that ordered it for the former owner goes on serving the new one. Any other orderer loses its rights.
func (s *Stack) HandOver(owner string, isOrderedByIntegration bool) {
	former := s.Owner
	s.Owner = owner
	if !isOrderedByIntegration || s.OrderedBy == former {
		s.OrderedBy = ""
	}
	if s.ProtectedBy == former {
		s.ProtectedBy = owner
	}
	for operation, scheduled := range s.Schedules {
		if scheduled.SetBy == former {
			scheduled.SetBy = owner
			s.SetSchedule(operation, &scheduled)
		}
	}
}

// A Relocation is a stack's move to another workspace. Its run is planned with that workspace's settings,
// and the stack arrives there when the apply starts.
type Relocation struct {
	FromID string `json:"from_id"`
	From   string `json:"from"`
	To     string `json:"to"`
	// NeedsApproval is set if the workspace that it leaves has every plan approved.
	NeedsApproval bool `json:"needs_approval,omitempty"`
}

// In returns a copy of the stack as it would be in a workspace, for checking and planning a move.
func (s *Stack) In(workspaceID string) *Stack {
	moved := *s
	moved.WorkspaceID = workspaceID
	return &moved
}
