package lifecycle

import "github.com/stackyard/stackyard/internal/fault"

// CheckLive fails if the stack has been destroyed.
func (s *Stack) CheckLive() error {
	if s.IsLive() {
		return nil
	}
	return fault.New(fault.WrongStatus, "The stack is destroyed. Order a new one.")
}

// Admit fails if a stack cannot take a new run of this kind now, beside its current run.
func Admit(stack *Stack, current *Run, w Workspace, action Action, mode Mode) error {
	if err := stack.CheckLive(); err != nil {
		return err
	}
	if mode == Apply && !action.Traits().OnlyReads {
		if err := w.CheckNotFrozen(); err != nil {
			return err
		}
	}
	if stack.ProtectedBy != "" && action.Traits().EndsStack {
		return fault.New(fault.Protected, "%s has protected the stack from being destroyed. Have that lifted first.", stack.ProtectedBy)
	}
	if current.IsBusy() {
		return fault.New(fault.RunActive,
			"Run %s is %s on this stack. Wait for it to end, or cancel it.", current.ID, current.Status.Shown())
	}
	return nil
}

// A ComponentRequest is what a person asks of a stack that may be a component.
type ComponentRequest struct {
	Action         Action
	GivesInputs    bool
	UnsetsInputs   bool
	ChangesVersion bool
	UserID         string // of any stack that uses the component
}

// AdmitToComponent keeps a component's inputs, version and life in the hands of the stacks that use it.
// People can still check and repair it, and destroy an owned one with a mended version.
func AdmitToComponent(stack *Stack, r ComponentRequest) error {
	switch stack.Kind {
	case SharedComponent:
		return admitToShared(r)
	case OwnedComponent:
		return admitToOwned(stack, r)
	default:
		return nil
	}
}

func admitToShared(r ComponentRequest) error {
	if r.GivesInputs || r.UnsetsInputs && !r.ChangesVersion {
		return fault.New(fault.Managed,
			"The stack is a shared component, identified by its inputs. Change the inputs of a stack that uses it instead.")
	}
	if r.Action.Traits().EndsStack && r.UserID != "" {
		return fault.New(fault.Managed, "The stack is a shared component, and %s still uses it. You can destroy it once no stack uses it.", r.UserID)
	}
	return nil
}

func admitToOwned(stack *Stack, r ComponentRequest) error {
	isRescue := r.Action == Destroy && r.ChangesVersion
	isRepair := r.Action != Destroy && !r.GivesInputs && !r.UnsetsInputs && !r.ChangesVersion
	if isRescue || isRepair {
		return nil
	}
	return fault.New(fault.Managed, "The stack is a component of %s. Change or destroy that one instead.", stack.ParentID)
}
