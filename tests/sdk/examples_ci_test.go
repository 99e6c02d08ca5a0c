//go:build ci

package sdk

import "testing"

func TestMaskExample(t *testing.T) {
	expectRecords(t, example(t, "mask").drain("accounts-masked"),
		`a-1 {"id":"a-1","email":"***@example.com","card":"***1111","plan":"pro"}`,
		`a-2 {"id":"a-2","email":null,"contacts":[{"phone":"***"},{"email":"***@example.org"}],"plan":"free"}`)
}

func TestThresholdExample(t *testing.T) {
	threshold := example(t, "threshold")
	expectRecords(t, threshold.drain("alarms"),
		`boiler-1 {"since":1740992460000,"peak":90.5}`, `boiler-2 {"since":1740992640000,"peak":91}`)
	expectRecords(t, threshold.print("consume", "incidents"),
		`boiler-1 {"since":1740992460000,"peak":94.25,"until":1740992640000}`)
}

func TestAccessLogExample(t *testing.T) {
	log := example(t, "access-log")
	requests := log.drain("requests")
	if len(requests) != 5 {
		t.Fatalf("got %d requests, want 5", len(requests))
	}
	expectRecords(t, requests[1:2], `{"client":"198.51.100.23","user":"deploy","time":1740993340000,"method":"POST",`+
		`"path":"/api/orders","query":null,"protocol":"HTTP/2.0","status":201,"bytes":87,"referrer":null,"agent":"curl/8.5.0"}`)
	expectRecords(t, log.print("consume", "access-log-dead-letters"), `"server reloading its configuration"`)
}
