tests:
  - name: the day on which the clocks go forward has 23 hours
    steps:
      - send:
          in:
            - {key: a, value: {at: "2024-03-30T23:00"}}
            - {key: a, value: {at: "2024-03-31T21:59:59.999"}}
            - {key: a, value: {at: "2024-03-31T22:00"}}
        expect:
          days:
            - value: "2024-03-30T23:00:00Z to 2024-03-31T22:00:00Z: 1"
            - value: "2024-03-30T23:00:00Z to 2024-03-31T22:00:00Z: 2"
            - value: "2024-03-31T22:00:00Z to 2024-04-01T22:00:00Z: 1"
          # There is no 02:30 on that day, so the shift begins at 03:00.
          shifts:
            - value: "2024-03-30T01:30:00Z to 2024-03-31T01:00:00Z: 1"
            - value: "2024-03-31T01:00:00Z to 2024-04-01T00:30:00Z: 1"
            - value: "2024-03-31T01:00:00Z to 2024-04-01T00:30:00Z: 2"

  - name: the day on which the clocks go back has 25 hours
    steps:
      - send:
          in:
            - {key: a, value: {at: "2024-10-27T00:45"}}
            - {key: a, value: {at: "2024-10-27T01:15"}}
            - {key: a, value: {at: "2024-10-27T22:30"}}
        expect:
          days:
            - value: "2024-10-26T22:00:00Z to 2024-10-27T23:00:00Z: 1"
            - value: "2024-10-26T22:00:00Z to 2024-10-27T23:00:00Z: 2"
            - value: "2024-10-26T22:00:00Z to 2024-10-27T23:00:00Z: 3"
          # The clocks show 02:30 twice, and the shift begins with the first.
          shifts:
            - value: "2024-10-27T00:30:00Z to 2024-10-28T01:30:00Z: 1"
            - value: "2024-10-27T00:30:00Z to 2024-10-28T01:30:00Z: 2"
            - value: "2024-10-27T00:30:00Z to 2024-10-28T01:30:00Z: 3"

  - name: hours follow a zone's half hour, and weeks begin on Monday
    steps:
      - send: {in: [{key: a, value: {at: "2024-06-02T23:45"}}]}
        expect:
          hours: [{value: "2024-06-02T23:30:00Z to 2024-06-03T00:30:00Z: 1"}]
          weeks: [{value: "2024-05-27T00:00:00Z to 2024-06-03T00:00:00Z: 1"}]
