// Package differential holds only a test, behind the tag ci, which gives the
// same random input to the built-in plugins and to Kafka Streams. It needs Java
// 17 and Maven.
package differential
