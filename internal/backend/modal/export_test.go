package modal

// WithProgram is New for a test, which is not installed beside herma-modal.
var WithProgram = withProgram
