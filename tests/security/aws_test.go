package security

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const awsRegion = "eu-west-1"

var awsKeys = aws.Credentials{AccessKeyID: "AKIDEXAMPLE", SecretAccessKey: secretMark + "-key", SessionToken: secretMark + " session+/="}

// signedWithKeys checks a login by signing its request again, with AWS's own signer.
func signedWithKeys(t *testing.T, payload []byte) bool {
	const emptyBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	var login map[string]string
	if json.Unmarshal(payload, &login) != nil || login["version"] != "2020_10_22" {
		return false
	}
	signedAt, err := time.Parse("20060102T150405Z", login["x-amz-date"])
	if err != nil {
		return false
	}
	query := url.Values{"Action": {"kafka-cluster:Connect"}, "X-Amz-Expires": {login["x-amz-expires"]}}
	request := &http.Request{Method: http.MethodGet, Header: http.Header{}, URL: &url.URL{Scheme: "kafka", Host: "127.0.0.1", Path: "/", RawQuery: query.Encode()}}
	signed, _, err := v4.NewSigner().PresignHTTP(t.Context(), awsKeys, request, emptyBody, "kafka-cluster", awsRegion, signedAt)
	return err == nil && len(login["x-amz-signature"]) == 64 && strings.Contains(signed, "X-Amz-Signature="+login["x-amz-signature"])
}

// startMSK starts a broker that takes only logins with awsKeys, and counts them.
func startMSK(t *testing.T) (settings, *atomic.Int32) {
	authority := newIdentity(t, "authority", nil)
	cluster, s := startFake(t, kfake.TLS(serverTLS(newIdentity(t, "broker", authority))))
	logins := new(atomic.Int32)
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		switch request := request.(type) {
		case *kmsg.SASLHandshakeRequest:
			response := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
			if request.Mechanism != "AWS_MSK_IAM" {
				response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
			}
			return response, nil, true
		case *kmsg.SASLAuthenticateRequest:
			response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
			response.ErrorCode = kerr.SaslAuthenticationFailed.Code
			if signedWithKeys(t, request.SASLAuthBytes) {
				response.ErrorCode, response.SASLAuthBytes = 0, []byte(`{"version":"2020_10_22"}`)
				logins.Add(1)
			}
			return response, nil, true
		}
		return nil, nil, false
	})
	return s.with("security.protocol", "sasl_ssl", "ssl.ca.location", authority.certificateFile, "sasl.mechanism", "AWS_MSK_IAM"), logins
}

// useAWSEnvironment leaves the processes of a test only the sources of credentials that are named in variables.
func useAWSEnvironment(t *testing.T, variables settings) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	none := filepath.Join(t.TempDir(), "none")
	all := settings{"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none, "AWS_REGION": awsRegion}
	maps.Copy(all, variables)
	for name, value := range all {
		t.Setenv(name, value)
	}
}

func TestAWSIAM(t *testing.T) {
	keys := settings{"AWS_ACCESS_KEY_ID": awsKeys.AccessKeyID, "AWS_SECRET_ACCESS_KEY": awsKeys.SecretAccessKey, "AWS_SESSION_TOKEN": awsKeys.SessionToken}
	profile := harness.WriteFile(t, filepath.Join(t.TempDir(), "credentials"), fmt.Sprintf(
		"[streams]\naws_access_key_id=%s\naws_secret_access_key=%s\naws_session_token=%s\n", awsKeys.AccessKeyID, awsKeys.SecretAccessKey, awsKeys.SessionToken))
	var handedOut atomic.Int32
	// These last less long than is renewed ahead, so each login asks again.
	role := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		handedOut.Add(1)
		_ = json.NewEncoder(w).Encode(map[string]any{
			"AccessKeyId": awsKeys.AccessKeyID, "SecretAccessKey": awsKeys.SecretAccessKey, "Token": awsKeys.SessionToken, "Expiration": time.Now().Add(time.Minute),
		})
	}))
	defer role.Close()

	for name, variables := range map[string]settings{
		"variables":          keys,
		"profile":            {"AWS_SHARED_CREDENTIALS_FILE": profile, "AWS_PROFILE": "streams"},
		"a container's role": {"AWS_CONTAINER_CREDENTIALS_FULL_URI": role.URL},
	} {
		t.Run(name, func(t *testing.T) {
			useAWSEnvironment(t, variables)
			s, logins := startMSK(t)
			s.expectAccess(t)
			if logins.Load() == 0 {
				t.Error("the broker saw no login")
			}
		})
	}
	if handedOut.Load() <= 2 {
		t.Error("the role's credentials were not renewed")
	}

	for want, variables := range map[string]settings{
		"the IAM role and its policy": keys.with("AWS_SECRET_ACCESS_KEY", secretMark+"-another"),
		"has no credentials":          nil,
		"set AWS_REGION":              keys.with("AWS_REGION", ""),
	} {
		t.Run(want, func(t *testing.T) {
			useAWSEnvironment(t, variables)
			s, _ := startMSK(t)
			expectError(t, s.with("application.id", "app").start(t, copyPipeline, "", "consume", "orders"), want)
		})
	}
}

func TestAWSIAMIsRefusedWithoutTLS(t *testing.T) {
	useAWSEnvironment(t, settings{"AWS_ACCESS_KEY_ID": awsKeys.AccessKeyID, "AWS_SECRET_ACCESS_KEY": awsKeys.SecretAccessKey})
	_, s := startFake(t)
	s = s.with("application.id", "app", "security.protocol", "sasl_plaintext", "sasl.mechanism", "AWS_MSK_IAM")
	s.start(t, copyPipeline, "", "consume", "orders").ExpectExit(2, "set it to sasl_ssl")
}
