tests:
  - name: each different set of records is a window, and closed ones leave the store
    steps:
      - send: {in: [{key: a, value: {n: 1}, timestamp: 100}, {key: a, value: {n: 2}, timestamp: 110}]}
      - restart: true
        send: {in: [{key: a, value: {n: 4}, timestamp: 115}, {key: z, value: {n: 0}, timestamp: 1000}]}
        expect:
          out:
            - value: {sum: 1, window_start: 90, window_end: 100}
            - value: {sum: 3, window_start: 100, window_end: 110}
            - value: {sum: 2, window_start: 101, window_end: 111}
            - value: {sum: 6, window_start: 105, window_end: 115}
            - value: {sum: 4, window_start: 111, window_end: 121}
        stores: {recent: {z@0000000000000001000: {sum: 0, $timestamp: 1000}}}
