settings:
  application.id: unreleased
  bootstrap.servers: embedded
  accept.data.loss: [orders]
topics:
  copies: {config: {retention.ms: 86400000}}
sources:
  orders: {topic: orders, partitioner: crc32}
sinks:
  copies: {from: orders, topic: copies}
