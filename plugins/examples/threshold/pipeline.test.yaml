# wasmstreams test pipeline.test.yaml
tests:
  - name: raises an alarm once, and clears it at the lower limit
    steps:
      - send:
          readings:
            - {key: boiler, value: {at: 1000, celsius: 90.5}}
            - {key: boiler, value: {at: 2000, celsius: 89}}
            - {key: boiler, value: {at: 3000, celsius: 94.25}}
        expect:
          alarms: [{key: boiler, value: {since: 1000, peak: 90.5}}]
          incidents: []
        stores:
          alarms: {boiler: {since: 1000, peak: 94.25}}
      - send:
          readings: [{key: boiler, value: {at: 4000, celsius: 78}}]
        expect:
          incidents: [{key: boiler, value: {since: 1000, peak: 94.25, until: 4000}}]
        stores: {alarms: {}}

  - name: sets aside a reading that is not a number
    steps:
      - send:
          readings: [{key: boiler, value: {at: 1000, celsius: offline}}]
        expect: {checked: []}
        dead_letters: [{key: boiler, value: {at: 1000, celsius: offline}}]
