package undo

import (
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/preview"
)

const (
	// maxPaths bounds how long a snapshot holds up its command.
	maxPaths = 1_000_000
	// pathCost is about what the list of paths takes for each.
	pathCost = 300

	reasonOff    = "undo.enabled is off"
	reasonRemote = "it changes a remote repository"
)

// Forecast says beforehand whether a snapshot will be complete, and if not, why.
// The reason is safe to print.
func (s *Store) Forecast(findings []action.Finding, im *preview.Impact) (can bool, reason string) {
	switch beyond := beyondReach(findings); {
	case !s.settings.Enabled:
		return false, reasonOff
	case unsupported != "":
		return false, unsupported
	case beyond != "":
		return false, beyond
	case im.Remote:
		return false, reasonRemote
	case len(im.Unknown) > 0:
		return false, im.Unknown[0]
	case im.Keep.Bytes > s.limit():
		return false, s.overLimit()
	case !im.Keep.Counted:
		return false, "it could not be measured in time; herma keeps up to " + preview.Size(s.limit())
	case im.Keep.Obstacle != "":
		return false, im.Keep.Obstacle
	}
	device, free, err := s.room()
	if err != nil {
		return false, display.Visible(err.Error())
	}
	if im.Keep.Bytes-im.Keep.Linkable[device]+int64(im.Keep.Paths)*pathCost > free {
		return false, "the disk that holds the snapshots has too little room"
	}
	return true, ""
}

// beyondReach names a finding that may destroy something other than local data.
func beyondReach(findings []action.Finding) string {
	i := slices.IndexFunc(findings, func(f action.Finding) bool {
		return len(f.Losses) == 0 && (f.Consent == action.ByTarget || f.Consent == action.Once)
	})
	if i < 0 {
		return ""
	}
	return "herma can keep nothing for this part: " + display.Visible(display.Clip(findings[i].Detail, 120))
}

func (s *Store) limit() int64 { return min(s.settings.MaxSnapshotBytes, s.settings.MaxTotalBytes) }

func (s *Store) overLimit() string {
	key := "undo.max_snapshot_mb"
	if s.settings.MaxTotalBytes < s.settings.MaxSnapshotBytes {
		key = "undo.max_total_mb"
	}
	return "it is over the limit of " + preview.Size(s.limit()) + " (" + key + ")"
}
