package secrets

import "strings"

// IndexPlaceholder returns where the first placeholder, with or without a name, stands in text, or -1.
func IndexPlaceholder(text string) int { return strings.Index(text, placeholderStart) }

// CountPlaceholders counts those with and without a name.
func CountPlaceholders(text string) int { return strings.Count(text, placeholderStart) }
