# wasmstreams test pipeline.test.yaml
tests:
  - name: counts words in any case, across lines and restarts
    steps:
      - send:
          lines: [{value: "Hello, hello!"}]
        expect:
          word-counts:
            - {key: hello, value: {count: 1}}
            - {key: hello, value: {count: 2}}
      - restart: true
        send:
          lines: [{value: HELLO}, {value: ""}, {value: Kafka}]
        expect:
          word-counts:
            - {key: hello, value: {count: 3}}
            - {key: kafka, value: {count: 1}}
