package module

import (
	"testing"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/tree"
)

func TestTraceFollowsAnArgumentToTheRootsVariables(t *testing.T) {
	root := Root{Dir: ".", Files: tree.Tree{
		"main.tf": {Data: []byte(`
locals {
  a = local.b
  b = "${local.a}${var.looped}"
}
data "x" "d" { filter = var.filter }
resource "x" "net" {
  cidr = var.cidr
  tags = var.tags
}
resource "x" "vm" {
  for_each = var.hosts
  name     = each.key
  image    = data.x.d.id
  net      = x.net.id
  label    = x.net.tags["a"]
  loop     = local.a
  dynamic "disk" {
    for_each = var.disks
    content { size = disk.value }
  }
}`)},
		"more.tf.json": {Data: []byte(`{"resource": {"x": {"json": {"name": "${var.json}-1"}}}}`)},
	}}
	for argument, want := range map[string][]string{
		"name": {"hosts"}, "image": {"filter"}, "net": {"cidr"}, "label": {"tags"}, "loop": {"looped"}, "disk": {"disks"}, "id": nil,
	} {
		got := root.Trace(false, map[string][]string{`x.vm["a"]`: {argument}, "x.net": {"cidr"}, "x.json": {"name"}})
		testenv.Equal(t, argument, got[`x.vm["a"]`], want)
		testenv.Equal(t, "in JSON", got["x.json"], []string{"json"})
	}
}

func TestAddressKeepsAnyKeyAsText(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		key := cty.StringVal(rapid.StringOf(rapid.RuneFrom([]rune("a${%}\"\\\n]. é"))).Draw(t, "key"))
		subscript := "[" + string(hclwrite.TokensForValue(key).Bytes()) + "]"
		text := "module.m" + subscript + ".x.y" + subscript
		if address, err := ParseAddress(text); err == nil {
			testenv.Equal(t, "address", address.String(), text)
		} else {
			t.Fatalf("%s %v", text, err)
		}
	})
	for _, text := range []string{"", "x", "x.y.z", "data.x.y", "module.m", "module.m.x", "x.y[0][1]", "x[0].y", "x.y\n}\nimport {", "x.y[var.k]"} {
		_, err := ParseAddress(text)
		testenv.Equal(t, text, err, errAddress)
	}
}
