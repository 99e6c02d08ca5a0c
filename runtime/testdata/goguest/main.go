// A Go guest for the tests and benchmarks, which build it with GOOS=wasip1.
package main

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"syscall"
	"time"
)

func main() {}

var record = []byte(`{"id":"7f3a9c52-1b4e","customer":"c-10482","country":"NL","items":[{"sku":"A-1","count":2}],` +
	`"note":"leave at the \"back\" door, please","paid":true,"placed":1767225600000,"amount":12950}`)

// scan finds a number in the record without building anything.
//
//go:wasmexport scan
func scan(times int32) (sum int64) {
	for range times {
		sum += field(record, "amount")
	}
	return sum
}

func field(data []byte, name string) (value int64) {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			start := i + 1
			i = endOfString(data, start)
			if depth == 1 && data[i+1] == ':' && string(data[start:i]) == name {
				for i += 2; data[i] >= '0' && data[i] <= '9'; i++ {
					value = value*10 + int64(data[i]-'0')
				}
				return value
			}
		}
	}
	return -1
}

func endOfString(data []byte, i int) int {
	for ; data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i
}

// parse builds a tree of the record, with many calls and much garbage.
//
//go:wasmexport parse
func parse(times int32) (sum int64) {
	for range times {
		var tree map[string]any
		if err := json.Unmarshal(record, &tree); err != nil {
			panic(err)
		}
		sum += int64(tree["amount"].(float64))
	}
	return sum
}

//go:wasmexport spin
func spin() {
	for {
	}
}

//go:wasmexport sleep
func sleep(nanoseconds int64) { time.Sleep(time.Duration(nanoseconds)) }

//go:wasmexport explode
func explode() {
	fmt.Println("about to fail")
	panic("no such customer")
}

var hoarded [][]byte

//go:wasmexport hoard
func hoard() {
	for {
		hoarded = append(hoarded, make([]byte, 1<<20))
	}
}

//go:wasmexport wall_time
func wallTime() int64 { return time.Now().UnixNano() }

//go:wasmexport random
func random() uint64 {
	var bytes [8]byte
	rand.Read(bytes[:])
	return binary.LittleEndian.Uint64(bytes[:])
}

// reach counts what it can get at: arguments, variables, files and sockets.
//
//go:wasmexport reach
func reach() int32 {
	found := len(os.Args) + len(os.Environ())
	for _, dir := range []string{"/", "."} {
		if _, err := os.ReadDir(dir); err == nil {
			found++
		}
	}
	for fd := 3; fd < 64; fd++ {
		if _, err := syscall.Write(fd, []byte("x")); err == nil {
			found++
		}
		if _, _, err := syscall.Accept(fd); err == nil {
			found++
		}
	}
	return int32(found)
}
