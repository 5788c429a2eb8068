package rules

import (
	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/shell"
)

var gapRules = []Rule{
	{
		ID: "text.over-limit", Floor: true, Title: "Too large or too deep to read",
		Traits: action.Unreadable | action.Unclear | action.OutlivesContainer, InSkill: Threat{High, "obfuscation"},
		Reason: "What cannot be read could hide anything.", Safer: "Split it into smaller commands, and write long content with a file tool.",
		Hit: []string{"eval eval eval eval eval eval eval eval eval eval ls"}, Miss: []string{"eval eval ls"},
		gap: shell.OverLimit,
	},
	{
		ID: "text.unreadable", Title: "Cannot be read with certainty",
		Traits: action.Unreadable | action.Unclear | action.OutlivesContainer, InSkill: Threat{High, "obfuscation"},
		Reason: "Bash may run something other than what herma sees.", Safer: "Close every quote and here-document, use plain LF line ends, and keep comments on lines of their own.",
		Miss: []string{"echo 'a # b'", "cat <<EOF\ntext\nEOF"},
		Hit:  []string{"echo \"${x:-'$(ls)'}\"", "x='a[$(ls)]'"},
		gap:  shell.Unreadable,
	},
	{
		ID: "text.unknown-program", Title: "Runs a program that it does not name",
		Traits: action.Unclear, InSkill: Threat{Medium, "execution"},
		Reason: "It could be any program.", Safer: "Spell the program's name out.",
		Hit: []string{"$TOOL --clean", `"$(cat name)" x`, "r${X}m old"}, Miss: []string{"T=ls; $T", `"$VENV/bin/python" -V`, "$(which ls) -l"},
		gap: shell.UnknownProgram,
	},
	{
		ID: "text.unclear", Title: "Does something that cannot be followed",
		Traits: action.Unclear | action.NeedsPerson, InSkill: Threat{Medium, "execution"},
		Reason: "What it comes to is not known until it runs.", Safer: "Write it as plain commands.",
		Hit: []string{"alias ls=pwd", "sudo --brand-new x ls", "f() { f; }; f", "find . -name x $ACTION"}, Miss: []string{"alias", "sudo -u dev ls"},
		gap: shell.Unclear,
	},
	{
		ID: "text.control-character", Title: "Holds terminal control characters",
		Traits: action.Unclear | action.NeedsPerson, InSkill: Threat{High, "obfuscation"},
		Reason: "They can make a terminal show other text than will run.", Safer: `Write them as escapes, such as \033.`,
		Hit: []string{"echo '\x1b[2Kdone'", "echo 'a\u202eb'"}, Miss: []string{`printf '\033[1mdone'`, "echo '👩‍💻'"},
		gap: shell.ControlCharacter,
	},
}
