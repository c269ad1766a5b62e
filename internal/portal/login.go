package portal

// loginPage asks for the code of a command line that wants to sign in, and then for the person's word.
func (s *Server) loginPage(v *visit) (view, error) {
	if v.text("code") == "" {
		return askCodeView(v), nil
	}
	login, err := s.Tenants.FindLogin(v.Context(), v.text("code"))
	if err != nil {
		return askCodeView(v), v.refuse(err)
	}
	return confirmLoginView(v, login), nil
}

func (s *Server) confirmLogin(v *visit) (view, error) {
	if err := s.Tenants.ConfirmLogin(v.Context(), v.actor, v.text("code")); err != nil {
		return askCodeView(v), v.refuse(err)
	}
	return loginDoneView(v), nil
}
