"""Each of the wide wishes, written as rules, agrees with its meaning on random rosters."""

import json
import runpy
from pathlib import Path

from stores import SHARED, needs_shared

from honed.schedule import Wish, read_week
from honed.schedule.files.rules import rule_from_keys

ON_A_SHIFT = 'measure="people", per="shift"'
NEVER_AFTER = 'measure="sequence", at_most=0'
# A line for each wish, in the file's order. A semicolon divides two rules.
AS_RULES = f"""\
shifts="Late", at_most=2
who="Sally", shifts="Early", at_least=2
who="Owen", at_least=1, at_most=1
who="Sally", dates=2027-01-07, at_most=0
who="Imran", dates="2027-01-08 to 2027-01-10", at_most=0
who="Chloe", dates=2027-01-05, shifts="Early", at_least=1
{NEVER_AFTER}, shifts="Late", then="Early"
{NEVER_AFTER}, who="Harry", shifts="Late", then="Late"
who="Sally", measure="days_in_a_row", at_most=3
who="Harry", measure="longest_break", at_least=2
measure="days_off", days="weekend", at_least=1
who="Sally", measure="days_off_in_a_row", at_least=2
{ON_A_SHIFT}, who="Harry, Sally", at_least=1, if={{who="Owen", at_least=1}}
{ON_A_SHIFT}, who="Chloe", shifts="Late", at_least=1, if={{who="Imran", at_least=1}}
{ON_A_SHIFT}, at_least=3, if={{who="Owen, Priya", at_least=2}}
{ON_A_SHIFT}, who="Harry, Sally", shifts="Early", at_least=1
{ON_A_SHIFT}, who="Chloe, Nadia, Imran", shifts="Late", days="fri, sat", at_least=1
measure="people", per="day", who="Harry, Chloe", at_least=1
who="Sally", days="sun", at_most=0, if={{days="sat", at_least=1}}
who="Imran", days="weekend", at_least=2, if={{days="weekend", at_least=1}}
who="Chloe", shifts="Early", days="sat", at_least=1, \
if={{who="Harry", shifts="Late", days="fri", at_least=1}}
who="Chloe", measure="hours", at_most=24
who="Priya", measure="hours", at_least=32
who="Imran, Owen", together=true, measure="hours", at_most=40
who="Harry", measure="kinds_of_shift", at_most=1
{NEVER_AFTER}, shifts="Late", then="Early"; {NEVER_AFTER}, shifts="Early", then="Late"
who="Nadia", measure="kinds_of_shift", at_least=2
shifts="Late", within=1
who="Sally, Chloe", measure="hours", within=0
who="Owen", than="Tomas", at_most=0
who="Nadia", days="tue, thu", after="16:00", at_most=0
who="Owen", before="09:00", at_most=0
who="Imran", days="weekdays", after="20:00", at_most=0
who="Harry, Sally", measure="people", per="moment", at_most=1
who="Chloe, Tomas", measure="people", per="day", at_most=1
{ON_A_SHIFT}, who="Priya", at_least=1, if={{who="Owen", at_least=1}}
"""


@needs_shared
def test_every_wide_wish_can_be_written_as_rules():
    scoring = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/wishes.py"))
    week = read_week(SHARED / "stores/plain.toml")
    rosters = list(scoring["random_rosters"](week, 150))
    rows = map(json.loads, (SHARED / "stores/wishes-wide.jsonl").read_text("utf-8").splitlines())
    for row, line in zip(rows, AS_RULES.splitlines(), strict=True):
        rules = tuple(rule_from_keys(keys, week, line) for keys in line.split(";"))
        assert scoring["agrees"](Wish("", "rule", rules=rules), row["met_when"], week, rosters), (
            line
        )
        assert len({scoring["is_met"](row["met_when"], week, r) for r in rosters}) == 2, line
