package gitrepo

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// RunsProgram reports whether a setting, as git-config(1) describes it, names a program or more settings.
func RunsProgram(key, value string) bool {
	key = word.Lower(key)
	section, _, _ := strings.Cut(key, ".")
	name := section + "." + key[strings.LastIndexByte(key, '.')+1:]
	switch {
	case word.HasHole(key):
		return true
	case value == "" || getopt.Listed("true false", value):
		return false
	case section == "alias":
		return strings.HasPrefix(value, "!") || strings.HasPrefix(value, "-") || word.HasHole(value) || strings.Contains(value, "--exec") || strings.Contains(value, " -x")
	case name == "submodule.update":
		return strings.HasPrefix(value, "!")
	case name == "credential.helper":
		helper, _, _ := strings.Cut(value, " ")
		return !getopt.Listed("cache store osxkeychain manager manager-core wincred libsecret", helper) || strings.ContainsAny(value, ";&|$`")
	case section == "pager" || getopt.Listed("core.pager core.editor sequence.editor", name):
		return !slices.Contains([]string{"cat", "less", "less -R", "less -FRX", "more", "delta", "vi", "vim", "nvim", "nano", "emacs", "code --wait", "code -w"}, value)
	case name == "protocol.allow":
		return value != "never" && !strings.Contains(key, ".file.")
	}
	return getopt.Listed("core.hookspath core.fsmonitor core.sshcommand core.askpass core.gitproxy core.alternaterefscommand diff.external diff.command diff.textconv "+
		"filter.clean filter.smudge filter.process merge.driver mergetool.cmd mergetool.path difftool.cmd difftool.path gpg.program gpg.defaultkeycommand "+
		"include.path includeif.path init.templatedir interactive.difffilter remote.uploadpack remote.receivepack remote.vcs uploadpack.packobjectshook "+
		"browser.cmd browser.path man.cmd man.path guitool.cmd instaweb.httpd trailer.cmd trailer.command hook.command tar.command imap.tunnel gc.recentobjectshook "+
		"sendemail.sendmailcmd sendemail.tocmd sendemail.cccmd sendemail.headercmd lfs.path lfs.clean lfs.smudge", name) || name == "sendemail.smtpserver" && strings.HasPrefix(value, "/")
}
