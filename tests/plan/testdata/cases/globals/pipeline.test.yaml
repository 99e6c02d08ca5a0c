tests:
  - name: a global holds the results of each key's latest record
    steps:
      - send:
          changes:
            - {key: a, value: {after: {tier: gold}}}
            - {key: b, value: {after: {tier: gold}}}
            - {key: c, value: {after: {tier: gold}}}
            - {key: d, value: {after: {tier: gold}}}
        globals: {active: {a: {tier: gold}, b: {tier: gold}, c: {tier: gold}, d: {tier: gold}}}
      - send:
          changes:
            - {key: a, value: {after: {tier: iron}}}
            - {key: b, value: {after: null}}
            - {key: c, value: {after: {active: false}}}
            - {key: d, value: null}
        globals: {active: {a: {tier: iron}}}

  - name: a result under another key goes when its record does
    steps:
      - send:
          users:
            - {key: "1", value: {email: x, name: one}}
            - {key: "2", value: {email: y, name: two}}
            - {key: "1", value: {email: z, name: one}}
        globals: {by-email: {y: two, z: one}}
      - send: {users: [{key: "3", value: {email: y, name: three}}, {key: "2", value: null}]}
        globals: {by-email: {y: three, z: one}}
      - send: {users: [{key: "1", value: null}, {key: y, value: null}]}
        globals: {by-email: {y: three}}

  - name: of two results with one key the later counts, until it is taken back
    steps:
      - send:
          users:
            - {key: "1", value: {email: x, name: one}, timestamp: 1000}
            - {key: "2", value: {email: x, name: two}, timestamp: 3000}
            - {key: "3", value: {email: x, name: three}, timestamp: 2000}
        globals: {by-email: {x: two}}
      - send: {users: [{key: "2", value: {email: y, name: two}}]}
        globals: {by-email: {x: three, y: two}}
      - send: {users: [{key: "3", value: null}]}
        globals: {by-email: {x: one, y: two}}
      - send: {users: [{key: "1", value: null}]}
        globals: {by-email: {y: two}}
