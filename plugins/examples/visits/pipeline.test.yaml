tests:
  - name: a visit ends when its visitor stays away, and the earliest view is its landing
    steps:
      - send:
          views:
            - {key: ana, value: {at: "2025-03-01T09:05:00Z", url: "https://shop.example/cart"}}
            - {key: ana, value: {at: "2025-03-01T09:00:00Z", url: "https://shop.example/shoes?utm_campaign=spring"}}
            - {key: bo, value: {at: "2025-03-01T09:34:00Z", url: "https://shop.example/"}}
        expect:
          visits: []
      - send:
          views:
            - {key: bo, value: {at: "2025-03-01T09:35:00Z", url: "https://shop.example/help"}}
        expect:
          visits:
            - {key: ana, value: {started: "2025-03-01T09:00:00.000Z", seconds: 300, views: 2, landing: /shoes, campaign: spring}}

  - name: a visitor who comes back starts a new visit
    steps:
      - send:
          views:
            - {key: ana, value: {at: "2025-03-01T09:00:00Z", url: "https://shop.example/"}}
            - {key: ana, value: {at: "2025-03-01T10:00:00Z", url: "https://shop.example/hats"}}
            - {key: bo, value: {at: "2025-03-01T11:00:00Z", url: "https://shop.example/"}}
        expect:
          visits:
            - {key: ana, value: {started: "2025-03-01T09:00:00.000Z", seconds: 0, views: 1, landing: /, campaign: null}}
            - {key: ana, value: {started: "2025-03-01T10:00:00.000Z", seconds: 0, views: 1, landing: /hats, campaign: null}}

  - name: a view with a broken address is set aside
    steps:
      - send:
          views: [{key: ana, value: {at: "2025-03-01T09:00:00Z", url: shoes}}]
        dead_letters: [{key: ana}]
