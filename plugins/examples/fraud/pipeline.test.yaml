# wasmstreams test pipeline.test.yaml
tests:
  - name: flags a fourth payment within ten minutes
    steps:
      - send:
          payments:
            - {key: card-a, value: {country: US, paid_at: 2025-03-01T09:00:00Z}}
            - {key: card-a, value: {country: US, paid_at: 2025-03-01T09:02:00Z}}
            - {key: card-a, value: {country: US, paid_at: 2025-03-01T09:03:00Z}}
        expect: {flagged: []}
      - restart: true
        send:
          payments:
            - {key: card-a, value: {country: US, paid_at: 2025-03-01T09:04:00Z}}
        expect:
          flagged:
            - {key: card-a, value: {country: US, paid_at: 2025-03-01T09:04:00Z, reason: too many payments}}

  - name: flags a second country
    steps:
      - send:
          payments:
            - {key: card-b, value: {country: DE, paid_at: 2025-03-01T09:01:00Z}}
            - {key: card-b, value: {country: BR, paid_at: 2025-03-01T09:06:00Z}}
        expect:
          approved:
            - value: {country: DE, paid_at: 2025-03-01T09:01:00Z}
          flagged:
            - value: {country: BR, paid_at: 2025-03-01T09:06:00Z, reason: also used in DE}

  - name: forgets a card after an hour
    steps:
      - send:
          payments:
            - {key: card-a, partition: 0, value: {country: US, paid_at: 2025-03-01T09:00:00Z}}
            - {key: card-b, partition: 0, value: {country: DE, paid_at: 2025-03-01T10:00:00Z}}
        stores:
          cards:
            card-b: [{time: 1740823200000, country: DE}]
