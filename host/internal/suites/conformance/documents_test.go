package conformance

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

type vector struct {
	Name, CBOR, JSON string
	Key              *string
}

func (v vector) record() record { return cbor(must(hex.DecodeString(v.CBOR))) }

func readVectors(t *testing.T) (vectors struct {
	Documents, Malformed []vector
	NotJSON              []vector `json:"not_json"`
},
) {
	if err := json.Unmarshal(must(os.ReadFile("../../../../abi/vectors.json")), &vectors); err != nil {
		t.Fatal(err)
	}
	if len(vectors.Documents) == 0 || len(vectors.Malformed) == 0 || len(vectors.NotJSON) == 0 {
		t.Fatal("a list of vectors is empty")
	}
	return vectors
}

// each runs a subtest for each vector, on the same instance.
func (n *node) each(vectors []vector, test func(n *node, v vector)) {
	for _, v := range vectors {
		n.Run(v.Name, func(t *testing.T) {
			inner := *n
			inner.T = t
			test(&inner, v)
		})
	}
}

func checkDocument(n *node, v vector) {
	n.Helper()
	var key record
	if v.Key != nil {
		key = key.key(*v.Key)
	}
	n.expect(n.send(v.record().op("json"), v.record().op("key"), v.record().op("rebuild")), raw(v.JSON), key.from(1), n.rebuilt(v).from(2))
}

func TestDocumentVectors(t *testing.T) {
	vectors := readVectors(t)
	eachGuest(t, func(g guest) {
		n := g.processor("")
		n.each(vectors.Documents, checkDocument)
		n.each(append(vectors.Malformed, vectors.NotJSON...), func(n *node, v vector) {
			n.expect(n.sendToFail(v.record().op("json")), failure(""))
			n.expect(n.sendToFail(v.record().op("key")), failure(""))
		})
	})
}

// hostVector expects of a guest what the host makes of the same document.
func hostVector(name string, doc []byte) vector {
	key, _, err := document.AppendKeyText(nil, doc)
	return vector{name, hex.EncodeToString(doc), string(must(document.AppendJSON(nil, doc))), new(string(must(key, err)))}
}

func floats(values []float64) []byte {
	doc := binary.BigEndian.AppendUint32([]byte{0x9a}, uint32(len(values)))
	for _, value := range values {
		doc = binary.BigEndian.AppendUint64(append(doc, 0xfb), math.Float64bits(value))
	}
	return doc
}

// A key that a guest prints differently from the host lands on another partition.
func TestKeysAgreeWithTheHost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var vectors []vector
	for exponent := -1074; exponent <= 1023; exponent += 3 {
		// Floats are unevenly spaced at a power of two.
		power := math.Ldexp(1, exponent)
		vectors = append(vectors, hostVector(fmt.Sprint("floats near 2^", exponent), floats([]float64{
			power, math.Nextafter(power, 0), -math.Nextafter(power, math.Inf(1)), power * (1 + random.Float64()),
			math.Pow10(exponent / 4), float64(random.Int64N(1e15)) / math.Pow10(random.IntN(20)), float64(random.IntN(1e6)) / 100,
			float64(random.Int64()), float64(random.Int64N(1<<53)) / 4,
		})))
	}
	var wide []string
	for i := range 300 {
		wide = append(wide, fmt.Sprintf(`"%d":[%s0]`, i, strings.Repeat("0,", i)))
	}
	vectors = append(vectors,
		hostVector("counts with longer heads", fromJSON("{"+strings.Join(wide, ",")+"}")),
		hostVector("UTF-8 sorts unlike UTF-16", fromJSON(`{"😀":1,"\uff5e":2,"":3,"a\u0000":4,"a":5}`)),
		hostVector("repeated names keep their order", fromJSON(repeatedNames)),
		hostVector("long numbers", fromJSON("["+strings.Repeat("9", 900)+",-1"+strings.Repeat("0", 900)+",-0."+strings.Repeat("123", 20)+"]")),
	)
	eachGuest(t, func(g guest) { g.processor("").each(vectors, checkDocument) })
}

func TestReadingInPlace(t *testing.T) {
	eachGuest(t, func(g guest) {
		n := g.processor("")
		pick := func(price string) record {
			return doc(`{"item":0,"before":{"items":[1,{"price":9}],"n":1e400},"items":[[{}],{"prices":0,"price":` + price + `}]}`).op("pick")
		}
		for price, want := range map[string]string{"4.5": "4.5", "-7": "-7", "0.050": "0.05", "100000000000000000000": "100000000000000000000"} {
			n.expect(n.send(pick(price)), doc(want))
		}
		for _, wrong := range []record{pick(`"4.5"`), pick("null"), doc(`{"items":[1]}`).op("pick"), doc("[]").op("pick"), raw("{}").op("pick"), record{}.op("pick")} {
			n.expect(n.sendToFail(wrong), failure(""))
		}
	})
}

func TestANumberBeyondAFloatIsRefused(t *testing.T) {
	eachGuest(t, func(g guest) {
		n := g.processor("")
		pick := func(price string) record { return doc(`{"items":[0,{"price":` + price + `}]}`).op("pick") }
		n.expect(n.send(pick("1.50e308")), doc("1.5e+308"))
		n.expect(n.send(pick("1e-400")), cbor([]byte{0xfb, 0, 0, 0, 0, 0, 0, 0, 0}))
		for _, price := range []string{"1e400", "-1e400", "1.80e308", "1e999999999999999999", strings.Repeat("9", 400)} {
			n.expect(n.sendToFail(pick(price)), failure(""))
		}
	})
}
