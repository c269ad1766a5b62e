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
	file, err := v.keptFile("file")
	var report bulk.Report
	if err == nil && v.problem == nil {
		report, err = s.Bulk.Order(v.Context(), v.actor, bulk.Order{
			Workspace: o.chosen.Name,
			Item:      o.version.Item,
			Version:   o.version.Name,
			Key:       v.text("key"),
			Sheet:     v.text("sheet"),
			Ignore:    v.lines("ignore"),
			Update:    v.checked("update"),
			DryRun:    !confirmed,
			File:      bytes.NewReader(file),
		})
	}
	switch {
	case err != nil || v.problem != nil:
		return bulkView(v, o), v.refuse(err)
	case confirmed:
		return v.redirect("/bulk-orders/" + report.ID)
	default:
		return previewView(v, o, report), nil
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

// keptFile returns the file that was chosen, or else the one that the form has carried. The next form carries it again.
func (v *visit) keptFile(name string) ([]byte, error) {
	if carried := v.text(name + ".kept"); carried != "" && len(v.MultipartForm.File[name]) == 0 {
		file, err := base64.StdEncoding.DecodeString(carried)
		if err != nil {
			return nil, fault.New(fault.Malformed, "The file did not arrive whole. Choose it again.")
		}
		return file, nil
	}
	file, header, err := v.FormFile(name)
	if err != nil {
		missing := fault.Fields{{Path: name, Message: "is required"}}
		return nil, missing.Err()
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if len(content) <= sheet.MaxBytes { // a larger one would make the page slower than choosing it again
		v.Form.Set(name+".kept", base64.StdEncoding.EncodeToString(content))
		v.Form.Set(name+".name", header.Filename)
	}
	return content, err
}

func countRows(report bulk.Report) (toOrder, toUpdate int) {
	for _, row := range report.Rows {
		switch {
		case row.Outcome == bulk.New:
			toOrder++
		case row.NeedsUpdate():
			toUpdate++
		}
	}
	return toOrder, toUpdate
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
