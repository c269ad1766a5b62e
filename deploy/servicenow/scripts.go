// Package servicenow holds the scripts that run on a ServiceNow instance. docs/servicenow.md says how they get there.
package servicenow

import _ "embed" // for the scripts

var (
	// Include is the script include Stackyard.
	//
	//go:embed Stackyard.js
	Include string

	// Submit is the business rule that sends request items.
	//
	//go:embed submit.js
	Submit string

	// Decide is the business rule that sends approvers' decisions.
	//
	//go:embed decide.js
	Decide string
)
