# Runs with no broker: wasmstreams test pipeline.test.yaml
tests:
  - name: writes a level and a message
    steps:
      - send:
          input: [{value: {level: WARN, message: disk almost full}}]
        expect:
          output: [{raw: WARN disk almost full}]
