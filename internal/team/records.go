package team

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/team/wire"
)

// cursors holds a place in the log of each profile, by the profile's name. The server stores them with the records.
type cursors map[string]string

// logs returns the log of the home's every profile. That of the root has no name.
func logs(home config.Home) map[string]audit.Log {
	all := map[string]audit.Log{"": {Home: home.Root, Shipped: true}}
	profiles, _ := os.ReadDir(filepath.Join(home.Root, "profiles")) // most homes have none
	for _, profile := range profiles {
		if dir := filepath.Join(home.Root, "profiles", profile.Name()); profile.IsDir() {
			all[profile.Name()] = audit.Log{Home: dir, Shipped: true}
		}
	}
	for name, log := range all {
		log.Keep = mostKept // unless its settings can say
		if cfg, err := config.Load(config.Home{Dir: log.Home, Root: home.Root, User: home.User, Profile: name}, os.Environ()); err == nil {
			log.Keep = cfg.Audit.Keep
		}
		all[name] = log
	}
	return all
}

const mostKept = 100

func logEnds(home config.Home) (cursors, error) {
	ends := cursors{}
	for name, log := range logs(home) {
		log.Shipped = false // an earlier team's chain ends here
		for tail := log.Tail(""); ; {
			run, err := tail.Next(wire.MaxBatchLines, wire.MaxBatchBytes)
			if err != nil {
				return nil, err
			} else if ends[name] = run.Cursor; len(run.Lines) == 0 {
				break
			}
		}
	}
	return ends, nil
}

// shipper sends the logs on from a head that the server has confirmed. After any failure, make a new one.
type shipper struct {
	*Member
	head  wire.Head
	at    cursors
	logs  map[string]audit.Log
	tails map[string]*audit.Tail
	ended time.Time // see [State.Ended]
}

func (m *Member) shipFrom(head wire.Head) *shipper {
	s := &shipper{Member: m, head: head, at: cursors{}, logs: logs(m.home), tails: map[string]*audit.Tail{}, ended: cmp.Or(m.State().Ended, m.Joined)}
	maps.Copy(s.at, m.Since)
	_ = json.Unmarshal([]byte(head.Cursor), &s.at) // a chain without records has none
	for name, log := range s.logs {
		s.tails[name] = log.Tail(s.at[name])
	}
	return s
}

// errOvertaken says that another process has shipped meanwhile.
var errOvertaken = errors.New("the server is further on in the log")

const uploading = 2 * time.Minute

// ship sends all that is new, and reports whether there was any.
func (s *shipper) ship(ctx context.Context) (sent bool, err error) {
	for name, tail := range s.tails {
		for {
			run, err := tail.Next(wire.MaxBatchLines, wire.MaxBatchBytes/mostGrowth)
			if err != nil {
				return sent, err
			} else if len(run.Lines) == 0 && run.Gap == "" {
				break
			}
			for i, line := range run.Lines {
				run.Lines[i] = outgoingLine(line)
			}
			s.at[name] = run.Cursor
			cursor, _ := json.Marshal(s.at) // strings
			batch := wire.NewBatch(s.head, run.Lines, string(cursor))
			batch.Gap = run.Gap
			shipped, err := post[wire.Shipped](ctx, s.Member, wire.PathRecords, batch.Encode(), uploading)
			if err != nil || !shipped.Stored {
				return sent, cmp.Or(err, errOvertaken)
			}
			s.head, sent = shipped.Head, true
		}
		if err := tail.Trim(); err != nil {
			return sent, err
		}
	}
	return sent, s.shipOutcomes(ctx)
}

func (s *shipper) shipOutcomes(ctx context.Context) error {
	next := audit.Settled()
	for _, log := range s.logs {
		for some := range slices.Chunk(log.Endings(s.ended), wire.MaxOutcomes) {
			if _, err := call[struct{}](ctx, s.Member, wire.PathOutcomes, some, uploading); err != nil {
				return err
			}
		}
	}
	s.ended = next
	return nil
}
