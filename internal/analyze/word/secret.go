package word

// Form is the state in which text holds a secret.
type Form uint8

// The forms.
const (
	Whole   Form = iota // as it is, or encoded once
	Altered             // cut, reversed or changed in a way that is not followed
	Names               // each line up to its first "="
)

// An origin's upper bits say which secrets text holds. Whoever analyses a command numbers its
// secrets, and each number has a bit for each form. Numbers that are [slots] apart share theirs.
const (
	slots     = 16
	firstSlot = 16

	wholeBits Origin = (1<<slots - 1) << firstSlot
	// Secrets covers every secret in every form.
	Secrets = wholeBits | wholeBits<<slots | wholeBits<<(2*slots)
)

// Holding is the origin of text that holds the secret of this number.
func Holding(number int, form Form) Origin {
	return 1 << (firstSlot + number%slots + slots*int(form))
}

// As returns the origin of text once its whole secrets have been brought into another form.
func (o Origin) As(form Form) Origin {
	if form == Names && o&Encoded != 0 {
		form = Altered
	}
	return o&^wholeBits | (o&wholeBits)<<(slots*int(form))
}
