package chat

import (
	"cmp"
	"strings"

	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/display"
)

const yoloMark = "⚠ YOLO"

// status is what the bar shows.
type status struct {
	model, backend, sandbox string
	yolo, busy              bool
}

// bar gives up the hint, the labels and the model's name to fit, and never the yolo mark.
func (s status) bar(room int, style prompt.Style) string {
	const separator, shortestModel = " · ", 6
	mark, hint, brief := "", "/help", "/help"
	if s.yolo {
		mark, room = style.Red(yoloMark)+" ", room-columns(yoloMark)-1
	}
	if s.busy {
		hint, brief = "working, Ctrl-C stops", "working"
	}
	model, place, labelled := display.Visible(cmp.Or(s.model, "no model")), s.backend, s.backend
	if s.sandbox != "" {
		place, labelled = s.backend+separator+s.sandbox, s.backend+separator+"sandbox "+s.sandbox
	}
	short := fit(model[strings.LastIndexByte(model, '/')+1:], max(shortestModel, room-columns(separator+place)))
	for _, parts := range [][]string{{model, labelled, hint}, {model, place, brief}, {model, labelled}, {model, place}} {
		if text := strings.Join(parts, separator); columns(text) <= room {
			return mark + style.Dim(text)
		}
	}
	return mark + style.Dim(fit(short+separator+place, room))
}
