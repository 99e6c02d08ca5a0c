openapi: 3.1.0
info:
  title: wasmstreams
  version: "1"
  description: |
    The API of one running instance. operations.md explains it.

    `token` is needed wherever it alone is listed. Routes that also list `readToken` need no token when the instance
    listens on loopback. There, a foreign `Host` or `Origin` is refused with 403 on every route.
servers:
  - url: http://127.0.0.1:8484
security:
  - token: []
  - readToken: []

paths:
  /:
    get:
      operationId: getConsole
      summary: The console.
      description: A browser that lacks the token gets the same page with status 401, and the page asks for it.
      responses:
        "200": {description: One page that holds no data., content: {text/html: {}}}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: getHealth
      summary: Whether no thread is stuck.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        "503": {$ref: "#/components/responses/Health"}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether the globals have loaded and all assigned tasks are running.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        "503": {$ref: "#/components/responses/Health"}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics for Prometheus.
      responses:
        "200": {description: The exposition format., content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/status:
    get:
      operationId: getStatus
      summary: This instance's health, tasks and counts.
      responses:
        "200":
          description: Counts run from the start of the process.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/fleet:
    get:
      operationId: getFleet
      summary: The status of every instance of the group.
      responses:
        "200":
          description: This instance comes first. One that does not answer in two seconds has an error in place of a status.
          content: {application/json: {schema: {$ref: "#/components/schemas/Fleet"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/topology:
    get:
      operationId: getTopology
      summary: The pipeline's nodes, edges and stores.
      responses:
        "200":
          description: The graph.
          content: {application/json: {schema: {$ref: "#/components/schemas/Topology"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/group:
    get:
      operationId: getGroup
      summary: The consumer group, as this instance sees it.
      responses:
        "200":
          description: It is Empty until the instance has joined, and in a pipeline of globals alone.
          content: {application/json: {schema: {$ref: "#/components/schemas/Group"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/failures:
    get:
      operationId: getFailures
      summary: The last 100 records that reached an error handler.
      parameters:
        - {name: fleet, in: query, description: Adds those of the other instances that answer., schema: {type: boolean, default: false}}
      responses:
        "200":
          description: Newest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Failures"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stores/{store}/keys:
    get:
      operationId: scanStore
      summary: A page of a store's committed entries, merged from all instances.
      parameters:
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/encoding"
        - $ref: "#/components/parameters/partition"
        - $ref: "#/components/parameters/stale"
      responses:
        "200": {$ref: "#/components/responses/Page"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}
  /v1/stores/{store}/keys/{key}:
    get:
      operationId: getStoreKey
      summary: The committed value of a key, from whichever instance has it.
      parameters:
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/encoding"
        - $ref: "#/components/parameters/partition"
        - $ref: "#/components/parameters/stale"
      responses:
        "200": {$ref: "#/components/responses/Entry"}
        "404": {$ref: "#/components/responses/Absent"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}
  /v1/globals/{store}/keys:
    get:
      operationId: scanGlobal
      summary: A page of this instance's copy of a global.
      parameters:
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/encoding"
      responses:
        "200": {$ref: "#/components/responses/Page"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}
  /v1/globals/{store}/keys/{key}:
    get:
      operationId: getGlobalKey
      summary: The value of a key in this instance's copy of a global.
      parameters:
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/encoding"
      responses:
        "200": {$ref: "#/components/responses/Entry"}
        "404": {$ref: "#/components/responses/Absent"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}
  /v1/peer/read:
    post:
      operationId: readForPeer
      summary: Reads local partitions for another instance. It is not meant for applications.
      x-internal: true
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200":
          description: An answer for each partition.
          content: {application/json: {schema: {type: array}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/plugins:
    get:
      operationId: getPlugins
      summary: The version of each plugin on this instance, and its counts.
      responses:
        "200":
          description: In order of name.
          content: {application/json: {schema: {$ref: "#/components/schemas/Plugins"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/plugins/history:
    get:
      operationId: getPluginHistory
      summary: The fleet's versions of each plugin, oldest first.
      parameters:
        - {name: plugin, in: query, description: Only this plugin., schema: {type: string}}
      responses:
        "200":
          description: Version 0 is the file's.
          content:
            application/json:
              schema:
                type: object
                required: [versions]
                properties:
                  versions: {type: array, items: {$ref: "#/components/schemas/PluginVersion"}}
        default: {$ref: "#/components/responses/SwapRefused"}
  /v1/plugins/{name}:
    put:
      operationId: swapPlugin
      summary: Replaces a plugin's module or config on every instance. See hot-swap.md.
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/pluginName"
        - $ref: "#/components/parameters/node"
        - $ref: "#/components/parameters/wait"
        - {name: rebuild, in: query, description: "Replays the globals that the plugin feeds, even if it has not changed.", schema: {type: boolean, default: false}}
        - {name: if_current, in: query, description: The SHA-256 that the plugin must have now., schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/Candidate"}
      responses:
        "200": {$ref: "#/components/responses/Published"}
        default: {$ref: "#/components/responses/SwapRefused"}
  /v1/plugins/{name}/rollback:
    post:
      operationId: rollBackPlugin
      summary: Returns a plugin to its version before the last swap.
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/pluginName"
        - $ref: "#/components/parameters/undone"
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Published"}
        default: {$ref: "#/components/responses/SwapRefused"}
  /v1/plugins/{name}/shadow:
    post:
      operationId: shadowPlugin
      summary: Compares a candidate with the live version on this instance's records.
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/pluginName"
        - $ref: "#/components/parameters/node"
        - {name: for, in: query, description: "How long, up to 1h.", schema: {type: string, default: 30s}}
      requestBody: {$ref: "#/components/requestBodies/Candidate"}
      responses:
        "200":
          description: Comes when the time is up.
          content: {application/json: {schema: {$ref: "#/components/schemas/ShadowReport"}}}
        default: {$ref: "#/components/responses/SwapRefused"}
  /v1/deployments:
    get:
      operationId: getDeployments
      summary: The versions of the whole pipeline, oldest first.
      responses:
        "200":
          description: The last 128.
          content:
            application/json:
              schema:
                type: object
                required: [versions]
                properties:
                  versions: {type: array, items: {$ref: "#/components/schemas/Deployment"}}
        default: {$ref: "#/components/responses/SwapRefused"}
    post:
      operationId: deploy
      summary: Puts a whole pipeline live on every instance. See changing.md.
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/allowDroppedStores"
        - $ref: "#/components/parameters/allowUnread"
        - $ref: "#/components/parameters/wait"
        - {name: application, in: query, description: The application.id that the instance must have., schema: {type: string}}
        - {name: if_current, in: query, description: The deployment that must be live now., schema: {type: integer, minimum: 1}}
      requestBody:
        description: The pipeline's file, of up to 4 MiB, whose settings are passed over. A module that is not sent stays as it is.
        required: true
        content:
          application/yaml: {}
          multipart/form-data:
            schema:
              type: object
              required: [pipeline]
              description: Each module is a part named module:PLUGIN.
              properties:
                pipeline: {type: string}
                settings: {type: string, description: "Digests that the command sends, so that the answer can warn of changed settings."}
      responses:
        "200": {$ref: "#/components/responses/Deployed"}
        default: {$ref: "#/components/responses/SwapRefused"}
  /v1/deployments/rollback:
    post:
      operationId: rollBackDeployment
      summary: Returns to the pipeline before the live deployment.
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/allowDroppedStores"
        - $ref: "#/components/parameters/allowUnread"
        - $ref: "#/components/parameters/undone"
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Deployed"}
        default: {$ref: "#/components/responses/SwapRefused"}
  /debug/pprof/{profile}:
    get:
      operationId: getProfile
      summary: Go's profiles, with api.profiling.
      parameters:
        - {name: profile, in: path, required: true, schema: {type: string, examples: [profile, heap, goroutine, trace]}}
      responses:
        "200": {description: "For `go tool pprof`.", content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "api.token, or else the file api.token in the state directory."}
    readToken: {type: http, scheme: bearer, description: api.read.token.}

  parameters:
    store: {name: store, in: path, required: true, schema: {type: string}}
    key: {name: key, in: path, required: true, description: "Percent-encoded, which carries any bytes.", schema: {type: string}}
    prefix: {name: prefix, in: query, description: Only keys that begin with this., schema: {type: string}}
    from: {name: from, in: query, description: The first key to include., schema: {type: string}}
    to: {name: to, in: query, description: The first key to leave out. Empty is no bound., schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    cursor: {name: cursor, in: query, description: That of the page before. Repeat the other parameters with it., schema: {type: string}}
    encoding:
      name: encoding
      in: query
      description: How key, prefix, from and to are written. Either base64 alphabet will do.
      schema: {type: string, enum: [text, base64], default: text}
    partition: {name: partition, in: query, description: Asks only this partition., schema: {type: integer, minimum: 0}}
    stale: {name: stale, in: query, description: Lets a standby answer., schema: {type: boolean, default: false}}
    pluginName: {name: name, in: path, required: true, schema: {type: string}}
    node: {name: node, in: query, description: "The processor or global whose config to replace, in place of the plugin's.", schema: {type: string}}
    undone: {name: version, in: query, description: "The version to undo, which must be live. Without it, a rollback is not undone.", schema: {type: integer, minimum: 1}}
    allowDroppedStores: {name: allow_dropped_stores, in: query, description: "The stores that may go, with spaces between.", schema: {type: string}}
    allowUnread: {name: allow_unread, in: query, description: Empties no repartition first., schema: {type: boolean, default: false}}
    wait: {name: wait, in: query, description: Answers once every instance has passed probation., schema: {type: boolean, default: true}}

  requestBodies:
    Candidate:
      description: The module may be as large as the plugin's limits.module, and the config 128 KiB. What is left out stays.
      required: true
      content:
        application/wasm: {}
        multipart/form-data:
          schema:
            type: object
            properties:
              module: {contentMediaType: application/wasm}
              config: {type: string, description: "YAML or JSON. It may repeat a ${…} of the pipeline's file in its place, and have no other."}

  responses:
    Published:
      description: The version was published. Only the outcome live is a success.
      content: {application/json: {schema: {$ref: "#/components/schemas/PluginVersion"}}}
    Deployed:
      description: The deployment went live. Its outcome says how it has fared since.
      content: {application/json: {schema: {$ref: "#/components/schemas/Deployment"}}}
    SwapRefused:
      description: >-
        As Error, and 403 for a pinned plugin or plugins.swap false, 409 when another change came first or there is
        nothing to roll back to, 422 for a version that does not load, 503 while the instance starts.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Error:
      description: >-
        400 for a bad parameter, 401 for a missing or wrong token, 403 for a foreign site or a token that only reads,
        404 for an unknown name, 413 for a body that is too large.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Absent:
      description: Every partition says that it lacks the key, or there is no such store.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unavailable:
      description: A partition that the answer needs is moving, restoring or out of reach.
      headers: {Retry-After: {description: Seconds., schema: {type: integer}}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Health:
      description: 200 if the probe passes, else 503.
      content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
    Entry:
      description: The key and its value.
      headers: {Wasmstreams-Partition: {description: Where a store holds the key., schema: {type: integer}}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Entry"}}}
    Page:
      description: Entries in order of key bytes, then of partition. A page also ends after about 1 MiB.
      content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
    Bytes:
      description: Text when it is UTF-8, else base64.
      oneOf:
        - {type: [string, "null"]}
        - {type: object, required: [base64], properties: {base64: {type: string}}}
    Entry:
      type: object
      required: [key, value]
      properties:
        key: {$ref: "#/components/schemas/Bytes"}
        value: {description: "JSON for a document, and for bytes that are JSON. Other bytes are as in Bytes."}
        partition: {type: integer, description: In the scan of a store.}
    Page:
      type: object
      required: [entries]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        cursor: {type: string, description: Absent on the last page.}
    Health:
      type: object
      required: [state, healthy, ready, problems]
      properties:
        state: {$ref: "#/components/schemas/InstanceState"}
        healthy: {type: boolean}
        ready: {type: boolean}
        problems: {type: array, items: {type: string}}
    InstanceState: {type: string, enum: [starting, loading, joining, restoring, running, stuck, stopping]}
    Status:
      type: object
      required: [application, process_id, endpoint, guarantee, started, time, state, healthy, ready, problems, lag, records, tasks, globals, nodes, plugins]
      properties:
        application: {type: string}
        process_id: {type: string}
        endpoint: {type: string}
        guarantee: {type: string}
        started: {type: string, format: date-time}
        time: {type: string, format: date-time}
        state: {$ref: "#/components/schemas/InstanceState"}
        healthy: {type: boolean}
        ready: {type: boolean}
        problems: {type: array, items: {type: string}}
        deployment: {type: integer, description: "The one that the instance runs, or 0."}
        unreachable_brokers: {type: array, items: {type: string}}
        lag: {type: integer, description: Offsets that the running tasks have left.}
        records:
          type: object
          description: What went into and out of the tasks, leaving out repartitions.
          properties:
            in: {type: integer}
            out: {type: integer}
            skipped: {type: integer}
            dead_lettered: {type: integer}
            late: {type: integer}
            dropped: {type: integer}
        commits: {type: integer}
        aborts: {type: integer}
        tasks: {type: array, items: {$ref: "#/components/schemas/Task"}}
        globals:
          type: array
          items:
            type: object
            properties: {name: {type: string}, loaded: {type: boolean}, lag: {type: integer}}
        nodes:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              in: {type: integer}
              out: {type: integer}
              skipped: {type: integer}
              dead_lettered: {type: integer}
              late: {type: integer}
              dropped: {type: integer}
              lag: {type: integer}
        plugins: {type: array, items: {$ref: "#/components/schemas/Plugin"}}
        cache_bytes: {type: integer}
        disk_bytes: {type: integer}
    Task:
      type: object
      required: [id, thread, standby, state, lag, inputs]
      properties:
        id: {type: string, examples: ["0_3"]}
        thread: {type: integer}
        standby: {type: boolean}
        state: {type: string, enum: [created, restoring, running]}
        restore_remaining: {type: integer, description: Changelog offsets left to read.}
        restore_total: {type: integer, description: The most that were left in this restore.}
        lag: {type: integer}
        inputs:
          type: array
          items:
            type: object
            properties: {topic: {type: string}, position: {type: integer}, lag: {type: integer}}
        watermarks:
          type: array
          items:
            type: object
            properties:
              node: {type: string}
              time: {type: [integer, "null"], description: In epoch milliseconds.}
              held_back_by: {type: string, description: The partition that must move on for the time to., examples: ["orders[2]"]}
    Fleet:
      type: object
      required: [instances]
      properties:
        instances:
          type: array
          items:
            type: object
            required: [process_id, endpoint]
            properties:
              process_id: {type: string}
              endpoint: {type: string}
              status: {$ref: "#/components/schemas/Status"}
              error: {type: string}
    Plugins:
      type: object
      required: [plugins, swap]
      properties:
        plugins: {type: array, items: {$ref: "#/components/schemas/Plugin"}}
        swap: {type: boolean, description: The setting plugins.swap.}
    Plugin:
      type: object
      description: The counts cover all versions.
      required: [name, sha256, roles]
      properties:
        name: {type: string}
        sha256: {type: string}
        pinned: {type: boolean}
        version: {type: integer, description: 0 until the first swap.}
        state: {type: string, enum: [probation, live]}
        can_roll_back: {type: boolean}
        roles: {type: array, items: {type: string}}
        calls: {type: integer}
        records: {type: integer}
        seconds: {type: number}
        errors: {type: integer}
        memory_bytes: {type: integer}
        dropped_logs: {type: integer}
        counters: {type: object, additionalProperties: {type: integer}}
        gauges: {type: object, additionalProperties: {type: number}}
    VersionState: {type: string, enum: [pending, rebuilding, probation, live, failed, rolled_back, replaced, preparing, ready, waiting, refused]}
    Cutover:
      type: object
      description: The first offset that a version was given.
      required: [topic, partition, offset]
      properties:
        topic: {type: string}
        partition: {type: integer}
        offset: {type: integer}
    PluginVersion:
      type: object
      required: [plugin, version, sha256, origin, outcome, cutovers, instances]
      properties:
        plugin: {type: string}
        version: {type: integer}
        sha256: {type: string, description: Of the module.}
        time: {type: string, format: date-time}
        origin: {type: string, enum: [file, swap, reload, deploy, deployment, rollback]}
        rebuild: {type: boolean}
        outcome: {$ref: "#/components/schemas/VersionState"}
        reason: {type: string, description: Why it failed or was rolled back.}
        warnings: {type: array, items: {type: string}}
        cutovers: {type: array, items: {$ref: "#/components/schemas/Cutover"}}
        instances:
          type: array
          items:
            type: object
            required: [process_id, state]
            properties:
              process_id: {type: string}
              endpoint: {type: string}
              state: {$ref: "#/components/schemas/VersionState"}
              error: {type: string}
              pause_us: {type: integer, description: "The longest that a thread stood still, beyond its commit."}
              globals: {type: array, items: {$ref: "#/components/schemas/Cutover"}}
    Deployment:
      type: object
      required: [version, sha256, time, origin, outcome, cutovers, instances]
      properties:
        version: {type: integer}
        sha256: {type: string, description: Of the pipeline with its modules.}
        time: {type: string, format: date-time}
        origin: {type: string, enum: [deploy, reload, deployment, rollback]}
        outcome: {$ref: "#/components/schemas/VersionState"}
        reason: {type: string, description: "Why it was refused, failed or was rolled back."}
        warnings: {type: array, items: {type: string}}
        cutovers: {type: array, items: {$ref: "#/components/schemas/Cutover"}}
        instances: {$ref: "#/components/schemas/PluginVersion/properties/instances"}
    ShadowReport:
      type: object
      required: [plugin, sha256, compared, differing, errors, samples]
      properties:
        plugin: {type: string}
        sha256: {type: string}
        compared: {type: integer}
        differing: {type: integer, description: Includes errors.}
        errors: {type: integer}
        differing_writes: {type: integer}
        relative_cost: {type: number, description: 0 when unknown.}
        samples:
          type: array
          items:
            type: object
            properties:
              node: {type: string}
              topic: {type: string}
              partition: {type: integer}
              offset: {type: integer}
              input: {type: string}
              live: {type: array, items: {type: string}}
              candidate: {type: array, items: {type: string}}
    Topology:
      type: object
      required: [hash, nodes, edges, stores]
      properties:
        hash: {type: string}
        dead_letter_topic: {type: string}
        nodes:
          type: array
          items:
            type: object
            required: [id, name, kind, on_error]
            properties:
              id: {type: string, examples: ["source:orders"]}
              name: {type: string}
              kind: {type: string, enum: [source, processor, sink]}
              subtopology: {type: integer}
              subtopology_name: {type: string, description: "Unlike the number, it stays when other parts of the pipeline change."}
              global: {type: boolean}
              repartition: {type: boolean}
              topic: {type: string}
              topics: {type: array, items: {type: string}}
              timestamp: {type: array, items: {type: string}}
              key: {type: string, description: A format.}
              value: {type: string, description: A format.}
              plugin: {type: string}
              on_error: {type: string}
              stores: {type: array, items: {type: string}}
              globals: {type: array, items: {type: string}}
              gives: {type: string, enum: [events, table]}
              routed_by: {type: string, description: "The field of the value that a repartition goes by, if not the key."}
              repartition_added_because: {type: string}
        edges:
          type: array
          items:
            type: object
            required: [from, to]
            properties: {from: {type: string}, to: {type: string}, output: {type: string}, topic: {type: string}}
        stores:
          type: array
          items:
            type: object
            required: [name]
            properties:
              name: {type: string}
              subtopology: {type: integer}
              global: {type: boolean}
              changelog: {type: string}
              ttl_ms: {type: integer}
    Group:
      type: object
      required: [id, state, generation, members]
      properties:
        id: {type: string}
        state: {type: string, enum: [Empty, PreparingRebalance, CompletingRebalance, Stable, Dead]}
        state_since: {type: string, format: date-time}
        protocol_type: {type: string}
        protocol: {type: string}
        generation: {type: integer}
        leader: {type: string, description: A member id.}
        members:
          type: array
          items:
            type: object
            required: [member_id]
            properties:
              member_id: {type: string}
              instance_id: {type: string}
              client_host: {type: string}
              process_id: {type: string}
              endpoint: {type: string}
              threads: {type: integer}
              active: {type: array, items: {type: string}}
              standby: {type: array, items: {type: string}}
    Failures:
      type: object
      required: [failures]
      properties:
        failures:
          type: array
          items:
            type: object
            required: [time, endpoint, node, stage, error, outcome, topic, partition, offset, key, value]
            properties:
              time: {type: string, format: date-time}
              endpoint: {type: string}
              node: {type: string}
              plugin: {type: string}
              stage: {type: string, enum: [deserialize, timestamp, process, serialize, produce]}
              error: {type: string}
              stack: {type: array, items: {type: string}}
              outcome: {type: string, enum: [skipped, dead_lettered, stopped]}
              topic: {type: string, description: Empty for a timer.}
              partition: {type: integer}
              offset: {type: integer}
              key: {$ref: "#/components/schemas/Bytes", description: Cut to 1 KiB.}
              value: {$ref: "#/components/schemas/Bytes", description: Cut to 1 KiB.}
