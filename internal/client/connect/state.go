package connect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/client/atomicfile"
	"github.com/org/mcp-skills-server/internal/client/lockfile"
	"github.com/org/mcp-skills-server/internal/errcode"
)

const stateVersion = 1

// state is what connect has done on this machine. Updates read the folders here, because an agent starts the local
// server without the user's environment.
type state struct {
	Version     int           `json:"version"`
	Connections []*connection `json:"connections"`
	// Dirs get the skills, and LinkDirs get links to those in the first of Dirs.
	Dirs     []string `json:"dirs"`
	LinkDirs []string `json:"linkDirs,omitempty"`
	// Budget is the characters that the list of all installed skills may take.
	Budget int                     `json:"budget"`
	Files  map[string]registration `json:"files"`

	path string
}

type connection struct {
	Server string `json:"server"`
	// Names are the skills, or folders of skills, that the user asked for.
	Names []string `json:"names,omitempty"`
	// MadeLogin says that disconnect is to log out.
	MadeLogin bool `json:"madeLogin,omitempty"`
	// Folders were installed from the index with this ETag and Revision. ETag is "" while work remains.
	Folders  []string `json:"folders,omitempty"`
	ETag     string   `json:"etag,omitempty"`
	Revision string   `json:"revision,omitempty"`
}

func loadState() (*state, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil, errcode.New(errcode.CannotWrite, "There is no folder for settings").Wrap(err).WithFix("Set HOME")
	}
	s := &state{Files: map[string]registration{}, path: filepath.Join(dir, buildinfo.Name, "connections.json")}
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		err = json.Unmarshal(data, s)
	}
	if err == nil && (s.Version != stateVersion || s.Files == nil || len(s.Dirs) == 0 || slices.Contains(s.Connections, nil)) {
		err = fmt.Errorf("it is not in format %d", stateVersion)
	}
	if err != nil {
		return nil, errcode.New(errcode.InvalidSetting, "The record of connections cannot be read: %v", err).With("Path", s.path).
			WithFix("Use the version of this program that wrote it, or remove the file and connect again")
	}
	return s, nil
}

// lockState waits until no other process changes the state, and returns it.
func lockState(ctx context.Context) (_ *state, unlock func(), _ error) {
	s, err := loadState()
	if err != nil {
		return nil, nil, err
	}
	held, err := lockfile.Acquire(ctx, s.path+".lock", 0o700, nil)
	if err != nil {
		return nil, nil, errcode.New(errcode.CannotWrite, "").With("Path", s.path+".lock").Wrap(err)
	}
	if s, err = loadState(); err != nil {
		held.Release()
		return nil, nil, err
	}
	return s, func() { held.ReleaseFor(s.path) }, nil
}

func (s *state) save() error {
	if len(s.Connections) == 0 && len(s.Files) == 0 {
		return os.RemoveAll(s.path)
	}
	s.Version = stateVersion
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	// An entry that gave way may hold a token.
	return atomicfile.Write(s.path, data, 0o600)
}

func (s *state) find(server string) *connection {
	if i := slices.Index(s.servers(), server); i >= 0 {
		return s.Connections[i]
	}
	return nil
}

func (s *state) servers() (servers []string) {
	for _, c := range s.Connections {
		servers = append(servers, c.Server)
	}
	return servers
}

// Servers lists those that are connected.
func Servers() ([]string, error) {
	s, err := loadState()
	if err != nil {
		return nil, err
	}
	return s.servers(), nil
}
