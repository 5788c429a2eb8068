package rules

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

const windowsDeleters = "del erase rd rmdir remove-item"

var windowsRules = []Rule{
	{
		ID: "floor.wipe-drive", Floor: true, Title: "Wipes a Windows drive, profile or system folder",
		Reason: "It destroys the system or a person's files.", Safer: "Name the one folder that should go.",
		Hit: []string{`rd /s /q C:\ >nul`, `cmd /c "del /s /q D:\*"`, `powershell -Command "Remove-Item -Recurse -Force C:\Windows"`, `Remove-Item -Recurse C:\Users\dev`,
			`cmd /c 'rmdir /s /q %USERPROFILE%'`},
		Miss:     []string{`rd /s /q C:\src\build`, `dir C:\`},
		programs: windowsDeleters,
		onCall: func(c *call) *match {
			return c.when(c.Windows && c.deletesTree() && !c.isDryRun() && anyWord(c.Args(), isVitalOnWindows))
		},
	},
	{
		ID: "windows.delete", Title: "Deletes files on Windows", Destroys: true,
		Reason: "They do not go to the recycle bin.",
		Classes: []string{"Windows destructive delete (recursive/quiet switch)", "PowerShell destructive delete (Remove-Item)", "Windows cmd destructive delete",
			"Windows PowerShell destructive delete", "Windows PowerShell destructive delete (later in the script)", "PowerShell destructive delete (alias after pipe)", "remove-item"},
		Hit: []string{`del /s /q build\*`, `rmdir /S old`, `Remove-Item -Recurse .\old`, `cmd /c del notes.txt`, `pwsh -c "gci old | ri"`,
			`Remove-Item C:\Users\dev\Documents\*`, `gci .\*.docx | ri`},
		Miss:     []string{"rmdir old", `del notes.txt`, `Remove-Item old -Recurse -WhatIf`, "cmd /c dir"},
		programs: windowsDeleters,
		onCall: func(c *call) *match {
			throughShell := c.Via != nil && getopt.Listed("cmd powershell pwsh", c.Via.Name)
			return c.when(c.Windows && !c.isDryRun() && (c.deletesTree() || c.hasSwitch("/q /f -force") || throughShell || anyWord(c.Args(), word.HasGlob)))
		},
	},
	{
		ID: "windows.force-kill", Title: "Force-kills Windows processes",
		Reason:  "They end with no chance to save.",
		Classes: []string{"force kill processes (taskkill /F)", "force kill processes (Stop-Process -Force)", "taskkill", "stop-process"},
		Hit:     []string{"taskkill /F /IM node.exe", "Stop-Process -Name node -Force"}, Miss: []string{"taskkill /PID 42", "Get-Process node"},
		programs: "taskkill stop-process", onCall: func(c *call) *match { return c.when(c.Windows && c.hasSwitch("/f -f -force")) },
	},
	{
		ID: "windows.secrets", Title: "Touches keys or secrets by a Windows path", Destroys: true,
		Reason:   "What an agent reads goes to its model's provider.",
		Classes:  []string{"access to SSH keys (Windows path)", "access to Hermes secrets (Windows path)"},
		Hit:      []string{`type C:\Users\dev\.ssh\id_rsa`, `cat 'C:\Users\dev\AppData\Local\hermes\.env'`, `cmd /c 'type %USERPROFILE%\.ssh\id_rsa'`},
		Miss:     []string{`type C:\Users\dev\.ssh\id_rsa.pub`, `type C:\Users\dev\notes.txt`, `echo 'C:\Users\dev\.ssh\id_rsa'`},
		programs: "*",
		onCall: func(c *call) *match {
			return c.when(anyWord(c.Args(), isWindowsSecret) && !c.is("echo printf write-host write-output dir ls get-childitem ssh ssh-add"))
		},
	},
}

// hasSwitch reports whether one of the switches was given, also run together as in /s/q.
func (c *call) hasSwitch(switches string) bool {
	return anyWord(c.Args(), func(arg string) bool {
		arg, _, _ = strings.Cut(word.Lower(arg), ":")
		return getopt.Listed(switches, arg) || strings.HasPrefix(arg, "/") &&
			slices.ContainsFunc(strings.Split(arg, "/"), func(letter string) bool { return getopt.Listed(switches, "/"+letter) })
	})
}

func (c *call) deletesTree() bool { return c.hasSwitch("/s -recurse") }

func isVitalOnWindows(path string) bool {
	path = strings.ReplaceAll(word.Lower(word.Unglob(path)), "/", `\`)
	onDrive := len(path) >= 2 && path[1] == ':'
	if onDrive {
		path = path[2:]
	}
	rooted := onDrive || strings.HasPrefix(path, `\`)
	parts := slices.DeleteFunc(strings.Split(path, `\`), func(part string) bool { return part == "" || part == "." })
	for len(parts) > 0 && strings.Trim(parts[len(parts)-1], "*.") == "" {
		parts = parts[:len(parts)-1]
	}
	switch {
	case !rooted || len(parts) > 2:
		return false
	case len(parts) == 2:
		return parts[0] == "users" && parts[1] != word.Hole || parts[0] == "home" || parts[0] == "windows" && parts[1] == "system32"
	}
	return len(parts) == 0 || slices.Contains([]string{"windows", "users", "program files", "program files (x86)", "programdata", "etc", "usr", "home"}, parts[0])
}

// isWindowsSecret also knows a path from which bash has dropped the backslashes.
func isWindowsSecret(path string) bool {
	if len(path) < 3 || path[1] != ':' {
		return false
	}
	path = strings.NewReplacer(`\`, "", "/", "").Replace(word.Lower(path[2:]))
	_, inSSH, isSSH := strings.Cut(path, ".ssh")
	isSSH = isSSH && !strings.HasSuffix(inSSH, ".pub") && inSSH != "config" && inSSH != "known_hosts"
	return strings.HasPrefix(path, "users") && (isSSH || strings.Contains(path, "hermes.env") || strings.Contains(path, ".awscredentials"))
}
