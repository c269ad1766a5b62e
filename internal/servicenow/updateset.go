package servicenow

import (
	"encoding/xml"
	"time"
)

const insertOrUpdate = "INSERT_OR_UPDATE"

// An element is a record in an instance's XML, or one of its fields.
type element struct {
	XMLName xml.Name
	Action  string    `xml:"action,attr,omitempty"`
	Table   string    `xml:"table,attr,omitempty"`
	Text    string    `xml:",chardata"`
	Inner   []element `xml:",any"`
}

// element has a row with no fields deleted.
func (r row) element() element {
	e := element{XMLName: xml.Name{Local: r.Table}, Action: insertOrUpdate}
	if r.fields == nil {
		e.Action = "DELETE"
	}
	for _, name := range r.fields.names() {
		e.Inner = append(e.Inner, element{XMLName: xml.Name{Local: name}, Text: r.fields[name]})
	}
	e.Inner = append(e.Inner, element{XMLName: xml.Name{Local: "sys_id"}, Text: r.ID})
	return e
}

// updateSet returns a file for "Import Update Set from XML". Each is a new set, since an instance commits one only once.
func updateSet(title string, rows []row, now time.Time) (string, error) {
	id := recordID("update set", title, now.String())
	stamp := now.UTC().Format(time.DateTime)
	set := row{"sys_remote_update_set", id, fields{"name": title, "state": "loaded", "application": "global", "remote_sys_id": id, "sys_updated_on": stamp}}
	unload := element{XMLName: xml.Name{Local: "unload"}, Inner: []element{set.element()}}
	for _, r := range rows {
		change := r.element()
		payload, err := xml.Marshal(element{XMLName: xml.Name{Local: "record_update"}, Table: r.Table, Inner: []element{change}})
		if err != nil {
			return "", err
		}
		update := row{"sys_update_xml", recordID(id, r.Table, r.ID), fields{
			"name":              r.Table + "_" + r.ID,
			"target_name":       r.String(),
			"action":            change.Action,
			"payload":           xml.Header + string(payload),
			"remote_update_set": id,
			"application":       "global",
			"category":          "customer",
			"sys_updated_on":    stamp,
		}}
		unload.Inner = append(unload.Inner, update.element())
	}
	file, err := xml.MarshalIndent(unload, "", "  ")
	return xml.Header + string(file) + "\n", err
}
