# wasmstreams test pipeline.test.yaml
tests:
  - name: adds up to the cent by local day, across a restart
    steps:
      - send:
          sales:
            - {key: berlin, raw: '{"time":"2025-07-01T21:30:00Z","amount":0.10}'}
        expect:
          daily-sales:
            - {key: berlin, raw: '{"day":"2025-07-01","sales":1,"revenue":0.10}'}
      - restart: true
        send:
          sales:
            - {key: berlin, raw: '{"time":"1 July 2025, 11:45 pm","amount":0.2}'}
            - {key: berlin, raw: '{"time":"Tue, 01 Jul 2025 22:30:00 +0000","amount":19.90}'}
        expect:
          daily-sales:
            - {key: berlin, raw: '{"day":"2025-07-01","sales":2,"revenue":0.30}'}
            - {key: berlin, raw: '{"day":"2025-07-02","sales":1,"revenue":19.90}'}
  - name: sets aside a sale that has no date
    steps:
      - send:
          sales: [{key: auckland, value: {time: "11:45", amount: 5}}]
        dead_letters: [{key: auckland, value: {time: "11:45", amount: 5}}]
