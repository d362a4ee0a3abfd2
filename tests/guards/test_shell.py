import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from honed.guards.shell import commands_in


def npm_in(command):
    return [c["arguments"] for c in commands_in({"command": command}) if c["name"] == "npm"]


@pytest.mark.parametrize(
    "command",
    [
        "npm install",
        "cd web && npm install",
        "cd web\nnpm install # first",
        "(cd web; npm install) || true",
        "CI=1 /usr/local/bin/npm 'install' 2>&1 | tail -5",
        'n"pm" \\\n  install',
        "npm > log install",
        "cd web && npm 2> log install",
        'echo "$(npm install)"',
        "echo `npm install`",
        "for d in a b; do (cd $d && npm install); done",
        "if [ -f x ]; then npm install; fi &",
        "sudo -u dev env CI=1 timeout -s KILL 60 npm install",
        "ls | xargs -n 1 npm install",
        "time npm install",
        "bash -lc 'cd web && npm install'",
        "bash -euo pipefail -c \"sh -c 'npm install'\"",
        "bash <<'END'\nnpm install\nEND",
        "sh <<< 'npm install'",
        "eval 'npm install'",
        r"find . -name package.json -execdir npm install \;",
        "find . -exec ls {} + -ok npm install ';' -print",
        r"find . -okdir sudo sh -c 'cd {} && npm install' \; | tail",
        ["find", ".", "-exec", "npm", "install", ";"],
        "fd package.json -x npm install",
        "ls | xargs -rn 1 npm install",
        "sudo -Eu dev npm install",
        "sudo -uadmin npm install",
        "bash -euxo pipefail -c 'npm install'",
        "doas -u dev setsid stdbuf -o L ionice -c 3 caffeinate -i npm install",
        "builtin eval npm install",
        "flock -w 5 lock npm install",
        "flock lock -c 'npm install'",
        "su - dev -c 'npm install'",
        "watch -n 5 'ls; npm install'",
        "trap 'npm install' EXIT",
        ["bash", "-lc", "cd web && npm install"],
        ["npm", "install"],
    ],
)
def test_a_command_is_found_however_it_is_run(command):
    assert npm_in(command) == [["install"]]


@pytest.mark.parametrize(
    "command",
    [
        "pnpm install",
        'echo "npm install"',
        "echo npm install",
        "echo '$(npm install)'",
        "ls # npm install",
        "git commit -m 'Stop using\n\nnpm install'",
        "cat > README <<END\nnpm install\nEND",
        "bash setup.sh <<END\nnpm install\nEND",
        "bash setup.sh -c 'npm install'",
        "command -v npm",
        "find . -name npm",
        r"find . -exec echo + -exec npm install \;",
        "flock lock grep -c npm",
        "trap - EXIT",
        "sudo -u npm ls",
        ["echo", "npm install"],
        None,
    ],
)
def test_a_mention_is_not_a_command(command):
    assert npm_in(command) == []


@pytest.mark.parametrize("end", ["+", r"\;", '";"'])
def test_each_action_of_find_is_a_command(end):
    _, *run = commands_in({"command": f"find . -exec rm -rf {{}} {end} -o -exec ls {{}} {end}"})
    assert run == [{"name": "rm", "arguments": ["-rf", "{}"]}, {"name": "ls", "arguments": ["{}"]}]


def test_commands_come_in_order_with_nothing_expanded():
    assert commands_in({"cmd": 'export A="b c"; rm -rf "$HOME/x y" $(ls -a)'}) == [
        {"name": "export", "arguments": ["A=b c"]},
        {"name": "rm", "arguments": ["-rf", "$HOME/x y", "$(ls -a)"]},
        {"name": "ls", "arguments": ["-a"]},
    ]


@given(st.lists(st.text("ab -'\"$;&|\\\né", min_size=1), max_size=4))
def test_quoted_words_come_back_as_they_were(words):
    found = commands_in({"command": shlex.join(["tool", *words])})
    assert found == [{"name": "tool", "arguments": words}]


@given(st.text("ab \n'\"$(){}<>|&;`\\\0\ud83d"))
def test_a_broken_script_keeps_the_commands_before_the_fault(rest):
    assert npm_in(f"npm install;\ntrue; {rest}")[0] == ["install"]


def test_endless_nesting_ends():
    assert npm_in("eval " * 500 + "ls; " + "( " * 2000 + "npm install" + " )" * 2000) == [
        ["install"]
    ]
