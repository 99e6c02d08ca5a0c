openapi: 3.1.0
info:
  title: wasmstreams
  version: "1"
  description: |
    The API of one running instance. api.md explains it.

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
      summary: The status of every instance of the group, their totals, and the lag as the brokers have it.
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
        - {name: node, in: query, description: Only those of the node with this id., schema: {type: string}}
        - $ref: "#/components/parameters/exact"
      responses:
        "200":
          description: Newest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Failures"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/fatal:
    get:
      operationId: getFatal
      summary: The last error that has stopped each instance.
      parameters:
        - {name: wait, in: query, description: "Answers after 25 seconds, or as soon as this instance stops on an error.", schema: {type: boolean, default: false}}
      responses:
        "200":
          description: Newest first. They outlast restarts.
          content: {application/json: {schema: {$ref: "#/components/schemas/FatalErrors"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/dead-letters:
    get:
      operationId: getDeadLetters
      summary: A page of the dead-letter topic. See dead-letters.md.
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 50}}
        - $ref: "#/components/parameters/cursor"
        - {name: node, in: query, description: "Only letters that failed at the node with this name or id.", schema: {type: string}}
        - {name: error, in: query, description: Only letters whose exception or message has this text., schema: {type: string}}
      responses:
        "200":
          description: Newest first. A page reads a bounded part of the topic, so it can be short or empty and still have a cursor.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetterPage"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/dead-letters/replay:
    post:
      operationId: replayDeadLetters
      summary: Has the tasks take dead letters up again, each only once.
      security: [{token: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [topic_id, letters]
              properties:
                topic_id: {type: string, description: As the page gave it.}
                letters: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/LetterPlace"}}
      responses:
        "200":
          description: It is safe to repeat the request. 409 means that the topic was deleted since the page was read.
          content: {application/json: {schema: {$ref: "#/components/schemas/Replay"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}:
    get:
      operationId: getNode
      summary: A node's configs, stores, watermarks and recent failures.
      parameters:
        - $ref: "#/components/parameters/nodeId"
      responses:
        "200":
          description: Its counts and cost are in /v1/fleet.
          content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/sample:
    get:
      operationId: sampleNode
      summary: The node's next inputs on all instances, each with its outputs.
      parameters:
        - $ref: "#/components/parameters/nodeId"
        - {name: for, in: query, description: "The longest to wait, up to 10s.", schema: {type: string, default: 1s}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50, default: 10}}
      responses:
        "200":
          description: Records are copied only while a request waits. 429 means that 16 are waiting already.
          content: {application/json: {schema: {$ref: "#/components/schemas/Sample"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/code:
    get:
      operationId: getCode
      summary: The node's jq program, or the main file of its script.
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/nodeId"
      responses:
        "200":
          description: 422 means that the node has neither.
          content: {application/json: {schema: {$ref: "#/components/schemas/Code"}}}
        default: {$ref: "#/components/responses/SwapRefused"}
  /v1/nodes/{node}/edit/diff:
    post:
      operationId: diffEdit
      summary: Says what an edit would do, and changes nothing.
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/nodeId"
      requestBody: {$ref: "#/components/requestBodies/Edit"}
      responses:
        "200":
          description: The edit loads.
          content: {application/json: {schema: {$ref: "#/components/schemas/EditPreview"}}}
        default: {$ref: "#/components/responses/SwapRefused"}
  /v1/nodes/{node}/edit/shadow:
    post:
      operationId: shadowEdit
      summary: Compares an edit with the live code on every instance.
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/nodeId"
        - {name: for, in: query, description: "How long, up to 1h.", schema: {type: string, default: 30s}}
      requestBody: {$ref: "#/components/requestBodies/Edit"}
      responses:
        "200":
          description: Comes when the time is up.
          content: {application/json: {schema: {$ref: "#/components/schemas/ShadowReport"}}}
        default: {$ref: "#/components/responses/SwapRefused"}
  /v1/nodes/{node}/edit/deploy:
    post:
      operationId: deployEdit
      summary: Puts an edit live, as a swap of the node's plugin.
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/nodeId"
        - $ref: "#/components/parameters/requestId"
        - $ref: "#/components/parameters/wait"
      requestBody: {$ref: "#/components/requestBodies/Edit"}
      responses:
        "200":
          description: The version was published. It also has the patch.
          content: {application/json: {schema: {$ref: "#/components/schemas/PluginVersion"}}}
        default: {$ref: "#/components/responses/SwapRefused"}
  /v1/stores/{store}/size:
    get:
      operationId: measureStore
      summary: Counts a store's entries on all instances.
      parameters:
        - $ref: "#/components/parameters/store"
      responses:
        "200":
          description: Each partition is counted for at most 20 ms.
          content: {application/json: {schema: {$ref: "#/components/schemas/Size"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/globals/{store}/size:
    get:
      operationId: measureGlobal
      summary: Counts the entries of this instance's copy of a global.
      parameters:
        - $ref: "#/components/parameters/store"
      responses:
        "200":
          description: It is counted for at most 20 ms.
          content: {application/json: {schema: {$ref: "#/components/schemas/Size"}}}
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
        - $ref: "#/components/parameters/exact"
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
        - $ref: "#/components/parameters/exact"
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
        - $ref: "#/components/parameters/exact"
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
        - $ref: "#/components/parameters/exact"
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
  /v1/peer/shadow:
    post:
      operationId: shadowForPeer
      summary: Takes part in the shadow of another instance. It is not meant for applications.
      x-internal: true
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200":
          description: This instance's report.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/peer/candidate:
    post:
      operationId: candidateForPeer
      summary: Hands another instance the candidate of a running shadow. It is not meant for applications.
      x-internal: true
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200":
          description: The candidate.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/requests/{id}:
    get:
      operationId: getRequest
      summary: What has become of a swap, deployment or rollback that had a request_id.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: Any instance can answer. An id that was not received is refused from then on.
          content: {application/json: {schema: {$ref: "#/components/schemas/RequestOutcome"}}}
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
        - $ref: "#/components/parameters/requestId"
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
        - $ref: "#/components/parameters/requestId"
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Published"}
        default: {$ref: "#/components/responses/SwapRefused"}
  /v1/plugins/{name}/shadow:
    post:
      operationId: shadowPlugin
      summary: Compares a candidate with the live version on every instance's records.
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
        - $ref: "#/components/parameters/requestId"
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
        - $ref: "#/components/parameters/requestId"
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
    exact: {name: exact, in: query, description: Gives each key and value as a Datum., schema: {type: boolean, default: false}}
    nodeId: {name: node, in: path, required: true, schema: {type: string, examples: ["processor:totals"]}}
    requestId:
      name: request_id
      in: query
      description: A new random id. The request then goes on if its connection drops, and /v1/requests/{id} tells its outcome.
      schema: {type: string, pattern: "^[A-Za-z0-9_-]{8,64}$"}
    pluginName: {name: name, in: path, required: true, schema: {type: string}}
    node: {name: node, in: query, description: "The processor or global whose config to replace, in place of the plugin's.", schema: {type: string}}
    undone: {name: version, in: query, description: "The version to undo, which must be live. Without it, a rollback is not undone.", schema: {type: integer, minimum: 1}}
    allowDroppedStores: {name: allow_dropped_stores, in: query, description: "The stores that may go, with spaces between.", schema: {type: string}}
    allowUnread: {name: allow_unread, in: query, description: Empties no repartition first., schema: {type: boolean, default: false}}
    wait: {name: wait, in: query, description: Answers once every instance has passed probation., schema: {type: boolean, default: true}}

  requestBodies:
    Edit:
      description: Up to 1 MiB. The answer is 409 if the deployment or the plugin has changed since the code was read.
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [text, base]
            properties:
              text: {type: string, description: "It may use only the ${…} and the imports that the code has already."}
              base: {type: string, description: As it came with the code.}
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
      description: Text when it is UTF-8, else base64. It is a Datum only with the parameter exact.
      oneOf:
        - {type: [string, "null"]}
        - {type: object, required: [base64], properties: {base64: {type: string}}}
        - {$ref: "#/components/schemas/Datum"}
    Datum:
      type: object
      description: A key or a value as a string, so that no parser of JSON can round, reorder or drop a part of it.
      required: [kind, text, size]
      properties:
        kind:
          type: string
          description: The text is JSON for a document. Raw bytes are text if they are UTF-8, and else bytes, in base64.
          enum: ["null", document, text, bytes]
        text: {type: string}
        size: {type: integer, description: The bytes of the whole.}
        cut: {type: boolean, description: The text is only the start.}
        redacted: {type: boolean, description: "The value of a ${…} was replaced with that reference."}
    Partial: {type: boolean, description: Some instance of the group did not answer.}
    Missing:
      type: array
      description: Those instances.
      items:
        type: object
        required: [process_id, endpoint, error]
        properties: {process_id: {type: string}, endpoint: {type: string}, error: {type: string}}
    Entry:
      type: object
      required: [key, value]
      properties:
        key: {$ref: "#/components/schemas/Bytes"}
        value: {description: "JSON for a document, and for bytes that are JSON. Other bytes are as in Bytes. A Datum with the parameter exact."}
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
              seconds: {type: number, description: "The time in the node's own calls to its processor, formats and handler."}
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
      required: [instances, partial, missing, lag, totals]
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
        partial: {$ref: "#/components/schemas/Partial"}
        missing: {$ref: "#/components/schemas/Missing"}
        lag:
          type: object
          description: End offsets against committed ones, as in `group describe`. It covers instances that are dead.
          required: [total, partitions]
          properties:
            total: {type: [integer, "null"], description: Null when error says why it is unknown.}
            error: {type: string}
            partitions:
              type: array
              items:
                type: object
                properties:
                  node: {type: string}
                  topic: {type: string}
                  partition: {type: integer}
                  committed: {type: [integer, "null"]}
                  end: {type: integer}
                  lag: {type: integer}
        totals: {$ref: "#/components/schemas/Totals"}
    Totals:
      type: object
      description: The counts of all instances. One that has died or restarted stays in them as this instance last saw it.
      required: [since, records, seconds, nodes]
      properties:
        since: {type: string, format: date-time, description: When this instance started. No count falls while it is the same.}
        records: {$ref: "#/components/schemas/Status/properties/records"}
        seconds: {type: number, description: The sum over the nodes.}
        nodes:
          type: array
          description: Every instance reads all of a global, so its nodes have this instance's counts.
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
              seconds: {type: number}
              lag: {type: integer, description: "Of a source, if known. A global's is that of the instance which is furthest behind."}
              removed: {type: boolean, description: The pipeline no longer has the node.}
              watermark: {$ref: "#/components/schemas/TaskWatermark", description: The earliest of all tasks.}
    TaskWatermark:
      type: object
      required: [time, behind_ms, held_back_by, task, endpoint]
      properties:
        time: {type: [integer, "null"], description: In epoch milliseconds.}
        behind_ms: {type: [integer, "null"], description: How far it trails the clock.}
        held_back_by: {type: string, examples: ["orders[2]"]}
        task: {type: string}
        endpoint: {type: string}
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
    EarlierCode:
      type: object
      required: [version, sha256]
      properties:
        version: {type: [integer, "null"], description: "The version that brought the code. 0 is the file's, and null one that has left the history."}
        sha256: {type: string}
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
        current: {type: boolean, description: True for the version in force.}
        rollback_to: {$ref: "#/components/schemas/EarlierCode", description: What a rollback of the current version would bring back.}
        restores: {$ref: "#/components/schemas/EarlierCode", description: What this rollback has brought back.}
        patch: {$ref: "#/components/schemas/EditPreview/properties/patch", description: In the answer to an edit.}
        patch_error: {$ref: "#/components/schemas/EditPreview/properties/patch_error"}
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
        current: {type: boolean, description: True for the version in force.}
        rollback_to: {$ref: "#/components/schemas/EarlierCode", description: What a rollback of the current version would bring back.}
        restores: {$ref: "#/components/schemas/EarlierCode", description: What this rollback has brought back.}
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
        instances:
          type: array
          description: Those that took part.
          items:
            type: object
            properties: {process_id: {type: string}, endpoint: {type: string}, compared: {type: integer}, differing: {type: integer}}
        partial: {$ref: "#/components/schemas/Partial"}
        missing: {$ref: "#/components/schemas/Missing"}
        samples:
          type: array
          items:
            type: object
            properties:
              endpoint: {type: string}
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
              topics: {type: array, items: {type: string}, description: "A sink's patterns, or a source's list or pattern."}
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
        partial: {$ref: "#/components/schemas/Partial"}
        missing: {$ref: "#/components/schemas/Missing"}
    FatalErrors:
      type: object
      required: [errors, partial, missing]
      properties:
        errors:
          type: array
          items:
            type: object
            required: [time, process_id, endpoint, error]
            properties:
              time: {type: string, format: date-time}
              process_id: {type: string}
              endpoint: {type: string}
              error: {type: string}
              failure: {$ref: "#/components/schemas/Failures/properties/failures/items", description: "The record at fault, if any. Its key and value are each a Datum."}
        stopping: {type: boolean, description: This instance is stopping on the first error.}
        partial: {$ref: "#/components/schemas/Partial"}
        missing: {$ref: "#/components/schemas/Missing"}
    LetterPlace:
      type: object
      description: Where a letter lies in the dead-letter topic.
      required: [partition, offset]
      properties: {partition: {type: integer}, offset: {type: integer}}
    DeadLetter:
      type: object
      required: [letter, time, node, exception, message, topic, partition, offset, state, key, value]
      properties:
        letter: {$ref: "#/components/schemas/LetterPlace"}
        time: {type: string, format: date-time}
        node: {type: string}
        exception: {type: string}
        message: {type: string}
        topic: {type: string}
        partition: {type: integer}
        offset: {type: integer}
        state: {type: string, enum: [new, waiting, replayed, refused]}
        reason: {type: string, description: Why it is refused.}
        key: {$ref: "#/components/schemas/Datum", description: Cut to 4 KiB.}
        value: {$ref: "#/components/schemas/Datum", description: Cut to 4 KiB.}
    DeadLetterPage:
      type: object
      required: [topic, topic_id, letters]
      properties:
        topic: {type: string}
        topic_id: {type: string}
        letters: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
        cursor: {type: string, description: Absent on the last page.}
    Replay:
      type: object
      required: [asked, letters]
      properties:
        asked: {type: integer, description: The letters that nobody had asked for before.}
        letters: {type: array, description: "Those that were found, with their state now.", items: {$ref: "#/components/schemas/DeadLetter"}}
    Node:
      type: object
      required: [id, name, kind, configs, stores, watermarks, failures, partial, missing]
      properties:
        id: {type: string}
        name: {type: string}
        kind: {type: string, enum: [source, processor, sink]}
        configs:
          type: array
          items:
            type: object
            properties:
              role: {type: string, enum: [processor, key, value, on_error]}
              plugin: {type: string}
              version: {type: integer}
              config: {type: string, description: "JSON, with each ${…} as it was written, and what looks like a secret as (hidden)."}
        stores:
          type: array
          items: {type: object, properties: {name: {type: string}, global: {type: boolean}}}
        language: {$ref: "#/components/schemas/Code/properties/language", description: Absent if the node has no code to edit.}
        watermarks: {type: array, description: "That of each task, the earliest first.", items: {$ref: "#/components/schemas/TaskWatermark"}}
        failures: {type: array, description: The last 20., items: {$ref: "#/components/schemas/Failures/properties/failures/items"}}
        partial: {$ref: "#/components/schemas/Partial"}
        missing: {$ref: "#/components/schemas/Missing"}
    Sample:
      type: object
      required: [samples, partial, missing]
      properties:
        samples:
          type: array
          items:
            type: object
            required: [time, endpoint, topic, partition, offset, in, out, more_out]
            properties:
              time: {type: string, format: date-time}
              endpoint: {type: string}
              topic: {type: string, description: Where the task had read the input. Empty for a timer.}
              partition: {type: integer}
              offset: {type: integer}
              in: {description: Null for a timer., oneOf: [{$ref: "#/components/schemas/SampledRecord"}, {type: "null"}]}
              out: {type: array, description: The first 10 outputs., items: {$ref: "#/components/schemas/SampledRecord"}}
              more_out: {type: integer}
        partial: {$ref: "#/components/schemas/Partial"}
        missing: {$ref: "#/components/schemas/Missing"}
    SampledRecord:
      type: object
      required: [key, value, timestamp, headers]
      properties:
        key: {$ref: "#/components/schemas/Datum", description: Cut to 4 KiB.}
        value: {$ref: "#/components/schemas/Datum", description: Cut to 4 KiB.}
        timestamp: {type: integer}
        headers:
          type: array
          description: The first 16, each cut to 256 bytes.
          items: {type: object, properties: {key: {type: string}, value: {$ref: "#/components/schemas/Datum"}}}
        output: {type: string, description: Absent for the main output.}
    Size:
      type: object
      required: [entries, bytes, at_least, partial, missing]
      properties:
        entries: {type: integer, description: Includes those that a plugin keeps for itself.}
        bytes: {type: integer, description: Of the keys and values.}
        at_least: {type: boolean, description: Some entries were not counted.}
        partial: {$ref: "#/components/schemas/Partial"}
        missing: {$ref: "#/components/schemas/Missing"}
    Code:
      type: object
      required: [language, text, plugin, file, base, nodes]
      properties:
        language: {type: string, enum: [jq, typescript, javascript, python]}
        text: {type: string, description: "With each ${…} as it was written."}
        plugin: {type: string}
        file: {type: string, description: "Where it is written, from the pipeline's folder."}
        base: {type: string, description: Send it with an edit.}
        nodes: {type: array, description: The ids of all that an edit changes., items: {type: string}}
    EditPreview:
      type: object
      required: [changes, nodes, state, patch]
      properties:
        changes: {type: boolean}
        nodes:
          type: array
          items: {type: object, properties: {node: {type: string}, change: {type: string}}}
        state:
          type: array
          description: As `wasmstreams diff --json` prints it.
          items:
            type: object
            properties:
              kind: {type: string, enum: [store, repartition, input]}
              name: {type: string}
              fate: {type: string, enum: [kept, new, migrated, emptied, drained, dropped, refused]}
              reasons: {type: array, items: {type: string}}
              ways: {type: array, items: {type: string}}
        refusal: {type: string, description: Why the edit could not go live.}
        patch: {type: string, description: "A unified diff of the instance's files, for `patch -p1` in the pipeline's folder."}
        patch_error: {type: string, description: Why there is no patch.}
    RequestOutcome:
      type: object
      required: [state]
      properties:
        state:
          type: string
          description: Nothing has changed after refused or not_received. Ask again after running or unknown.
          enum: [running, done, refused, not_received, unknown]
        result:
          description: For done. Its outcome is as of now.
          anyOf: [{$ref: "#/components/schemas/PluginVersion"}, {$ref: "#/components/schemas/Deployment"}]
        error: {type: string}
