settings:
  application.id: brokers
  bootstrap.servers: b-1.example.com:9098
  security.protocol: sasl_ssl
  sasl.mechanism: AWS_MSK_IAM
  client.rack: euw1-az1
  auto.offset.reset: by_duration:PT1H
  topic.min.insync.replicas: 2

sources:
  orders: {topic: [orders-eu, orders-us]}
  refunds: {pattern: "refunds-.*"}
