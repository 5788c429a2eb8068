package urls

import (
	"slices"
	"strings"
	"unicode"
)

// script is a writing system, or "" for characters that all of them share.
type script string

const (
	latin    script = "Latin"
	cyrillic script = "Cyrillic"
	greek    script = "Greek"
	armenian script = "Armenian"
	han      script = "Han"
	kana     script = "Kana"
	hangul   script = "Hangul"
	bopomofo script = "Bopomofo"
	cherokee script = "Cherokee"
	coptic   script = "Coptic"
	lisu     script = "Lisu"
	other    script = "other"
)

func scriptOf(r rune) script {
	for _, known := range [...]struct {
		table  *unicode.RangeTable
		script script
	}{
		{unicode.Latin, latin}, {unicode.Common, ""}, {unicode.Inherited, ""},
		{unicode.Cyrillic, cyrillic}, {unicode.Greek, greek}, {unicode.Armenian, armenian},
		{unicode.Han, han}, {unicode.Hiragana, kana}, {unicode.Katakana, kana}, {unicode.Hangul, hangul}, {unicode.Bopomofo, bopomofo},
		{unicode.Cherokee, cherokee}, {unicode.Coptic, coptic}, {unicode.Lisu, lisu},
		{unicode.Arabic, "Arabic"}, {unicode.Hebrew, "Hebrew"}, {unicode.Devanagari, "Devanagari"},
		{unicode.Thai, "Thai"}, {unicode.Georgian, "Georgian"},
	} {
		if unicode.Is(known.table, r) {
			return known.script
		}
	}
	return other
}

func scriptsOf(label string) []script {
	var found []script
	for _, r := range label {
		if s := scriptOf(r); s != "" && !slices.Contains(found, s) {
			found = append(found, s)
		}
	}
	return found
}

// belongTogether is the "highly restrictive" level of Unicode's TS 39: one
// script, or Latin and Han with the script of Japanese, Korean or Chinese.
func belongTogether(scripts []script) bool {
	rest := slices.DeleteFunc(slices.Clone(scripts), func(s script) bool { return s == latin || s == han })
	return len(scripts) == 1 || len(rest) == 0 || len(rest) == 1 && (rest[0] == kana || rest[0] == hangul || rest[0] == bopomofo)
}

func joinScripts(scripts []script) string {
	names := make([]string, len(scripts))
	for i, s := range scripts {
		names[i] = string(s)
	}
	return strings.Join(names, " and ")
}

// passesForLatin reports whether a letter of s has the shape of a Latin one.
func (s script) passesForLatin(r rune) bool {
	switch s {
	case cyrillic:
		return strings.ContainsRune("асԁеһіјӏорԛѕԝхуүѵѡԍьъёї", r)
	case greek:
		return strings.ContainsRune("αικνορυχγϲϳ", r)
	case armenian:
		return strings.ContainsRune("ագզհոսցօք", r)
	}
	return s == cherokee || s == coptic || s == lisu
}

// isAtHomeIn reports whether readers expect s under a top-level domain.
func (s script) isAtHomeIn(top string) bool {
	switch top {
	case "ru", "su", "ua", "by", "bg", "kz", "rs", "mk", "mn", "uz",
		"рф", "рус", "укр", "бел", "бг", "қаз", "срб", "мкд", "мон", "ею", "ком", "орг", "сайт", "онлайн", "москва", "дети":
		return s == cyrillic
	case "gr", "cy", "ελ", "ευ":
		return s == greek
	case "am", "հայ":
		return s == armenian
	}
	return false
}
