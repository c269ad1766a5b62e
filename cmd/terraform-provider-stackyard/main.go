// Command terraform-provider-stackyard is Stackyard's provider for Terraform and OpenTofu, which start it themselves.
package main

import (
	"context"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/stackyard/stackyard/internal/tfprovider"
)

// release is set by deploy/dist.sh.
var release = "0.0.0"

func main() {
	create := func() provider.Provider { return tfprovider.Provider{Version: release} }
	options := providerserver.ServeOpts{Address: "mirror/stackyard/stackyard"} // which only labels its log
	err := providerserver.Serve(context.Background(), create, options)
	if err != nil {
		log.Fatal(err)
	}
}
