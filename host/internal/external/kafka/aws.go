package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
	"github.com/twmb/franz-go/pkg/sasl"
	msk "github.com/twmb/franz-go/pkg/sasl/aws"
)

const (
	// awsRenewal is how long before they expire credentials are renewed, since MSK ends a session when they expire.
	awsRenewal = 5 * time.Minute
	awsTimeout = 15 * time.Second
)

// newIAMMechanism signs in to Amazon MSK with credentials that it finds as AWS's own tools do.
func newIAMMechanism(ctx context.Context) (sasl.Mechanism, error) {
	ctx, cancel := context.WithTimeout(ctx, awsTimeout)
	defer cancel()
	found, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithCredentialsCacheOptions(func(cache *aws.CredentialsCacheOptions) { cache.ExpiryWindow = awsRenewal }))
	if err == nil {
		_, err = found.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return nil, &explained{
			fmt.Errorf("sasl.mechanism AWS_MSK_IAM has no credentials: %w", err),
			"give the process an IAM role, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
		}
	}
	return msk.ManagedStreamingIAM(func(ctx context.Context) (msk.Auth, error) {
		credentials, err := found.Credentials.Retrieve(ctx)
		if err != nil {
			return msk.Auth{}, fmt.Errorf("cannot renew the AWS credentials: %w", err)
		}
		return msk.Auth{AccessKey: credentials.AccessKeyID, SecretKey: credentials.SecretAccessKey, SessionToken: credentials.SessionToken, UserAgent: "wasmstreams"}, nil
	}), nil
}
