# Runs with no broker: wasmstreams test pipeline.test.yaml
tests:
  - name: reads a level and a message, and refuses a line with no space
    steps:
      - send:
          input: [{raw: INFO service started}, {raw: garbage}]
        expect:
          output: [{value: {level: INFO, message: service started}}]
        dead_letters: [{raw: garbage}]
