package logging

import "errors"

// QuotesData is an error whose text may quote a record or a store's entry. The log and the API
// show that text. A topic must not get it, since its readers may not be allowed to see the data.
type QuotesData interface {
	error
	// WithoutData says what has failed, and where.
	WithoutData() string
}

// QuotingData returns err as a QuotesData.
func QuotingData(err error, withoutData string) error { return dataError{err, withoutData} }

type dataError struct {
	error
	withoutData string
}

func (e dataError) WithoutData() string { return e.withoutData }
func (e dataError) Unwrap() error       { return e.error }

// WithoutData returns the text of err, or what stands for it if any error in it may quote data.
func WithoutData(err error) (text string, withheld bool) {
	if quoting, is := errors.AsType[QuotesData](err); is {
		return quoting.WithoutData(), true
	}
	return err.Error(), false
}
