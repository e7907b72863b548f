package httpx

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	masked = "***"
	// Masking a shorter word would garble messages, and so give it away.
	shortestMasked = 8
	// Far more than any message shows.
	mostSearched = 256 << 10
	// A device that keeps renewing its session can echo only the last ones.
	mostSessions = 32
)

var punctuation = regexp.MustCompile(`[^A-Za-z0-9]+`)

// Mask hides secrets in a text that is meant for an error, and cuts a very long one short.
func Mask(text string, secrets ...string) string {
	text = text[:min(len(text), mostSearched)]
	// All are found before any is replaced, since one match can reach into another.
	var spans [][]int
	for _, secret := range secrets {
		if len(secret) >= shortestMasked {
			spans = append(spans, occurrences(text, secret)...)
		}
	}
	slices.SortFunc(spans, func(a, b []int) int { return a[0] - b[0] })
	var result strings.Builder
	done := 0
	for _, span := range spans {
		if span[0] >= done {
			result.WriteString(text[done:span[0]] + masked)
		}
		done = max(done, span[1])
	}
	return result.String() + text[done:]
}

func occurrences(text, secret string) (spans [][]int) {
	at := 0
	for before, after, found := strings.Cut(text, secret); found; before, after, found = strings.Cut(after, secret) {
		at += len(before) + len(secret)
		spans = append(spans, []int{at - len(secret), at})
	}
	if escaped := anyEscaping(secret); escaped != nil {
		// Blanking what has matched keeps the pattern's loose ends off the text around it.
		spans = append(spans, escaped.FindAllStringIndex(strings.ReplaceAll(text, secret, strings.Repeat(" ", len(secret))), -1)...)
	}
	return spans
}

// anyEscaping matches a secret by its letters and digits, which JSON, URLs and HTML leave alone, also one inside another.
// It is nil for a secret that has nothing to escape, or too little else to be known by.
func anyEscaping(secret string) *regexp.Regexp {
	const fewestLetters, longestEscape, longestRepeat = 6, 12, 1000
	gaps := punctuation.FindAllStringIndex(secret, -1)
	if len(gaps) == 0 || len(punctuation.ReplaceAllString(secret, "")) < fewestLetters {
		return nil
	}
	var pattern strings.Builder
	done := 0
	for _, gap := range gaps {
		filler := `(?s:.{0,%d}?)`
		if gap[0] == 0 || gap[1] == len(secret) {
			filler = `[^\s"]{0,%d}`
		}
		fmt.Fprintf(&pattern, "%s"+filler, secret[done:gap[0]], min((gap[1]-gap[0])*longestEscape, longestRepeat))
		done = gap[1]
	}
	// Only an absurdly long secret fails to compile, and that is still masked as it stands.
	compiled, _ := regexp.Compile(pattern.String() + secret[done:])
	return compiled
}

// sessions are the cookies and tokens that a device has handed out.
type sessions struct {
	mu     sync.Mutex
	values []string
}

func (s *sessions) note(reply *http.Response) {
	issued := slices.Clone(reply.Header.Values("X-Auth-Token"))
	for _, cookie := range reply.Cookies() {
		issued = append(issued, cookie.Value)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range issued {
		if !slices.Contains(s.values, value) {
			s.values = append(s.values[max(len(s.values)+1-mostSessions, 0):], value)
		}
	}
}

// mask hides whatever the device could echo of its login.
func (c *Client) mask(text string) string {
	c.sessions.mu.Lock()
	secrets := append(c.options.secrets(), c.sessions.values...)
	c.sessions.mu.Unlock()
	return Mask(text, secrets...)
}

// Mask hides the client's credentials and sessions in a text from this reply.
func (r *Response) Mask(text string) string {
	if r.client == nil {
		return text
	}
	return r.client.mask(text)
}
