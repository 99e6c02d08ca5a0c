package api

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

const certificateReloadInterval = time.Minute

// serverTLS is nil without a certificate. It reads the files again now and
// then, so that a renewal needs no restart.
func serverTLS(settings config.API, log *slog.Logger) (*tls.Config, error) {
	if settings.CertificateFile == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(settings.CertificateFile, settings.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("cannot use api.tls.certificate.location and api.tls.key.location: %w", err)
	}
	var mu sync.Mutex
	current, loaded := &pair, time.Now()
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(loaded) >= certificateReloadInterval {
			loaded = time.Now()
			if renewed, err := tls.LoadX509KeyPair(settings.CertificateFile, settings.KeyFile); err != nil {
				log.Warn("Keeping the API's old certificate", "error", err)
			} else {
				current = &renewed
			}
		}
		return current, nil
	}}, nil
}

// clientTLS trusts the system's authorities and each certificate in chainFile,
// so that instances under one private authority trust each other.
func clientTLS(chainFile string) (*tls.Config, error) {
	if chainFile == "" {
		return nil, nil
	}
	chain, err := os.ReadFile(chainFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read api.tls.certificate.location: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM(chain)
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}, nil
}
