package network

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"terraform.local/fabric/connectx/internal/testing/testkit"
	"terraform.local/fabric/connectx/internal/transport/ssh"
)

func TestAChangedEngineHasTheRightRevision(t *testing.T) {
	const known = "# connectx-engine: 1 d55c42a4d92dc38b8a3840e68af7b33f18f0450c574c43d30b0008f079fc1909"
	if header, _, _ := strings.Cut(engineFile().text, "\n"); header != known {
		t.Errorf("the engine has changed. If revision %d has been released, raise engineRevision. Then put its first line in this test:\n%s", engineRevision, header)
	}
}

func TestTheFilesThatStartBootFilesAreAsReleased(t *testing.T) {
	for sum, shared := range map[string]file{
		"e8f86110210ef2b6393a2407d9d5aa42a11bb0f6568edc3acd0a87355f2b7dd9": startFile,
		"9e69d5de747ada0f02b7f414543c756aa26b899c5ad08b9602f7336fdd9e9bc8": unitFile,
		"1d9184e2a771e46c2db44dc8a0ec11ed9522c5a1365e27d9e67156537a071fd8": ruleFile,
	} {
		if digest(shared.text) != sum {
			t.Errorf("%s has changed, so this release and an earlier one would keep rewriting it on a host that they share", shared.path)
		}
	}
}

func TestScriptsLoseAllTheirCommentsAndNothingElse(t *testing.T) {
	format := func(text string, keepComments bool) string {
		parsed, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX), syntax.KeepComments(keepComments)).Parse(strings.NewReader(text), "")
		testkit.Must(t, err)
		var printed strings.Builder
		testkit.Must(t, syntax.NewPrinter(syntax.SingleLine(true)).Print(&printed, parsed))
		return printed.String()
	}
	names, err := fs.Glob(scripts, "scripts/*.sh")
	testkit.Must(t, err)
	for _, name := range names {
		if name = path.Base(name); name == path.Base(startPath) {
			continue
		}
		if format(library(strings.TrimSuffix(name, ".sh")), true) != format(embedded(name), false) {
			t.Errorf("%s has a comment after code, or a text with a line that is blank or starts with #", name)
		}
	}
}

func TestABootFileIsAFewLines(t *testing.T) {
	text := bootScript(wanted(t, "addresses=10.77.0.1/24"))
	testkit.Equal(t, text, len(text) < 1000, true)
}

// installEngine is a script that installs an intact engine of another release, which has one more function.
func installEngine(revision int) string {
	_, body, _ := strings.Cut(engineFile().text, "\n")
	body += "get_novelty() { :; }\n"
	text := fmt.Sprintf("# connectx-engine: %d %s\n%s", revision, digest(body), body)
	return fmt.Sprintf("mkdir -p /etc/connectx; printf %%s %s >%s", ssh.Quote(text), enginePath)
}

func TestAnEarlierEngineIsReplacedAndNoOtherFile(t *testing.T) {
	g := newGuest(t)
	want := wanted(t, "mtu=9000")
	g.must(Stage(t.Context(), g, want))
	g.sh(installEngine(engineRevision))
	testkit.Equal(t, "boot file", g.observe().BootDiff(want).String(), "boot_file engine from an earlier release -> current")

	// A boot file that is running has the old engine open, and must be able to read it to its end.
	g.sh("ln " + enginePath + " /etc/open; find /etc -type f -exec touch -d 2001-01-01 {} +")
	g.must(Stage(t.Context(), g, want))
	testkit.Equal(t, "files written", g.sh("find /etc -type f -newermt 2002-01-01"), enginePath)
	testkit.Equal(t, "the old engine", g.sh("tail -n 1 /etc/open"), "get_novelty() { :; }")
}

func TestALaterEngineStaysUnlessItIsDamaged(t *testing.T) {
	g := newGuest(t)
	want := wanted(t, "mtu=9000")
	g.must(Stage(t.Context(), meddler{g, func(script ssh.Script) (ssh.Result, error) {
		g.sh(installEngine(engineRevision + 1))
		return g.Run(t.Context(), script)
	}}, want))
	testkit.Equal(t, "revision", g.observe().host.engineRevision, engineRevision+1)
	testkit.Equal(t, "boot", g.sh("rm -r /run/connectx; "+runBootFile), "0000:5e:00.0: rail0 is set up")

	g.sh("sed -i /get_novelty/d " + enginePath)
	testkit.Equal(t, "boot file", g.observe().BootDiff(want).String(), "boot_file engine missing or damaged -> current")
	g.must(Stage(t.Context(), g, want))
	testkit.Equal(t, "revision after the repair", g.observe().host.engineRevision, engineRevision)
}

func TestTheEngineComesBackIfADestroyTakesItMeanwhile(t *testing.T) {
	g := newGuest(t)
	want, other := wanted(t, "mtu=9000"), Interface{ID: port("18:00.0")}
	g.must(Stage(t.Context(), g, other))
	g.must(Stage(t.Context(), meddler{g, func(script ssh.Script) (ssh.Result, error) {
		testkit.Must(t, Unstage(t.Context(), g, other.ID))
		return g.Run(t.Context(), script)
	}}, want))
	testkit.Equal(t, "boot", g.sh("rm -r /run/connectx; "+runBootFile), "0000:5e:00.0: rail0 is set up")
}

func TestABootFileWithoutItsEngineFailsAndChangesNothing(t *testing.T) {
	g := newGuest(t)
	g.must(Stage(t.Context(), g, wanted(t, "mtu=9000")))
	g.written()
	testkit.Contains(t, g.sh("rm -r /run/connectx "+enginePath+"; ! "+runBootFile+" 2>&1"), enginePath)
	testkit.Equal(t, "written", g.written(), "")
}

// The fixture is what the first release of format 2 wrote. Never write it again with later code.
func TestTheEngineRunsTheFirstBootFileOfItsFormat(t *testing.T) {
	g := newGuest(t)
	first, err := os.ReadFile("testdata/boot-file-2.txt")
	testkit.Must(t, err)
	_, want := parseHeader(strings.Split(string(first), "\n"))
	g.must(Stage(t.Context(), g, *want))
	g.sh("rm -r /run/connectx; printf %s " + ssh.Quote(string(first)) + " >" + BootPath(rail))
	testkit.Equal(t, "boot", g.sh(runBootFile), "0000:5e:00.0: rail0 is set up")
	testkit.Equal(t, "diff", g.diff(*want), "")
}

// A boot file of format 1 needs no engine, so it must stay until the engine is in place.
func TestAFormat1FileStaysIfOnlyItsSuccessorWouldFit(t *testing.T) {
	g := newGuest(t)
	want := wanted(t, "mtu=9000")
	g.sh("mkdir /etc/connectx; mount -t tmpfs -o size=256k tmpfs /etc/connectx")
	g.must(Stage(t.Context(), g, want))
	format1 := formatLabel + "1\n" + settingsLabel + want.Encode() + "\necho format 1 ran\n"
	g.sh("rm " + enginePath + "; printf %s " + ssh.Quote(format1) + " >" + BootPath(rail))
	g.sh("! head -c 1000000 /dev/zero >/etc/connectx/filler; truncate -s -8K /etc/connectx/filler")

	_, err := Stage(t.Context(), g, want)
	testkit.FailsWith(t, err, enginePath+" was left as it was")
	testkit.Equal(t, "boot", g.sh(runBootFile), "format 1 ran")
	testkit.Equal(t, "files", g.sh("echo $(ls /etc/connectx)"), "filler interfaces start.sh")
}
