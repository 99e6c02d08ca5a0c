// Package nexmark holds only a test, behind the tag ci, which runs the queries of
// plugins/examples/nexmark and compares their results with SQLite's. It needs sqlite3.
package nexmark
