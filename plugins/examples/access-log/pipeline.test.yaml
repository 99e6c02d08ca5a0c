# wasmstreams test pipeline.test.yaml
tests:
  - name: reads a request, and takes its time
    steps:
      - send:
          access-log:
            - value: '198.51.100.23 - deploy [03/Mar/2025:10:15:40 +0100] "POST /api/orders?dry=1 HTTP/2.0" 201 87 "-" "curl/8.5.0"'
        expect:
          requests:
            - timestamp: 2025-03-03T09:15:40Z
              value:
                client: 198.51.100.23
                user: deploy
                time: 1740993340000
                method: POST
                path: /api/orders
                query: dry=1
                protocol: HTTP/2.0
                status: 201
                bytes: 87
                referrer: null
                agent: curl/8.5.0

  - name: sets aside any other line
    steps:
      - send:
          access-log: [{value: server reloading its configuration}]
        expect: {requests: []}
        dead_letters: [{value: server reloading its configuration}]
