// Package differential holds only tests, behind the tag ci, which give the same
// random input to the built-in plugins and to Kafka Streams or SQLite. They need
// Java 17, Maven and sqlite3.
package differential
