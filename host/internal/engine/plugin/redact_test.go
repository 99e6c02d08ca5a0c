package plugin

import "testing"

func TestRedact(t *testing.T) {
	var r redactor
	r.learn(map[string]string{
		"S3cr3t-t0ken-value":               "${TOKEN}",
		"p\"w\\d":                          "${QUOTED}",
		"line-one-of-key\nline-two-of-key": "${KEY}",
		"eu":                               "${REGION}",
		"":                                 "${EMPTY}",
		" ":                                "${SPACE}",
	})
	for message, want := range map[string]string{
		`cannot add "S3cr3t-t0ken-value" and 1`: `cannot add "${TOKEN}" and 1`,
		`string ("S3cr3t-t0k...) is no number`:  `string ("${TOKEN}...) is no number`,
		`xS3CR3T-T0KEN-VALUEx`:                  `x${TOKEN}x`,
		`got "p\"w\\d" or p"w\d`:                `got "${QUOTED}" or ${QUOTED}`,
		`bad line line-two-of-key`:              `bad line ${KEY}`,
		`"line-one-of-key\nline-two-of-key"`:    `"${KEY}"`,
		`no queue in "eu"`:                      `no queue in "${REGION}"`,
		`nothing to hide: é`:                    `nothing to hide: é`,
	} {
		if got := r.redact(message); got != want {
			t.Errorf("%s became %s, want %s", message, got, want)
		}
	}
}
