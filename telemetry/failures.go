package telemetry

import (
	"net/http"
	"strconv"

	"github.com/org/mcp-skills-server/internal/clip"
)

// Denied has End write an audit event: the caller asked for what, and was
// refused for reason. It does not fail the request; a Fail method does.
func (r *Record) Denied(what, reason string) {
	r.updateDetails(func() { r.denied, r.deniedReason = clip.Text(what, maxCallerText), clip.Text(reason, 4*maxCallerText) })
}

// fail keeps the first failure, unless a graver one follows. It runs in updateDetails.
func (r *Record) fail(o outcome, errorType string, err error) {
	if o > r.outcome {
		r.outcome, r.errorType = o, errorType
	}
	if r.err == nil {
		r.err = err
	}
}

// Fail records a JSON-RPC error. Internal errors (-32603) and timeouts (-32001)
// spend error budget; other codes are the caller's mistake.
func (r *Record) Fail(rpcCode int64, err error) {
	r.updateDetails(func() {
		r.rpcCode = rpcCode
		if r.httpStatus != 0 {
			r.fail(outcomeCallerError, "", err) // the status has said whose fault it is
			return
		}
		r.fail(pick(rpcCode == -32603 || rpcCode == -32001, outcomeServerError, outcomeCallerError), rpcErrorType(rpcCode), err)
	})
}

// rpcErrorType keeps the label to the ranges that JSON-RPC reserves.
func rpcErrorType(code int64) string {
	if code == -32700 || (code >= -32603 && code <= -32600) || (code >= -32099 && code <= -32000) {
		return strconv.FormatInt(code, 10)
	}
	return other
}

// FailTool records a result with isError set.
func (r *Record) FailTool(callerError bool) {
	r.updateDetails(func() { r.fail(pick(callerError, outcomeCallerError, outcomeServerError), "tool_error", nil) })
}

// SetError gives the log line and the span the reason for a failure that has none yet, such as FailTool's.
func (r *Record) SetError(err error) { r.updateDetails(func() { r.fail(outcomeOK, "", err) }) }

// FailHTTP records a refusal by its HTTP status. A status from 500 spends error
// budget. 401, 403 and 429 are audited as denials.
func (r *Record) FailHTTP(status int, err error) {
	r.updateDetails(func() {
		r.httpStatus = status
		errorType := pick(http.StatusText(status) != "", strconv.Itoa(status), other)
		r.fail(pick(status >= http.StatusInternalServerError, outcomeServerError, outcomeCallerError), errorType, err)
		denial := status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusTooManyRequests
		if denial && r.denied == "" {
			r.denied, r.deniedReason = r.title(), http.StatusText(status)
		}
	})
}

// Cancelled records that the caller gave up. It spends no budget.
func (r *Record) Cancelled() { r.updateDetails(func() { r.fail(outcomeCancelled, "cancelled", nil) }) }
