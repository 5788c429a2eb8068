// Command herma-modal makes herma's calls to Modal. herma starts it for a session on that backend.
package main

import (
	"os"

	"github.com/herma-guard/herma/internal/backend/modal"
	"github.com/herma-guard/herma/internal/backend/modal/sdk"
)

func main() { os.Exit(modal.Main(sdk.Dial)) }
