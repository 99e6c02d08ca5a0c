# What cannot stand beside the settings of everything.yaml.
settings:
  application.id: oauth
  bootstrap.servers: kafka-1:9092,kafka-2:9092
  security.protocol: sasl_plaintext
  sasl.mechanisms: OAUTHBEARER
  sasl.oauthbearer.client.id: client
  sasl.oauthbearer.client.secret: ${SECRET}
  sasl.oauthbearer.token.endpoint.url: https://login.example/token
  sasl.oauthbearer.scope: read write
  sasl.oauthbearer.extensions: cluster=a,pool=b
  schema.registry.url: https://registry.example
  schema.registry.ssl.ca.location: ca.pem
plugins:
  guest: {source: ../plugins/go, limits: {time: 1m}}
sources:
  in: {topic: in, value: guest}
sinks:
  out: {from: in, topic: out, value: json}
