# Monitor new users: the persons who open an auction in the same ten seconds in which they sign up.
settings:
  application.id: nexmark.q8
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.auction: {partitions: 4, seed: {file: data/auction.jsonl, key: id}}
  nexmark.person: {partitions: 4, seed: {file: data/person.jsonl, key: id}}
  nexmark.q8: {partitions: 4}

sources:
  auctions: {topic: nexmark.auction, value: json, timestamp: dateTime}
  persons: {topic: nexmark.person, value: json, timestamp: dateTime}

processors:
  by-seller: {from: auctions, plugin: rekey, config: {key: seller}}
  activity:
    from: [persons, by-seller]
    plugin: aggregate
    stores: [activity]
    config:
      fields:
        id: last(id) where name is not null
        name: last(name)
        auctions: count(seller)
      window: {size: 10s, grace: 4s}
      emit: final
  new-sellers:
    from: activity
    plugin: jq
    config:
      program: 'select(.name != null and .auctions > 0) | {id, name, window_start}'

sinks:
  results: {from: new-sellers, topic: nexmark.q8, value: json}
