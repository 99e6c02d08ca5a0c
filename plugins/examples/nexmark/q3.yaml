# Local item suggestion: who sells in category 10 and lives in Oregon, Idaho or California, by auction.
settings:
  application.id: nexmark.q3
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.auction: {partitions: 4, seed: {file: data/auction.jsonl, key: id}}
  nexmark.person: {partitions: 4, seed: {file: data/person.jsonl, key: id}}
  nexmark.q3: {partitions: 4, compact: true}

sources:
  auctions: {topic: nexmark.auction, value: json, timestamp: dateTime}
  persons: {topic: nexmark.person, value: json, timestamp: dateTime}

processors:
  in-category:
    from: auctions
    plugin: jq
    config:
      program: 'select(.category == 10)'
  offers: {from: in-category, plugin: table, stores: [offers]}
  in-states:
    from: persons
    plugin: jq
    config:
      program: 'select(.state == "OR" or .state == "ID" or .state == "CA")'
  sellers: {from: in-states, plugin: table, stores: [sellers]}
  joined:
    from: [offers, sellers]
    plugin: join
    stores: [joined]
    config: {left: offers, right: sellers, foreign_key: seller}
  suggestions:
    from: joined
    plugin: jq
    config:
      program: '(.right | {name, city, state}) + {id: .left.id}'

sinks:
  results: {from: suggestions, topic: nexmark.q3, value: json}
