package main_test

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

const s3KeyID, s3Secret = "TESTKEY", "test/secret+key"

// Agents inherit these, so none can look for the credentials of the machine that runs the tests.
func init() {
	if err := errors.Join(os.Setenv("AWS_EC2_METADATA_DISABLED", "true"), os.Setenv("AWS_ACCESS_KEY_ID", s3KeyID),
		os.Setenv("AWS_SECRET_ACCESS_KEY", s3Secret), os.Unsetenv("AWS_SESSION_TOKEN"), os.Unsetenv("AWS_PROFILE"), os.Unsetenv("AWS_DEFAULT_PROFILE"),
		os.Setenv("AWS_CONFIG_FILE", "no-aws-config"), os.Setenv("AWS_SHARED_CREDENTIALS_FILE", "no-aws-credentials")); err != nil {
		panic(err)
	}
}

// s3Server is SeaweedFS with one bucket.
type s3Server struct {
	storeProgram
	bucket string // its URL
}

func newS3Server(t *testing.T) *s3Server {
	weed, home := testtool.Need(t, "weed"), agenttest.New(t, "")
	home.Write("identities.json", fmt.Sprintf(
		`{"identities":[{"name":"agent","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","List","Write"]}]}`, s3KeyID, s3Secret))
	args := []string{
		"server", "-s3", "-s3.config=identities.json", "-dir=" + home.Dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
		"-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=30", "-volume.minFreeSpace=0",
	}
	s := new(s3Server)
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		address := agenttest.FreeAddress(t)
		_, port, _ := net.SplitHostPort(address)
		args, s.bucket = append(args, "-"+flag+"="+port), "http://"+address+"/logs"
		if part, grpc := strings.CutSuffix(flag, ".port.grpc"); grpc { // no flag moves this socket
			t.Cleanup(func() { os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + port + ".sock") })
		}
	}
	s.storeProgram = storeProgram{t: t, command: func() *exec.Cmd {
		cmd := exec.Command(weed, args...)
		cmd.Dir = home.Dir
		return cmd
	}, ready: func() bool {
		_, _ = s.ask("PUT", "") // after a restart the bucket is there
		_, err := s.ask("GET", "?list-type=2")
		return err == nil
	}}
	s.start()
	return s
}

func (s *s3Server) ask(method, suffix string) ([]byte, error) {
	const noBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	request, err := http.NewRequest(method, s.bucket+suffix, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-Amz-Content-Sha256", noBody)
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	keys := aws.Credentials{AccessKeyID: s3KeyID, SecretAccessKey: s3Secret}
	if err := signer.SignHTTP(request.Context(), keys, request, noBody, "s3", "us-east-1", time.Now()); err != nil {
		return nil, err
	}
	client := http.Client{Timeout: agenttest.Patience, Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s: %s", method, suffix, response.Status, body)
	}
	return body, err
}

// objects returns the content of those whose keys start with a word.
func (s *s3Server) objects(t *testing.T, prefix string) (objects map[string]string) {
	t.Helper()
	agenttest.Eventually(t, "the bucket to be readable", func() bool { // it is listed before its volumes are back
		var listing struct{ Contents []struct{ Key string } }
		body, err := s.ask("GET", "?list-type=2&prefix="+prefix)
		err, objects = errors.Join(err, xml.Unmarshal(body, &listing)), map[string]string{}
		for _, entry := range listing.Contents {
			content, readErr := s.ask("GET", "/"+httpbinding.EscapePath(entry.Key, false))
			objects[entry.Key], err = string(content), errors.Join(err, readErr)
		}
		return err == nil
	})
	return objects
}
