//go:build systems

package e2e

import (
	"net/http"
	"os/exec"
	"testing"

	"github.com/stackyard/stackyard/api"
)

// withMoto starts a stand-in for AWS's APIs, and points the workspace at it. Requests to the system go to S3.
func withMoto(t *testing.T) (*user, system) {
	port := freePort(t)
	s3 := system{t: t, url: "http://127.0.0.1:" + port, client: http.DefaultClient}
	s3.header = http.Header{"Authorization": {"AWS4-HMAC-SHA256 Credential=made-up/20260101/us-east-1/s3/aws4_request, Signature=0"}}
	keepRunning(t, exec.Command("moto_server", "-H", "127.0.0.1", "-p", port))
	s3.await("/moto-api/")

	u := ready(t)
	u.changeWorkspace(api.WorkspaceChange{Env: api.Values{
		"AWS_ENDPOINT_URL":          value(s3.url),
		"HTTP_PROXY":                value(s3.url), // for requests to a bucket's own host name
		"HTTPS_PROXY":               value(s3.url),
		"AWS_EC2_METADATA_DISABLED": value("true"),
		"AWS_REGION":                value("us-east-1"),
		"AWS_ACCESS_KEY_ID":         value("made-up"),
		"AWS_SECRET_ACCESS_KEY":     secret("made-up-secret"),
	}})
	return u, s3
}

func TestOnAWSABucketLivesItsLifeBesideASibling(t *testing.T) {
	t.Parallel()
	u, s3 := withMoto(t)
	u.publish("bucket", api.EngineTofu, files{"main.tf": `
variable "name" { type = string }
resource "aws_s3_bucket" "this" {
  bucket        = var.name
  force_destroy = true
}
resource "aws_s3_bucket_versioning" "this" {
  bucket = aws_s3_bucket.this.bucket
  versioning_configuration { status = "Enabled" }
}`})
	u.publish("object", api.EngineTofu, files{"main.tf": `
resource "aws_s3_object" "page" {
  bucket  = "second"
  key     = "index.html"
  content = "hello"
}`})
	order := u.order("bucket", inputs{"name": "first"})
	sibling := u.provision("bucket", inputs{"name": "sibling"})
	id := u.succeeds(order).StackID
	s3.do("PUT /sibling/kept", "hello")
	siblingNow := func() string {
		return u.state(sibling) + s3.do("GET /sibling?versioning", "") + s3.do("GET /sibling/kept", "")
	}
	before := siblingNow()

	replaced := u.succeeds(u.approve(u.rename(id, "second")))
	equal(t, "changes", replaced.Changes, api.Changes{Replace: 2})
	equal(t, "the first bucket exists", s3.has("/first"), false)

	s3.do("PUT /second?versioning", "<VersioningConfiguration><Status>Suspended</Status></VersioningConfiguration>")
	equal(t, "findings", u.check(id), []string{"aws_s3_bucket_versioning.this will_revert update"})
	u.succeeds(u.update(id, nil))
	contains(t, s3.do("GET /second?versioning", ""), "Enabled")

	tenant := u.provision("object", nil)
	contains(t, u.reaches(u.destroy(id), api.RunStatusFailed).Message, tenant, "aws_s3_object.page")
	equal(t, "the object", s3.do("GET /second/index.html", ""), "hello")
	u.succeeds(u.destroy(tenant))

	u.succeeds(u.destroy(id))
	equal(t, "the second bucket exists", s3.has("/second"), false)
	equal(t, "the sibling", siblingNow(), before)
}

func TestOnAWSEachKindOfObjectHasOneOwnerUnderEachSpelling(t *testing.T) {
	t.Parallel()
	u, _ := withMoto(t)
	u.publish("objects", api.EngineTerraform, testdata("aws-objects"))
	u.publish("zone", api.EngineTerraform, files{"main.tf": `
resource "aws_route53_zone" "this" {
  name          = "example.com"
  force_destroy = true
}
output "id" { value = aws_route53_zone.this.zone_id }`})
	zone := u.provision("zone", nil)
	zoneID := u.output(zone, "id")
	owner := u.provision("objects", inputs{"zone_id": zoneID})
	second := u.order("objects", inputs{"zone_id": "/hostedzone/" + zoneID, "respelled": true})
	u.ownsEveryRow("aws", owner, second, "aws_cloudwatch_metric_alarm") // moto lacks the protocol that the provider has for alarms
	contains(t, u.reaches(u.destroy(zone), api.RunStatusFailed).Message, owner, "aws_route53_record.this")
}
