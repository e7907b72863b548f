package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// exchange sends a script to the root shell, and returns its result. The shell reads
// ahead, so a script's input follows only once the shell has all of it and has begun.
func exchange(ctx context.Context, s *session, m marker, script Script, sshConnection string) (Result, error) {
	s.input <- smallPieces{strings.NewReader(m.wrap(script, sshConnection))}
	if script.Input != nil {
		if err := s.await(ctx, func() bool { return bytes.Contains(s.stdout.data, []byte(m.begin())) }); err != nil {
			return Result{}, err
		}
		s.input <- script.Input
	}
	close(s.input)
	return awaitResult(ctx, s, m)
}

// smallPieces makes small packets, because a connection keeps buffers as large as its largest.
type smallPieces struct{ io.Reader }

func (s smallPieces) WriteTo(to io.Writer) (int64, error) {
	// The struct hides the reader's own WriteTo, which would ignore the buffer.
	return io.CopyBuffer(to, struct{ io.Reader }{s.Reader}, make([]byte, 4<<10))
}

// awaitLogin returns the session's SSH_CONNECTION, which sudo would strip.
func awaitLogin(ctx context.Context, s *session, m marker) (string, error) {
	_, err := s.readUntil(ctx, &s.stdout, m.login())
	if errors.Is(err, errExited) {
		return "", deniedf("the login did not run /bin/sh (%w, saying %q): check the user's shell, any forced command, and whether the password has expired",
			err, excerpt(string(s.stdout.data)+" "+string(s.stderr.data)))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "", fmt.Errorf("%w before the login shell ran the command; check that its startup files wait for no input", err)
	}
	if err != nil {
		return "", err
	}
	return s.readUntil(ctx, &s.stdout, "\n")
}

// awaitResult does not wait for the channel's end, which a background process can hold up.
func awaitResult(ctx context.Context, s *session, m marker) (Result, error) {
	var result Result
	var status string
	_, err := s.readUntil(ctx, &s.stdout, m.begin())
	if err == nil {
		result.Stdout, err = s.readUntil(ctx, &s.stdout, m.end())
	}
	if err == nil {
		status, err = s.readUntil(ctx, &s.stdout, "\n")
	}
	if errors.Is(err, errExited) && len(s.stderr.data) > 0 {
		return Result{}, fmt.Errorf("%w, saying %q", err, excerpt(strings.ReplaceAll(string(s.stderr.data), m.begin(), "")))
	}
	if err != nil {
		return Result{}, err
	}
	if result.ExitCode, err = strconv.Atoi(status); err != nil {
		return Result{}, fmt.Errorf("its exit status was garbled: %q", excerpt(status))
	}
	// The end has been seen, so a connection that drops now, as in a reboot, loses only messages.
	if _, err = s.readUntil(ctx, &s.stderr, m.begin()); err == nil {
		if result.Stderr, err = s.readUntil(ctx, &s.stderr, m.end()); err != nil {
			result.Stderr = string(s.stderr.data)
		}
	}
	if len(s.stderr.data) > s.conn.limits.output {
		return Result{}, err
	}
	return result, nil
}
