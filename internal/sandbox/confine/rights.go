package confine

// Landlock's rights on files, as <linux/landlock.h> numbers them.
const (
	WriteFile uint64 = 1 << 1
	ReadFile  uint64 = 1 << 2
	MakeBlock uint64 = 1 << 11
	Refer     uint64 = 1 << 13 // move or link between folders
	Truncate  uint64 = 1 << 14
	Connect   uint64 = 1 << 16 // to a Unix socket, by its path

	// Unwarded is what a command does itself beside a warden: it removes, and binds sockets.
	Unwarded uint64 = 1<<4 | 1<<5 | 1<<9 | Connect

	// entries is removing and making every kind of file, from REMOVE_DIR to MAKE_SYM.
	entries uint64 = 1<<13 - 1<<4
	// Write is every right that changes a file or a folder, bar making a disk.
	Write = WriteFile | Truncate | Refer | entries&^MakeBlock
)

// AbstractSockets is the Landlock scope that cuts off those made outside.
const AbstractSockets uint64 = 1 << 0
