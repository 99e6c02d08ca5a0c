//go:build ci && linux

package chaos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Only the newest rows change. So each row soon has a last value, and no later update can hide the loss of that.
const newestOrders, newestCustomers, ticksPerCustomer = 12, 8, 4

// row is an order or a customer. Its version is unique, and rises with each write.
type row struct {
	Key      string `json:"key"`
	Version  int    `json:"version"`
	Customer string `json:"customer,omitempty"`
}

// pair is a row of the view. A side that is null is the zero row.
type pair struct{ Left, Right row }

// viewModel is the model of the left join of orders with their customers. Which results come on the way depends on timing.
// But each must pair rows that were written and belong together, be newer than the one before, and end as the model's.
type viewModel struct {
	*model
	ticks, orders int
	// written holds every row by its version. Rows holds the current one of each key, and deletedAt the version of its last delete.
	written   []row
	rows      map[string]row
	deletedAt map[string]int
	// ordersOf lists those that have ever named a customer.
	ordersOf map[string][]string
	// shown is what the output has now, and newest the versions of each key's last result.
	shown  map[string]pair
	newest map[string][2]int
	// behindSince has the keys whose row in the output is not the model's.
	behindSince map[string]time.Time
}

func newViewModel(m *model) *viewModel {
	return &viewModel{
		model: m, written: []row{{}}, rows: map[string]row{}, deletedAt: map[string]int{}, ordersOf: map[string][]string{},
		shown: map[string]pair{}, newest: map[string][2]int{}, behindSince: map[string]time.Time{},
	}
}

func (v *viewModel) tick() (records []*kgo.Record) {
	v.ticks++
	customer := func() string { return fmt.Sprint("c", v.ticks/ticksPerCustomer+v.random.IntN(newestCustomers)) }
	// A deleted customer does not come back, so a null partner has only two meanings: not yet, and no more.
	if key := customer(); v.deletedAt[key] == 0 {
		records = append(records, v.write("customers", row{Key: key}, v.random.IntN(25) == 0))
	}
	v.orders += 2
	for range 5 {
		order := row{Key: fmt.Sprint("o", v.orders+v.random.IntN(newestOrders)), Customer: customer()}
		v.ordersOf[order.Customer] = append(v.ordersOf[order.Customer], order.Key)
		records = append(records, v.write("orders", order, v.random.IntN(8) == 0))
	}
	return records
}

func (v *viewModel) write(topic string, r row, deletes bool) *kgo.Record {
	record := &kgo.Record{Topic: topic, Key: []byte(r.Key)}
	r.Version = len(v.written)
	if deletes {
		v.written, v.deletedAt[r.Key] = append(v.written, row{}), r.Version
		delete(v.rows, r.Key)
	} else {
		v.written, v.rows[r.Key] = append(v.written, r), r
		record.Value, _ = json.Marshal(r)
	}
	if topic == "orders" {
		v.compare(r.Key)
	}
	for _, order := range v.ordersOf[r.Key] {
		v.compare(order)
	}
	return record
}

func (v *viewModel) want(key string) pair { return pair{v.rows[key], v.rows[v.rows[key].Customer]} }

func (v *viewModel) compare(key string) {
	if v.shown[key] == v.want(key) {
		delete(v.behindSince, key)
	} else if v.behindSince[key].IsZero() {
		v.behindSince[key] = time.Now()
	}
}

func (v *viewModel) wasWritten(r row) bool {
	return r.Version >= 0 && r.Version < len(v.written) && v.written[r.Version] == r
}

func (v *viewModel) judge(where, key string, value []byte) {
	var got pair
	if value != nil && (json.Unmarshal(value, &got) != nil || got.Left.Key != key) {
		v.find(wrong, "%s is no row of that order", where)
		return
	}
	before, versions := v.newest[key], [2]int{got.Left.Version, got.Right.Version}
	if got.Right == (row{}) && versions[0] == before[0] {
		versions[1] = v.deletedAt[got.Left.Customer]
	}
	switch {
	case got == v.shown[key]:
		v.find(repeated, "%s changes nothing", where)
	case value == nil:
		if versions = before; v.deletedAt[key] < before[0] {
			v.find(wrong, "%s deletes an order that exists", where)
		}
	case !v.wasWritten(got.Left) || !v.wasWritten(got.Right) || cmp.Or(got.Right.Key, got.Left.Customer) != got.Left.Customer:
		v.find(wrong, "%s pairs rows that were not written, or do not belong together", where)
	case cmp.Or(versions[0]-before[0], versions[1]-before[1]) <= 0:
		v.find(wrong, "%s is no newer than the versions %v before it", where, before)
	}
	v.shown[key], v.newest[key] = got, versions
	delete(v.behindSince, key)
	v.compare(key)
}

func (v *viewModel) missing(before time.Time) (descriptions []string) {
	for key, since := range v.behindSince {
		if since.Before(before) {
			descriptions = append(descriptions, fmt.Sprintf("the view's row %s = %v in place of %v", key, v.want(key), v.shown[key]))
		}
	}
	return descriptions
}
