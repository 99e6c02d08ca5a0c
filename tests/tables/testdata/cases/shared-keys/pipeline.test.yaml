x-start: &start
  send: {users: [{key: a, value: {id: 1, mail: x}, timestamp: 1}, {key: b, value: {id: 2, mail: x}, timestamp: 2}]}
  expect: {last: [{value: {id: 1, mail: x}}, {value: {id: 2, mail: x}}]}

tests:
  - name: a row that leaves does not delete the one that has taken its key
    steps:
      - *start
      - send: {users: [{key: a, value: {id: 1, mail: y}, timestamp: 3}]}
        expect: {last: [{key: y}]}
        stores:
          last: {x: {id: 2, mail: x}, y: {id: 1, mail: y}}
          last-named: {x: {id: 2, mail: x, name: null}, y: {id: 1, mail: y, name: null}}

  - name: the row before takes the place of one that leaves, and the last gives a tombstone
    steps:
      - *start
      - restart: true
        send: {users: [{key: b, value: null, timestamp: 3}]}
        expect: {last: [{key: x, value: {id: 1, mail: x}, timestamp: 3}]}
        stores:
          last-named: {x: {id: 1, mail: x, name: null}}
          last-found: {"1": {id: 1, mail: x, name: null}}
      - send: {users: [{key: a, value: {gone: true}, timestamp: 4}]}
        expect: {last: [{key: x, value: null}]}
        stores: {last: {}, last-named: {}, last-found: {}}

  - name: a null key gets no tombstone
    steps:
      - send: {users: [{key: a, value: {id: 1, mail: null}}, {key: a, value: {id: 1, mail: x}}]}
        expect: {by-mail: [{value: {id: 1, mail: null}}, {key: x}]}

  - name: a row from before there were notes is deleted where its key says
    given: {stores: {u: {entries: {a: {id: 1, mail: x}}}}}
    steps:
      - send: {users: [{key: a, value: null}]}
        expect: {same: [{key: a, value: null}]}
