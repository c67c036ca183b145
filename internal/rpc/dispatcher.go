package rpc

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/org/mcp-skills-server/telemetry"
)

// maxBatchReply stops a short batch from gathering many large results in memory.
const maxBatchReply = 32 << 20

// Reply is what a transport sends for one payload.
type Reply struct {
	// Status is the HTTP status.
	Status int
	// Rejected says that the status is a refusal's, and not merely what goes with an error code.
	Rejected bool
	// Data is nil if nothing is due. It is valid only until the write returns.
	Data []byte
	// Abandoned says that Data is nil because the request was cancelled.
	Abandoned bool
}

// Dispatcher passes the messages of payloads to a Handler, and encodes the responses.
type Dispatcher struct {
	Handler Handler
	buffers Buffers
}

// Serve answers a payload with one call of write. Its requests end after that, so none counts before it is delivered.
func (d *Dispatcher) Serve(ctx context.Context, info *RequestInfo, p Payload, write func(Reply) error) {
	if p = p.allowedIn(info.Version); p.Batch {
		d.serveBatch(ctx, info, p, write)
		return
	}
	req := NewRequest(info, p.Messages[0])
	d.send(req, d.Handler(ctx, req), write)
}

func (d *Dispatcher) send(req *Request, response *Response, write func(Reply) error) {
	reply := Reply{Status: response.httpStatus(req.Modern()), Rejected: response.Status >= http.StatusBadRequest}
	if response.Empty() {
		reply.Abandoned = req.IsRequest()
		_ = write(reply) // There was nothing to lose.
		req.Done(nil)
		return
	}
	began := time.Now()
	buffer := d.buffers.Get()
	*buffer = response.appendTo(*buffer, req)
	reply.Data = *buffer
	err := write(reply)
	d.buffers.Put(buffer)
	req.Record.Stage(telemetry.StageWrite, began)
	req.Done(err)
}

func (d *Dispatcher) serveBatch(ctx context.Context, first *RequestInfo, p Payload, write func(Reply) error) {
	var reply Reply
	info := *first
	requests, answered := make([]*Request, len(p.Messages)), make([]time.Time, len(p.Messages))
	for i, msg := range p.Messages {
		req := NewRequest(new(info), msg)
		req.InBatch, req.Memory.batchBytes = true, int64(len(reply.Data))
		if req.Memory.batchBytes > maxBatchReply && msg.IsRequest() {
			req.Rejected = Failure(TooLarge("The replies to this batch exceed %d MB; send this request by itself", maxBatchReply>>20))
		}
		response := d.Handler(ctx, req)
		if !response.Empty() && !msg.IsNotification() && !msg.IsResponse() {
			reply.Data = response.appendTo(append(reply.Data, ','), req)
		}
		// The batch has a refusal's status only if every message met that refusal.
		if status := cmp.Or(response.Status, http.StatusOK); i == 0 {
			reply.Status = status
		} else if reply.Status != status {
			reply.Status = http.StatusOK
		}
		// Each message is timed by itself, or one slow request would be counted again in all the others.
		requests[i], answered[i] = req, time.Now()
		info.Arrived, info.Record = answered[i], nil
	}
	if reply.Rejected = reply.Status >= http.StatusBadRequest; reply.Data != nil {
		reply.Data[0], reply.Data = '[', append(reply.Data, ']')
	}
	began := time.Now()
	err := write(reply)
	for i, req := range requests {
		req.Record.Exclude(began.Sub(answered[i]))
		req.Record.Stage(telemetry.StageWrite, began)
	}
	for _, req := range requests {
		req.Done(err)
	}
}

// Start is Serve for a transport that takes messages in order. It returns once the next may be read: when the payload
// has been answered, or its handler has called [Request.Async]. start runs its argument on a new goroutine.
func (d *Dispatcher) Start(ctx context.Context, info RequestInfo, p Payload, start func(func()), write func(Reply) error) {
	next, before := make(chan struct{}), info.OnAsync
	info.OnAsync = sync.OnceFunc(func() {
		if before != nil {
			before()
		}
		close(next)
	})
	start(func() {
		defer info.OnAsync()
		d.Serve(ctx, &info, p, write)
	})
	<-next
}

// allowedIn turns a batch that the client's version forbids into one invalid message.
func (p Payload) allowedIn(version string) Payload {
	if !p.Batch {
		return p
	}
	for _, msg := range p.Messages {
		version = max(version, msg.Fields.Meta.Version)
		if msg.Method == MethodInitialize {
			msg.Err = InvalidRequest("initialize cannot be part of a batch")
		}
	}
	if version >= firstWithoutBatches {
		return InvalidPayload(InvalidRequest("Batches were removed in protocol version %s; send one message at a time", firstWithoutBatches))
	}
	return p
}
