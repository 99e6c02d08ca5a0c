# Runs with no broker: wasmstreams test pipeline.test.yaml
tests:
  - name: dead-letters a record that is not JSON, and goes on
    steps:
      - send:
          input: [{raw: '{"id":'}, {value: {id: 2}}]
        expect:
          output: [{value: {id: 2}}]
        dead_letters: [{raw: '{"id":'}]
