tests:
  - name: a row that is skipped on the way leaves the results, until its next change
    steps:
      - send: {skips: [{key: a, value: {v: 1}}, {key: a, value: no map}, {key: a, value: {v: 2}}]}
        expect: {out: [{value: [null, 1]}, {value: [1, null]}, {value: [null, 2]}]}

  - name: so does one that its reader skips
    steps:
      - send: {skips: [{key: a, value: {v: 1}}, {key: a, value: {v: bad}}, {key: a, value: {v: bad}}, {key: a, value: {v: 2}}]}
        expect: {out: [{value: [null, 1]}, {value: [1, null]}, {value: [null, 2]}]}

  - name: behind a repartition, a dead letter takes its row out too
    steps:
      - send: {letters: [{key: a, value: 1}, {key: a, value: bad}, {key: a, value: 2}]}
        expect: {out: [{value: [null, 1]}, {value: [1, null]}, {value: [null, 2]}]}
        dead_letters: [{key: a, error: cannot take that}]

  - name: in the task of its table, a dead letter is undone there too
    steps:
      - send: {near: [{key: a, value: 1}, {key: a, value: bad}]}
        expect: {out: [{value: [null, 1]}]}
        dead_letters: [{key: a, error: cannot take that}]
        stores: {n: {a: 1}}

  - name: a row that cannot be taken back is not skipped
    steps:
      - send: {skips: [{key: a, value: {v: stuck}}, {key: a, value: {v: 1}}]}
        fails: no handler may pass over this change of a table

  - name: nor is it dead-lettered
    steps:
      - send: {letters: [{key: a, value: stuck}, {key: a, value: null}]}
        fails: no handler may pass over this change of a table
