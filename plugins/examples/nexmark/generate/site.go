package main

import (
	"fmt"
	"math/rand/v2"
)

type person struct {
	ID           int    `json:"id"`
	Name         string `json:"name"`
	EmailAddress string `json:"emailAddress"`
	CreditCard   string `json:"creditCard"`
	City         string `json:"city"`
	State        string `json:"state"`
	DateTime     int64  `json:"dateTime"`
	Extra        string `json:"extra"`
}

type auction struct {
	ID          int    `json:"id"`
	ItemName    string `json:"itemName"`
	Description string `json:"description"`
	InitialBid  int    `json:"initialBid"`
	Reserve     int    `json:"reserve"`
	DateTime    int64  `json:"dateTime"`
	Expires     int64  `json:"expires"`
	Seller      int    `json:"seller"`
	Category    int    `json:"category"`
	Extra       string `json:"extra"`
}

type bid struct {
	Auction  int    `json:"auction"`
	Bidder   int    `json:"bidder"`
	Price    int    `json:"price"`
	Channel  string `json:"channel"`
	URL      string `json:"url"`
	DateTime int64  `json:"dateTime"`
	Extra    string `json:"extra"`
}

const (
	firstID = 1000
	// maxAuctionSeconds is how long q4, q6 and q9 wait for bids.
	maxAuctionSeconds = 60
)

// site makes up persons, auctions and bids that refer to each other.
type site struct {
	random            *rand.Rand
	persons, auctions int
}

func (s *site) newPerson(now int64) person {
	s.persons++
	return person{
		ID: firstID + s.persons - 1, Name: s.word() + " " + s.word(), EmailAddress: s.word() + "@example.com",
		CreditCard: fmt.Sprintf("0000 0000 0000 %04d", s.random.IntN(10_000)),
		City:       s.word(), State: s.oneOf("AZ", "CA", "ID", "OR", "WA", "WY"), DateTime: now, Extra: s.word(),
	}
}

func (s *site) newAuction(now int64) auction {
	s.auctions++
	initial := s.price()
	return auction{
		ID: firstID + s.auctions - 1, ItemName: s.word(), Description: s.word() + " " + s.word(),
		InitialBid: initial, Reserve: initial + s.price(), DateTime: now, Expires: now + 1000*(1+s.random.Int64N(maxAuctionSeconds)),
		Seller: s.recentID(s.persons), Category: 10 + s.random.IntN(5), Extra: s.word(),
	}
}

func (s *site) newBid(now int64) bid {
	channel, query := s.oneOf("Apple", "Google", "Facebook", "Baidu"), "query=1"
	if s.random.IntN(2) == 0 {
		number := s.random.IntN(20)
		channel = fmt.Sprint("channel-", number)
		if s.random.IntN(10) > 0 {
			query += fmt.Sprint("&channel_id=", 100+number)
		}
	}
	return bid{
		Auction: s.recentID(s.auctions), Bidder: s.recentID(s.persons), Price: s.price(), Channel: channel,
		URL: fmt.Sprintf("https://example.com/%s/%s/%s/item.htm?%s", s.word(), s.word(), s.word(), query), DateTime: now, Extra: s.word(),
	}
}

// recentID picks among the latest of count ids. Half the time it is one that is popular
// for a while, and now and then one that does not exist yet.
func (s *site) recentID(count int) int {
	if s.random.IntN(2) == 0 {
		return firstID + (count-1)/8*8
	}
	return firstID + max(0, count+1-s.random.IntN(30))
}

// price is in cents. It has two digits that are not zeros, so that bids often tie.
func (s *site) price() int {
	price := 10 * (10 + s.random.IntN(90))
	for range s.random.IntN(6) {
		price *= 10
	}
	return price
}

func (s *site) oneOf(choices ...string) string { return choices[s.random.IntN(len(choices))] }

func (s *site) word() string {
	letters := make([]byte, 3+s.random.IntN(6))
	for i := range letters {
		letters[i] = byte('a' + s.random.IntN(26))
	}
	return string(letters)
}
