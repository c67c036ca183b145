package web

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/authfile"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	// probeTimeout keeps the status page quick when it is needed most.
	probeTimeout = 2 * time.Second
	// slowAuditDelay is far longer than an output that works takes.
	slowAuditDelay = time.Second
)

// dependency is something other than a source that can go stale while the server keeps answering.
type dependency struct {
	Name, Address, State string
	// Problem is empty if all is well.
	Problem string
}

func (s *Site) dependencies(ctx context.Context, refused []authfile.Problem, revision string) []dependency {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var provider []dependency
	var asked sync.WaitGroup
	asked.Go(func() { provider = s.providerState(ctx) })
	replicas := s.replicaStates(ctx, revision)
	asked.Wait()

	var files []dependency
	if s.opts.HasPolicyFile {
		files = append(files, fileState("Policy file", telemetry.FilePolicy, refused))
	}
	if s.opts.Auth.HasTokens() {
		files = append(files, fileState("Tokens file", telemetry.FileTokens, refused))
	}
	return slices.Concat(files, provider, []dependency{auditState(s.opts.Telemetry.AuditStatus())}, replicas)
}

func fileState(name string, file telemetry.ConfigFile, refused []authfile.Problem) dependency {
	for _, problem := range refused {
		if problem.File == file {
			return dependency{Name: name, State: "Refused", Problem: problem.Effect}
		}
	}
	return dependency{Name: name, State: "Current"}
}

func (s *Site) providerState(ctx context.Context) []dependency {
	provider := s.opts.Auth.Provider()
	if provider == nil {
		return nil
	}
	state := dependency{Name: "Login provider", Address: provider.Issuer(), State: "Answers"}
	if err := provider.Refresh(ctx); err != nil {
		state.State, state.Problem = "Failing", "Nobody can log in, and its known keys stay in use: "+err.Error()
	}
	return []dependency{state}
}

func auditState(audit telemetry.AuditStatus) dependency {
	state := dependency{Name: "Audit output", Address: audit.Output, State: "Current"}
	switch waiting := counted(audit.Waiting, "event") + " not yet written"; {
	case audit.Err != nil:
		state.State, state.Problem = "Failing", waiting+": "+audit.Err.Error()
	case audit.Delay > slowAuditDelay:
		state.State, state.Problem = "Behind", waiting+", the first for "+duration(audit.Delay)
	}
	return state
}

func (s *Site) replicaStates(ctx context.Context, revision string) (states []dependency) {
	for _, replica := range s.opts.Refresher.Replicas(ctx) {
		state := dependency{Name: "Replica", Address: replica.Address, State: "Same revision", Problem: replica.Problem}
		switch {
		case replica.Revision == "":
			state.State = "No answer"
		case replica.Revision != revision:
			state.State, state.Problem = "Differs", "It serves revision "+replica.Revision+"; "+cmp.Or(replica.Problem, "one of the two should catch up at its next poll")
		case replica.Problem != "":
			state.State = "Stale"
		}
		states = append(states, state)
	}
	return states
}
