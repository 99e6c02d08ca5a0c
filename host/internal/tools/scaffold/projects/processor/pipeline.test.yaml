# Runs with no broker: wasmstreams test pipeline.test.yaml
tests:
  - name: counts the records of each key
    steps:
      - send:
          input:
            - {key: /home, value: {}}
            - {key: /about, value: {}}
            - {key: /home, value: {}}
        expect:
          output:
            - {key: /home, value: {count: 1}}
            - {key: /about, value: {count: 1}}
            - {key: /home, value: {count: 2}}
