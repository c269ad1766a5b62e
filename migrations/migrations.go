// Package migrations holds the database schema, as golang-migrate files.
// Migrations only go forward: the way back is a restore.
package migrations

import "embed"

// Files are the migrations, named NUMBER_TITLE.up.sql.
//
//go:embed *.sql
var Files embed.FS
