package api

import (
	"bytes"
	"context"
	"mime/multipart"
	"net/http"

	"github.com/wasmstreams/wasmstreams/host/internal/swap"
)

// Upload is Do with a candidate's module and config as the body.
func (c *Client) Upload(ctx context.Context, method, path string, candidate swap.Candidate, result any) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, data := range map[string][]byte{"module": candidate.Module, "config": candidate.Config} {
		if data == nil {
			continue
		}
		if err := form.WriteField(name, string(data)); err != nil {
			return err
		}
	}
	if err := form.Close(); err != nil {
		return err
	}
	client, transport := *c, *c.http
	client.http, transport.Transport = &transport, uploader{c.http.Transport, form.FormDataContentType()}
	return client.Do(ctx, method, path, &body, result)
}

type uploader struct {
	http.RoundTripper
	contentType string
}

func (u uploader) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Content-Type", u.contentType)
	return u.RoundTripper.RoundTrip(r)
}
