// Package upgrade runs an application on the last release, and upgrades it as CHANGELOG.md says.
// Its tests need git, the repository's history and Apache Kafka, and so have the build tag ci.
package upgrade
