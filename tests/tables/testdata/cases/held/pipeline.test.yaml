tests:
  - name: a key goes on after one of its merged updates has failed below
    steps:
      - send: {in: [{key: a, value: {}}, {key: a, value: {}}]}
      - advance: 5s
        dead_letters: [{key: a, error: no twos}]
      - advance: 5s
        send: {in: [{key: a, value: {}}]}
      - advance: 5s
        expect: {out: [{key: a, value: 3}]}
