package herma_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/herma-guard/herma"
)

func Example() {
	guard, err := herma.New(herma.Options{
		Approver: func(_ context.Context, request herma.Request) (herma.Answer, error) {
			fmt.Println("asked:", request.Findings[0].Title) // show request.Prompt to a person
			return herma.Deny, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer guard.Close()
	for _, text := range []string{"echo hello", "rm -r old"} {
		status, err := guard.Run(context.Background(), herma.Command{Text: text, Stdout: os.Stdout})
		fmt.Println(status, err != nil)
	}
	// Output:
	// hello
	// 0 false
	// asked: Deletes a folder with all that is in it
	// -1 true
}

func ExampleGuard_Check() {
	guard, err := herma.New(herma.Options{})
	if err != nil {
		log.Fatal(err)
	}
	command, _ := guard.Check(context.Background(), "git -C repo push -uf origin main")
	write, _ := guard.CheckWrite(context.Background(), "~/.ssh/authorized_keys")
	url, _ := guard.CheckURL(context.Background(), "http://10.0.0.1/admin")
	fmt.Println(command.Verdict, command.Findings[0].Rule, write.Verdict, url.Verdict)
	// Output: ask git.force-push block block
}

func ExampleGuard_RedactWriter() {
	guard, err := herma.New(herma.Options{})
	if err != nil {
		log.Fatal(err)
	}
	out := guard.RedactWriter(os.Stdout)
	fmt.Fprint(out, "connecting to postgres://app:hun")
	fmt.Fprint(out, "ter2@db/shop\n")
	out.Close()
	// Output: connecting to postgres://app:[REDACTED]@db/shop
}

func ExampleGuard_FilterEnv() {
	guard, err := herma.New(herma.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(guard.FilterEnv([]string{"PATH=/bin", "OPENAI_API_KEY=made-up", "VIRTUAL_ENV=/venv"}))
	// Output: [PATH=/bin VIRTUAL_ENV=/venv]
}
