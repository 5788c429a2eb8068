package cli

import "os"

var userSignals []os.Signal

func ignoreBackgroundReads() {}
