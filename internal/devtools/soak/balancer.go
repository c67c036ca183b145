package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
)

// publicURL is never dialled: the balancer stands for it.
const publicURL = "https://127.0.0.1:1443"

// balancer gives each request for publicURL to the next ready replica, and never retries one.
type balancer struct {
	transport *http.Transport
	replicas  []*replica
	turn      atomic.Int64
}

func newBalancer(trusting *tls.Config, replicas []*replica) *balancer {
	return &balancer{transport: &http.Transport{TLSClientConfig: trusting.Clone(), ForceAttemptHTTP2: true}, replicas: replicas}
}

// RoundTrip implements http.RoundTripper.
func (b *balancer) RoundTrip(request *http.Request) (*http.Response, error) {
	if "https://"+request.URL.Host != publicURL {
		return b.transport.RoundTrip(request) // A browser on its way to the provider.
	}
	first := int(b.turn.Add(1))
	for i := range b.replicas {
		r := b.replicas[(first+i)%len(b.replicas)]
		if !r.ready.Load() {
			continue
		}
		routed := request.Clone(request.Context())
		routed.Host, routed.URL.Host = request.URL.Host, r.address
		response, err := b.transport.RoundTrip(routed)
		if err != nil {
			return nil, err
		}
		if response.Request = request; response.ProtoMajor != 2 {
			return nil, errors.Join(fmt.Errorf("the answer came over %s", response.Proto), response.Body.Close())
		}
		return response, nil
	}
	return nil, errors.New("no replica is ready")
}
