package httpx

import "testing"

func TestMask(t *testing.T) {
	for _, c := range []struct{ secret, text, want string }{
		{"plainword", "no plainword, plainword.", "no ***, ***."},
		{"short", "too short", "too short"},
		{"Secret12!", "got Secret12!; retry", "got ***; retry"},
		{"Secret12!", `{"got":"Secret12%21"}`, `{"got":"***"}`},
		{`left"<  right`, `a left\"\u003c  right, a left&#34;&lt; right, a left%5C%22%3C++right.`, "a ***, a ***, a ***."},
		{"!@#$%^&*()a", "a !@#$%^&*()a cat", "a *** cat"},
	} {
		if got := Mask(c.text, c.secret); got != c.want {
			t.Errorf("%q in %q: got %q, want %q", c.secret, c.text, got, c.want)
		}
	}
	if got := Mask("dG9rZW4%3D+pass%2Fword", "dG9rZW4=", "pass/word"); got != "***" {
		t.Errorf("one match hid the start of another: %q", got)
	}
}
