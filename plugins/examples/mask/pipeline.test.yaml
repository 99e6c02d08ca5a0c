# wasmstreams test pipeline.test.yaml
tests:
  - name: masks fields at any depth
    steps:
      - send:
          accounts:
            - {key: a-1, value: {email: user1@example.com, password: not-a-real-one, card: "4111111111111111"}}
            - {key: a-2, value: {contacts: [{phone: +1 202 555 0100}]}}
        expect:
          accounts-masked:
            - {key: a-1, value: {email: "***@example.com", card: "***1111"}}
            - {key: a-2, value: {contacts: [{phone: "***"}]}}

  - name: stops at a record that it cannot read
    steps:
      - send:
          accounts:
            - {key: a-1, raw: '{"email":"user1@example.com"'}
        fails: plugin json failed
        expect: {accounts-masked: []}
