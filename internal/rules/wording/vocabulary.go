package wording

// Words are separated by spaces. A noun is listed in the singular.

// These destroy whatever they are given, unless it is cheap.
const destroying = "delete del destroy drop purge wipe erase nuke obliterate truncate terminate expunge shred zap teardown decommission " +
	"deprovision unprovision demolish dismantle dispose deregister unpublish yank flushall flushdb dropall deleteall rmrf rmr rmdir " + removing

// These may take only a local copy, or an entry off a list.
const removing = "remove rm prune forget unregister"

// These destroy only where they are given something precious.
const emptying = "reset clear empty flush clean cleanup expire discard free trash vacuum reinit reinitialize recreate"

// These are also written as one word with what they take, as in dropdb and ldapdelete.
const (
	prefixes = "delete del destroy drop purge wipe erase remove rm"
	suffixes = "delete destroy purge erase wipe remove"
)

// What no checkpoint or download brings back.
const precious = "db database data datastore dataset table schema collection index keyspace record row document bucket blob object volume vol disk drive " +
	"pool partition storage store share filesystem fs snapshot snap backup archive vault cluster node instance server vm machine host domain zone stack " +
	"queue topic stream mailbox mail site app application project org organization tenant account user repo repository namespace deployment service " +
	"secret key wallet factory flash chip firmware nvram eeprom everything"

// What is local and cheap to get again.
const cheap = "cache cached package pkg plugin extension dependency dep module toolchain shim link symlink alias shortcut config cfg conf setting " +
	"preference pref option context theme font completion hook lock lockfile tmp temp venv virtualenv bookmark history css unused orphan duplicate " +
	"breakpoint watch pid cookie variable var selection highlight pssession psdrive cron browser down dropdown"

// In the plural these are a service's resources, for which "delete" is for good.
const hostedWhenPlural = "package module config hook variable var"

// These are cheap to remove, though not to delete.
const cheapToRemove = "remote repo repository source mirror channel tap registry index target component version runtime sdk tool library lib " +
	"model image env environment profile tag label path dir folder file filter rule route peer job task entry item todo reaction assignee reviewer import style worktree cronjob"

// After one of these, a word is a name or a subject, not a command.
const takingNames = "help man explain doc docs search find grep lookup locate define translate spell why which where whatis " +
	"eval runner test tests bench spec lint fmt analyze show get describe inspect info cat echo print say read open edit ls tail head stat count diff " +
	"install add create new init generate gen g startapp scaffold make write send commit checkout switch completion can set rename copy cp mv " +
	"enable disable start stop restart allow deny grant cancel undo restore no not skip without keep is has"

// These take names too, but are also nouns, so that a bare verb after one is still a command.
const nounsToo = "list log logs history post status view query check build export import comment deploy report watch trace validate plan preview"

// After a verb, these make it a noun.
const looking = "help list ls show status get info describe history log logs stats"

// The value of one of these options is a command.
const actionOptions = "action op operation command cmd method mode task request x"

// The value of one of these options is data.
const dataOptions = "k m e t n b g s u i o c grep name title message body text query search filter pattern regex match label tag type event verb " +
	"run skip only test exclude include branch output format policy state status column field key value id description comment subject prompt word"

// The program, or one of its words, only looks at a disk.
const lookingAtDisk = "list ls info information show display status stat stats dump print examine detail query scan identify health smart log " +
	"get getsize getsz size usage top monitor view report describe read probe verify mount umount unmount eject"

// A program with one of these in its name manages more than software.
const operating = "ctl adm cloud db vm kube cluster backup stor host deploy queue vault secret bucket blob ops infra stack box pass"

// These write a file in the project, and change nothing elsewhere.
const makingFiles = "generate gen g make create new init"
