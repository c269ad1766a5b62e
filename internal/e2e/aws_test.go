//go:build systems

package e2e

import (
	"testing"

	"github.com/stackyard/stackyard/api"
)

func withMoto(t *testing.T) (*user, system) {
	s3, env := startMoto(t)
	u := ready(t)
	u.setEnv(env)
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
