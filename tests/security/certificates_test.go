package security

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/youmark/pkcs8"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// identity is a certificate and its key, in memory and in PEM files.
type identity struct {
	tls.Certificate
	certificateFile, keyFile string
	// bothFile holds the key and the certificate; lockedKeyFile the key, under keyPassword.
	bothFile, lockedKeyFile string
}

const keyPassword = secretMark + "-key"

// newIdentity makes a certificate for 127.0.0.1, or an authority when issuer is nil.
func newIdentity(t *testing.T, name string, issuer *identity, changes ...func(*x509.Certificate)) *identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(2 * time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	for _, change := range changes {
		change(template)
	}
	signer := tls.Certificate{Leaf: template, PrivateKey: key}
	if issuer != nil {
		signer = issuer.Certificate
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	harness.Check(t, err)
	plain, err := x509.MarshalPKCS8PrivateKey(key)
	harness.Check(t, err)
	locked, err := pkcs8.MarshalPrivateKey(key, []byte(keyPassword), nil)
	harness.Check(t, err)

	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	certificatePEM, keyPEM, dir := encode("CERTIFICATE", der), encode("PRIVATE KEY", plain), t.TempDir()
	id := &identity{
		certificateFile: harness.WriteFile(t, filepath.Join(dir, "certificate.pem"), certificatePEM),
		keyFile:         harness.WriteFile(t, filepath.Join(dir, "key.pem"), keyPEM),
		bothFile:        harness.WriteFile(t, filepath.Join(dir, "both.pem"), keyPEM+certificatePEM),
		lockedKeyFile:   harness.WriteFile(t, filepath.Join(dir, "locked.pem"), encode("ENCRYPTED PRIVATE KEY", locked)),
	}
	id.Certificate, err = tls.X509KeyPair([]byte(certificatePEM), []byte(keyPEM))
	harness.Check(t, err)
	return id
}

func serverTLS(server *identity) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{server.Certificate}}
}
