package portal

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"strings"

	"github.com/stackyard/stackyard/internal/bulk"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/form"
	"github.com/stackyard/stackyard/internal/sheet"
)

// bulkPage takes a file and previews it. The preview carries the file, so that what is ordered is what was shown.
func (s *Server) bulkPage(v *visit) (view, error) {
	o, err := s.findOffer(v)
	if err != nil || o.chosen == nil {
		return nowhereView(v), err
	}
	if v.Method == http.MethodGet {
		return bulkView(v, o), nil
	}
	confirmed := v.checked("previewed")
	file, err := base64.StdEncoding.DecodeString(v.text("previewed"))
	if err != nil || !confirmed {
		file, err = v.file("file")
	}
	var report bulk.Report
	if err == nil {
		report, err = s.Bulk.Order(v.Context(), v.actor, bulk.Order{
			Workspace: o.chosen.Name, Item: o.version.Item, Version: o.version.Name, Key: v.text("key"), Sheet: v.text("sheet"), DryRun: !confirmed, File: bytes.NewReader(file),
			Ignore: strings.FieldsFunc(v.text("ignore"), func(r rune) bool { return r == '\r' || r == '\n' }),
		})
	}
	switch {
	case err != nil:
		return bulkView(v, o), v.refuse(err)
	case confirmed:
		return v.redirect("/bulk-orders/" + report.ID)
	default:
		return previewView(v, o, report, base64.StdEncoding.EncodeToString(file)), nil
	}
}

func (s *Server) bulkOrderPage(v *visit) (view, error) {
	report, err := s.Bulk.Get(v.Context(), v.actor, v.param("id"))
	return bulkOrderView(v, report), err
}

func (s *Server) downloadSheet(v *visit) (view, error) {
	version, err := s.Catalog.Version(v.Context(), v.actor, v.param("item"), v.param("version"))
	if err != nil {
		return nil, err
	}
	file, err := bulk.EmptySheet(&version.Schema)
	if err != nil {
		return nil, err
	}
	return v.download(version.Item+".xlsx", sheet.MediaType, file)
}

func (v *visit) file(name string) ([]byte, error) {
	file, _, err := v.FormFile(name)
	if err != nil {
		missing := fault.Fields{{Path: name, Message: "is required"}}
		return nil, missing.Err()
	}
	defer file.Close()
	return io.ReadAll(file)
}

func countNew(report bulk.Report) (n int) {
	for _, row := range report.Rows {
		if row.Outcome == bulk.New {
			n++
		}
	}
	return n
}

// headingsOf returns the first row of a file that orders the offer.
func headingsOf(o offer) string {
	var names []string
	first, more := form.New(&o.version.Schema, o.chosen.Reveal().Variables.Redacted(), nil).Split()
	for _, in := range append(first, more[:min(len(more), 4)]...) {
		names = append(names, strings.TrimPrefix(in.Name, "in."))
	}
	return strings.Join(names, ",")
}
