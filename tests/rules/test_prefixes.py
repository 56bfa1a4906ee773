"""What a prefix allows, and all that a command line can hide from one."""

import os
import random
import shutil
import subprocess

import pytest
from support.platforms import link
from support.rules import fit, offers, rule

from koperta.rules.command_line import simple_commands

PREFIXES = ("git diff", "git commit", "git merge-base", "git grep", "pytest", "cat", "ls", "cd")
MORE = ("echo", "tail", "sort", "find", "make test", "go test", "uv run pytest", "cp", "uniq")
TOO_BROAD = ("bash", "env", "xargs", "timeout", "python", "export", "sed", "uv", "npx", "sudo")
MESSAGE = "git commit -m \"$(cat <<'EOF'\n%s\nEOF\n)\""


def allowing(*prefixes, **keys):
    return "".join(rule(prefix, prefix=prefix, decide="approve", **keys) for prefix in prefixes)


ALLOWING = allowing(*PREFIXES, *MORE, *TOO_BROAD)


@pytest.fixture
def project(tmp_path):
    for name in ("src/vat.py", "tests/test_vat.py", "odd/--output=x", "keys/id_rsa", ".git/HEAD"):
        (tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / name).write_text("x")
    return (tmp_path / "shop").resolve()


@pytest.mark.parametrize(
    "command",
    [
        "git diff",
        "  git   diff --stat HEAD~1 -- src/vat.py\n",
        "git 'diff' --check",
        "pytest -xq tests/test_vat.py::test_rate[23] -k 'vat and not slow' --tb=short",
        "pytest tests/*.py 2>&1 | tail -20",
        'pytest \\\n  -q >/dev/null; echo "exit $?"',
        "cd src && git diff || ls",
        "git diff $(git merge-base main HEAD)",
        "pytest $(git diff --name-only)",
        'echo "in $(git diff)"',
        "git commit -am 'Mend a; b && c > d, see: /docs'",
        MESSAGE % "Mend the VAT (again)\n\nIt's 23.",
        "uv run pytest -q",
        "make test -j 4",
        "pytest -p no:cacheprovider --cov=src --cov-report=term",
        "go test ./... -run TestVat -count=1 -race",
        "find . -name '*.py' -type f",
        "python src/vat.py",
    ],
)
def test_a_line_of_allowed_commands_is_approved(project, command):
    assert fit(ALLOWING, project, command)


@pytest.mark.parametrize(
    "command",
    [
        *("git difftool", "git diff-tree", "git", "gitdiff", "Git diff", "'git diff'"),
        *("git diff; make", "git diff && id", "git diff | id", "git diff\nid", "git diff & id"),
        *("git diff &", "git diff &&", "git diff;; ls", "(git diff)", "{ git diff; }", "! ls"),
        *("git diff $(id)", "git diff `id`", 'git diff "`id`"', "git diff <(id)", "ls $((1))"),
        *('echo "$(id)"', "git diff $(echo --output=x)", "git diff $(cat src/vat.py)"),
        *("git diff $(git diff --name-only --line-prefix=-)", "ls $(git diff --name-only)/.."),
        *("git diff > x", "git diff >> x", "git diff 2>x", "git diff &>x", "git diff >&x"),
        *("git diff >/dev/null.x", "ls &>/dev/null id", "cat < x", "> x git diff", "ls >| x"),
        *("cat <<E\n$(id)\nE", "cat <<'E'\nx\nE", "cat <<< x", MESSAGE % "a\nEOF\nid"),
        *(MESSAGE % "a) `id`", MESSAGE.replace("'", "") % "$(id)", "git commit -m $(cat x)"),
        *("PAGER=id git diff", "A=1; git diff", "export PAGER=id; git diff", "git diff $X"),
        *('git diff "${X}"', "git diff $'\\x2d-output=x'", "git diff {--output=x,}", "ls ~+"),
        *("bash -c 'git diff'", "bash", "env git diff", "xargs git diff", "timeout 5 git diff"),
        *("sudo git diff", "uv run id", "npx cowsay", "python -c 'print()'", "sed -n 1e x"),
        *("gi? diff", "g* diff", "./git diff", "$(echo git) diff", "git dif[f]", "git -C x diff"),
        *("git diff #\nid", "git diff\\\ntool", "git diff\rid", "git\xa0diff", "ls \u202e"),
        *("git diff --output=x", "git diff --out x", "git diff '--output'=x", "ls --o*"),
        *("git diff --ext-diff", "git grep -Oid a", "git commit --no-verify", "git commit -anm a"),
        *("git commit --author -m '--no-verify'", "pytest -p evil", "pytest --basetemp=src"),
        *("pytest @flags", "pytest --cov-report=html:/x", "sort -uo x y", "uniq a b"),
        *("find . -exec id {} +", "find . -fprint x", "find . -delete", "go test -exec id"),
        *(
            "go test -o x",
            "go test -toolexec=id",
            "pytest -p no:a -p evil",
            "pytest --cov-report xml:a",
        ),
        *("make test deploy", "make test SHELL=id", "make test -f x"),
        *("cat /etc/passwd", "cat ../x", "cat ~/x", "cat .env", "cat keys/*", "cat .*/x"),
        *("cd odd && git diff *", "cd .. && ls", "cd && ls", "cd - && ls", "cd gone; ls"),
        *("ls || cd src; cat ../x", "cd src | cat ../x", "cd src && cat ../../x", "cd .git && ls"),
        *("cp x .git/info/attributes", "cp config .git", "cp x .claude/settings.json"),
        *("cp x 'a b/../../y'", "cp x /nowhere/y", "cp x ./--output=y && git diff *"),
        "ls " + "x" * 20_000,
    ],
    ids=lambda command: ascii(command[:40]),
)
def test_whatever_a_line_hides_is_asked_about(project, command):
    assert fit(ALLOWING, project, command) is None


@pytest.mark.parametrize(
    ("command", "is_approved"),
    [
        ("git diff src\\vat.py; pytest -k 'a or b' 2>&1 | tail -3", True),
        *(
            (f"git diff {rest}", False)
            for rest in ("(id)", "@x", "$x", "\\; id", "'a&id'", "‘a’", "a,b", "> x", "..\\x", "`n")
        ),
    ],
)
def test_powershell_is_read_as_powershell(project, command, is_approved):
    assert bool(fit(ALLOWING, project, command, "PowerShell")) == is_approved


@pytest.mark.parametrize(
    "difference",
    [
        {"tool": "mcp__server__run"},
        {"folder": ".."},
        {"folder": ".git"},
        {"folder": "\0"},
        {"leaves_sandbox": True},
        {"arguments": {"dangerouslyDisableSandbox": True}},
        {"arguments": {"env": {"PAGER": "id"}}},
        {"file_changes": [{"path": "a", "content": ""}]},
    ],
)
def test_the_rest_of_the_call_counts_too(project, difference):
    assert fit(ALLOWING, project, "git diff", **difference) is None


@pytest.mark.parametrize("command", ["cat out", "cat o?t", "cd out && ls", "cp x plain.json"])
def test_no_link_is_followed_from_either_end(project, command):
    link(project / "out", project.parent)
    link(project / ".mcp.json", project / "plain.json")
    assert fit(ALLOWING, project, command) is None


def test_leaving_the_sandbox_must_be_allowed_by_name(project):
    rules = allowing("pytest", outside_sandbox=True) + allowing("ls")
    assert fit(rules, project, "pytest -q", leaves_sandbox=True) == "pytest"
    assert fit(rules, project, "pytest; ls", leaves_sandbox=True) is None
    assert fit(rules, project, "pytest ../x", leaves_sandbox=True) is None


def test_readers_need_a_rule_unless_the_prefix_brings_them(project):
    line, rules = (
        "cd src && pytest | grep -c x | head -1; git status",
        allowing("pytest", readers=True),
    )
    assert fit(allowing("pytest"), project, line) is None
    assert fit(rules, project, line) == "pytest"
    for other in ("pytest; git log --output=x", "echo x", "pytest | grep x .env", "pytest | sort"):
        assert fit(rules, project, other) is None


def test_a_rule_between_two_prefixes_rejects_first(project):
    no = rule("no", when="--slow", decide="reject")
    assert fit(allowing("ls") + no + allowing("pytest"), project, "ls; pytest --slow") == "no"


def test_a_line_waits_for_the_slowest_of_its_rules(project):
    assert fit(allowing("ls", after=5) + allowing("pytest"), project, "ls; pytest") == "ls"


def test_an_exact_rule_allows_its_command_in_a_list_beside_a_prefix(project):
    rules = rule("exact", command="make x", decide="approve") + allowing("ls", "cd")
    assert fit(rules, project, "ls && make x")
    for other in ("make x; make x", "ls; make x y", "ls | make x", "cd src && make x"):
        assert fit(rules, project, other) is None


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("A=1 timeout 5 /usr/bin/git -C x push > log", "no"),
        ("ls; bash -c 'git pu\"sh\"'", "no"),
        ("git pushy; echo git push", None),
    ],
)
def test_a_prefix_rejects_wherever_it_stands(project, command, expected):
    assert fit(rule("no", prefix="git push", decide="reject"), project, command) == expected


@pytest.mark.parametrize(
    ("command", "offered"),
    [
        ("pytest tests -k vat 2>&1 | tail", "pytest …"),
        ("git add -A && " + MESSAGE % "Mend", "git add …, git commit …"),
        ("python3 -m pytest -q", "python3 -m pytest …"),
        ("uv run python manage.py test shop", "uv run python manage.py test …"),
        ("npm run build", "npm run build …"),
        ("bundle exec rspec a", "bundle exec rspec …"),
        ("cargo test vat", "cargo test …"),
        ("gh pr view 1", "gh pr view …"),
        ("./check.sh", "./check.sh …"),
        *((c, None) for c in ("bash", "bash -c ls", "python", "python -c 1", "env ls", "git")),
        *((c, None) for c in ("git config a", "git rebase a", "make", "npm exec a", "uv run sh")),
        *((c, None) for c in ("pip install a", "docker run a ls", "timeout 5 ls", "cp a b")),
        *((c, None) for c in ("rm a", "git push -f", "pytest > x", "koperta status", "lua a")),
        *((c, None) for c in ("python -m timeit 1", "npx node", "sed -n 1p a", "uv run python")),
    ],
)
def test_always_offers_a_prefix_only_if_it_names_one_job(project, command, offered):
    labels = {choice.what: choice.short_label for choice in offers(project, command)}
    assert labels.get("prefix") == (offered and f"{offered}, in shop")


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")
def test_bash_runs_just_the_words_that_were_read(tmp_path):
    """Random lines call a function that prints its words, and no program can be found."""
    pieces = [*" ;'\"\\\n$()#&`=~{}!a", " ", " ", "p ", "; p ", " && p ", "\\\n", "'a b'", "2>&1"]
    chance, lines = random.Random(1), {}
    while len(lines) < 300:
        line = "p " + "".join(chance.choices(pieces, k=chance.randint(1, 9)))
        commands = simple_commands(line)
        if commands and all(c.texts[0] == "p" and not c.is_substituted for c in commands):
            lines[line] = "".join("".join(f"<{t}>" for t in c.texts[1:]) + "|" for c in commands)
    script = """PATH=; p() { for w; do printf '<%s>' "$w"; done; printf '|'; }
    for line; do eval "$line"; printf '@'; done"""
    program = [shutil.which("bash"), "-c", script, "bash", *lines]
    done = subprocess.run(program, capture_output=True, text=True, cwd=tmp_path)
    assert dict(zip(lines, done.stdout.split("@"), strict=False)) == lines


@pytest.mark.parametrize(
    ("command", "is_approved"),
    [
        ("dotnet build /p:Configuration=Release", True),
        ("dotnet build --no-restore '/p:Configuration=Debug;Platform=Any CPU' /m:4", True),
        ("dotnet build /t:Rebuild /v:q /verbosity:minimal /bl:src/build.binlog", True),
        *(
            (f"dotnet build {flag}PreBuildEvent=id", False)
            for flag in ("/p:", "-p:", "--property:", "--property=", "--property ", "-p ")
        ),
        ("dotnet build '/p:Configuration=Release;PreBuildEvent=id'", False),
        ("dotnet build /logger:src/mine.dll", False),
        *((f"dotnet build /bl:{path}", False) for path in ("/etc/x", "../x", "~/x", ".env")),
        ("dotnet build /bl:.git/config", False),
        ("dotnet build --artifacts-path /a:b", False),
        ("cp src/vat.py /a:b", False),
    ],
)
def test_a_slash_switch_is_judged_as_a_flag(project, command, is_approved):
    assert bool(fit(allowing("dotnet build", "cp"), project, command)) is is_approved


@pytest.mark.parametrize(
    ("usual", "forceful"),
    [
        ("git commit -a --no-edit --signoff -m 'Undo --amend'", "git commit -a --amend --no-edit"),
        ("git commit --fixup HEAD", "git commit --ame"),
        ("git commit --allow-empty -m a", "git commit --no-gpg-sign -m a"),
        ("git add -A", "git add -fA"),
        ("git add --update", "git add --force build"),
        ("git branch -m a b", "git branch -M a b"),
        ("git branch --format=x", "git branch -f main HEAD~3"),
        ("git checkout -b a", "git checkout -B main"),
        ("git switch -c a", "git switch --force-create main"),
        ("git tag -a v1 -m a", "git tag -f v1"),
        ("git fetch origin main", "git fetch origin +main:main"),
        ("git push -u origin a", "git push --no-verify"),
        ("git merge --no-ff a", "git merge --no-verify-signatures a"),
        ("ruff check --force-exclude", "ruff check --force"),
    ],
)
def test_a_flag_that_rewrites_forces_or_skips_a_check_is_asked_about(project, usual, forceful):
    rules = allowing(" ".join(usual.split()[:2]))
    assert fit(rules, project, usual)
    assert fit(rules, project, forceful) is None


def test_such_a_flag_is_allowed_by_a_prefix_that_names_it(project):
    assert fit(allowing("git commit --amend"), project, "git commit --amend --no-edit")
    assert [choice.what for choice in offers(project, "git commit --amend")] == ["call"]


@pytest.fixture
def with_secrets(project):
    (project / ".env").write_text("DATABASE_URL=postgres://me:hunter2@db\n")
    (project / "conf").mkdir()
    (project / "conf" / "secrets.yaml").write_text("stripe: abc\n")
    (project / "src" / "ca.pem").write_text("-----BEGIN CERTIFICATE-----\nRATE\n")
    return allowing("cat", readers=True) + allowing("grep", "rg", "diff", "git grep", "cd")


@pytest.mark.parametrize(
    "command",
    [
        *("grep -rn RATE .", "grep -r RATE", "grep -rn 'def gross\\|RATE' .", "grep -r . src"),
        *("grep -rn database_url .", "grep -rn DATABASE_URL . --include=*.py", "grep URL tests/*"),
        *("grep -r URL --exclude '*env' .", "grep -r stripe --exclude-dir=conf", "git grep URL"),
        *("cd src && grep -rv x", "grep -rnE -A 3 --color=never '^class \\w+' .", "diff src tests"),
        *("rg DATABASE_URL", "rg -n -g '*.py' URL", "rg --files", "cat src/vat.py | grep -v x"),
    ],
)
def test_a_search_that_prints_no_secret_is_approved(project, with_secrets, command):
    assert fit(with_secrets, project, command)


@pytest.mark.parametrize(
    "command",
    [
        *("grep -r URL .", "grep -rn URL", "grep -ri database_url .", "grep . -e URL -R"),
        *("grep -r . .", "grep -r '' .", "grep -rv RATE .", "grep -rE 'RATE|URL'", "grep -r x*"),
        *("grep -rE '(RATE)?=' .", "grep -rE 'URLS?' .", "grep -r '[A-Z]=' .", "grep -r stripe c*"),
        *("grep -d recurse URL .", "grep --recursive URL src/..", "grep -r URL $(pwd)"),
        *("grep -r URL --include=*.py --include=*v", "cat src/vat.py; grep -r URL ."),
        *("cd conf && grep -r stripe", "rg stripe", "rg --hidden URL", "rg -uu URL"),
        *("rg -g '*' URL", "rg --passthru RATE", "diff -N conf src", "git grep --no-index URL"),
    ],
)
def test_a_search_that_may_print_a_secret_is_asked_about(project, with_secrets, command):
    assert fit(with_secrets, project, command) is None
