// Package capped reads files and streams of unknown size, and refuses those past a limit.
package capped

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"terraform.local/fabric/connectx/internal/base/ctxsync"
)

// Limit is the most that is taken of one kind of input.
type Limit struct {
	// What names the input in errors, after "the limit for".
	What string
	MiB  int64
}

// Each is many times what a large cluster needs. The docs list them under "Limits on input".
var (
	Key           = Limit{"a key or certificate file", 4}
	SSHConfig     = Limit{"an ssh_config file", 16}
	KnownHosts    = Limit{"a known_hosts file", 64}
	Catalog       = Limit{"a catalog file", 4}
	HostList      = Limit{"a host file or inventory", 16}
	Design        = Limit{"a design or price list", 4}
	Lab           = Limit{"a lab file", 4}
	Profile       = Limit{"a Spectrum-X profile", 1}
	Configuration = Limit{"a file of Terraform's", 64}
	LocalOutput   = Limit{"the output of a local command", 128}
	Pages         = Limit{"all pages of a list", 128}
)

// TooLargeError says that an input is past its limit.
type TooLargeError struct{ Limit }

func (e TooLargeError) Error() string {
	return fmt.Sprintf("it is larger than %d MiB, the limit for %s", e.MiB, e.What)
}

// Check refuses a size in bytes that is past the limit.
func (l Limit) Check(size int64) error {
	if size > l.MiB<<20 {
		return TooLargeError{l}
	}
	return nil
}

// Read reads r to its end.
func (l Limit) Read(r io.Reader) ([]byte, error) { return l.read(r, 0) }

// read starts with room for the expected number of bytes.
func (l Limit) read(r io.Reader, expected int64) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	_, err := buffer.ReadFrom(io.LimitReader(r, l.MiB<<20+1))
	content := buffer.Bytes()
	if err == nil {
		err = l.Check(int64(len(content)))
	}
	if err != nil {
		return nil, err
	}
	return content, nil
}

// ReadFile is os.ReadFile within the limit. It reads pipes and devices too, since people pass <(command) and /dev/null.
func (l Limit) ReadFile(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var content []byte
	info, err := file.Stat()
	if err == nil {
		err = l.Check(info.Size())
	}
	if err == nil {
		content, err = l.read(file, info.Size())
	}
	if errors.As(err, new(TooLargeError)) {
		err = &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return content, err
}

// Open is os.Open, but does not wait for ever for a named pipe to get a writer.
func Open(path string) (*os.File, error) { return open(path, 10*time.Second) }

func open(path string, timeout time.Duration) (*os.File, error) {
	if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return os.Open(path)
	}
	noWriter := &fs.PathError{Op: "open", Path: path, Err: fmt.Errorf("it is a pipe that got no writer within %s; name a file", timeout)}
	ctx, cancel := context.WithTimeoutCause(context.Background(), timeout, noWriter)
	defer cancel()
	return ctxsync.Call(ctx, func() (*os.File, error) { return os.Open(path) }, func(late *os.File) { _ = late.Close() })
}

// Buffer collects what is written to it, and fails the write that would pass the limit.
type Buffer struct {
	Limit Limit
	// Full is called with that failure, to stop whatever is writing.
	Full func(error)

	text strings.Builder
}

func (b *Buffer) Write(data []byte) (int, error) {
	if err := b.Limit.Check(int64(b.text.Len() + len(data))); err != nil {
		b.Full(err)
		return 0, err
	}
	return b.text.Write(data)
}

func (b *Buffer) String() string { return b.text.String() }
