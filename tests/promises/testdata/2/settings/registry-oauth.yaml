settings:
  application.id: unreleased
  bootstrap.servers: embedded
  schema.registry.url: https://registry.example
  schema.registry.bearer.auth.issuer.endpoint.url: https://login.example/token
  schema.registry.bearer.auth.client.id: client
  schema.registry.bearer.auth.client.secret: example
  schema.registry.bearer.auth.scope: read write
  schema.registry.bearer.auth.logical.cluster: lsrc-1
  schema.registry.bearer.auth.identity.pool.id: pool-1
sources:
  orders: {topic: orders}
