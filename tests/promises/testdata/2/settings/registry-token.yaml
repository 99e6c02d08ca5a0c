# client.key was made for this file alone, since check opens it.
settings:
  application.id: unreleased
  bootstrap.servers: embedded
  schema.registry.url: https://registry.example
  schema.registry.bearer.auth.token: example
  schema.registry.ssl.certificate.location: client.pem
  schema.registry.ssl.key.location: client.key
  schema.registry.ssl.key.password: example
sources:
  orders: {topic: orders}
