package wording

// Words are separated by spaces. A noun is listed in the singular.

// These destroy whatever they are given, unless it is cheap.
const destroying = "delete del destroy drop purge wipe erase nuke obliterate truncate terminate expunge shred zap teardown decommission " +
	"deprovision unprovision undeploy undefine destruct eradicate annihilate demolish dismantle dispose deregister unpublish yank flushall flushdb dropall deleteall rmrf rmr rmdir rmdirs rmtree " +
	removing

// These may take only a local copy, or an entry off a list.
const removing = "remove rm prune forget unregister"

// These destroy only some things, which harmedBy lists.
const (
	weak      = emptying + " " + replacing + " uninstall cancel close format rollback revert unset rb"
	emptying  = "reset clear empty flush clean cleanup expire discard free trash vacuum reinit reinitialize recreate sanitize cull"
	replacing = "reinstall rebuild reimage retire"
)

type harm struct{ verbs, objects string }

var harmedBy = [...]harm{
	{emptying, stores},
	{replacing + " uninstall cancel", "vm vps instance machine droplet cluster"},
	{"reinstall reimage cancel", "server"},
	{"cancel close", "account tenant organization"},
	{"format", "disk drive partition volume storage filesystem flash card"},
	{"rollback revert", "snapshot"},
	{"unset", "secret"},
	{"reset", "branch"},
	{"uninstall", "helm chart release"},
}

// With no object, these are aimed at all that a tool manages.
const startingOver = "reset reinit reinitialize"

// These are also written as one word with what they take. The long ones are seldom part of another word; the short ones often are.
var (
	longVerbs  = [...]string{"delete", "destroy", "purge", "erase", "wipe", "remove", "truncate"}
	shortVerbs = [...]string{"del", "drop", "rm", "unregister", "empty", "clear", "flush", "reset"}
)

// These make another word of a verb.
const (
	inflections     = "d s r rs ed er ers"
	negations       = "*un|auto|no|is|can|get*|list*|show*"
	endingLikeVerbs = "model airdrop maildrop arm farm warm harm charm alarm swarm term perm firm orm form norm worm storm crm drm preset"
)

// What no checkpoint or download brings back.
const precious = stores + " project app application repo repository index node host service token system subscription acct princ principal member " +
	"note notebook message email"

// Of those, what holds the data itself, and so is lost by being emptied.
const stores = "db database data datastore dataset table tablespace schema collection keyspace graph shard record row document bucket blob object volume vol " +
	"disk vdisk drive lun tape pool partition storage store share filesystem fs snapshot snap backup archive vault cluster instance server vm machine " +
	"domain zone stack queue topic stream backlog mailbox mail inbox trash trashbin site org organization tenant account user namespace deployment " +
	"secret key keychain keystore wallet fido tpm factory flash chip firmware nvram eeprom everything"

// What is local and cheap to get again.
const cheap = "cache cached package pkg plugin extension dependency dep module toolchain shim link symlink alias shortcut config cfg conf setting " +
	"preference pref option context theme font completion hook lock lockfile tmp temp venv virtualenv bookmark history css unused orphan duplicate " +
	"breakpoint watch pid cookie variable var selection highlight pssession psdrive cron browser down dropdown transient clipboard localstorage sessionstorage"

// In the plural these are a service's resources, for which "delete" is for good.
const hostedWhenPlural = "package module config hook variable var"

// These are cheap to remove, though not to delete.
const cheapToRemove = "remote repo repository source mirror channel tap registry target component version runtime sdk tool library lib " +
	"model image env environment profile tag label path dir folder file filter rule route peer job task entry item todo reaction assignee reviewer import style worktree cronjob " +
	"issue background"

// Of those, these are not cheap in the plural, or to a tool that manages more than software.
const hostedByOperators = "repo repository dir folder file model environment"

// After one of these, a word is a name or a subject, not a command.
const takingNames = "help man explain doc docs search find grep lookup locate define translate spell why which where whatis " +
	"who wait safe eval test tests bench spec lint fmt analyze show get describe inspect info cat echo print say read open edit ls tail head stat count diff " +
	"install add create new init generate gen g startapp scaffold make write send commit checkout completion can set rename copy cp mv " +
	"enable disable start stop restart allow deny grant undo no not skip without keep is has"

// These take names too, but are also nouns, so that a bare verb after one is still a command.
const nounsToo = mostlyVerbs + " log logs history post build export import comment deploy report plan preview"

// After one of these, a verb that ends the line is a name.
const mostlyVerbs = "list status view query check watch trace validate runner switch restore"

// After one of these, a line only reads, whatever tool it is for.
const reading = "read list describe get show find"

// After a verb, these make it a noun.
const looking = "help list ls show status get info describe history log logs stats"

// The value of one of these options is a command.
const actionOptions = "action op operation command cmd method mode task request x"

// The value of one of these options may be a line in the tool's own language.
const scriptOptions = "c e command execute exec eval"

// The value of one of these options is data.
const dataOptions = "k m e t n b g s u i o c grep name title message body text query search filter pattern regex match label tag type event verb " +
	"run skip only test exclude include branch output format policy state status column field key value id description comment subject prompt word"

// The program, or one of its words, only looks at a disk.
const lookingAtDisk = "list ls info information show display status stat stats dump print examine detail query scan identify health smart log logs deps " +
	"get getsize getsz size usage top monitor view report describe read probe verify mount umount unmount eject " +
	"inventory find ident readonly toc"

// So does a program with such a name.
const readersOfDisks = "ls*|dump*|*fsls|*info|*stat|*stats|*dump|*show|*display|*print|*scan|*top|*mon|*mount|*view|*temp|*frag|*snoop|*undelete|*_check"

// A program with one of these in its name manages more than software.
const operating = "-cli ctl adm cloud db sql vm kube k8s cluster backup stor drive host deploy queue mail dns vault secret bucket blob ops infra stack box pass"

// With one of these flags, a tool only says what it would do.
const rehearsing = "-dry-run --dry --simulate --noop --no-act"

// Converters take these files.
const media = ".png .jpg .jpeg .gif .webp .tif .tiff .svg .pdf .mp3 .mp4 .mkv .flac .wav .ogg .html .xml .csv .tsv .shp .geojson .vcf .bam .ipynb .pcap"

// These write a file in the project, and change nothing elsewhere.
const makingFiles = "generate gen g make create new init"
