tests:
  - name: the letter of a late delete gives the time of its row
    steps:
      - send:
          in:
            - {key: a, value: {}, timestamp: 2025-01-01T00:00:00Z}
            - {key: b, value: {}, timestamp: 2025-01-01T00:15:00Z}
            - {key: a, value: null, timestamp: 2025-01-01T00:15:01Z}
        dead_letters: [{key: a, error: "the row which it replaces is 2025-01-01T00:00:00Z"}]
