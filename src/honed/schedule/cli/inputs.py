"""Reads the options of the `honed schedule` commands, and asks what a wish means."""

import datetime as dt
import sys
from dataclasses import replace
from pathlib import Path

import click

from honed import InputError, Usage
from honed.cli import build
from honed.cli.options import Options
from honed.cli.output import printable
from honed.schedule.files.dates import Calendar
from honed.schedule.files.names import resolve
from honed.schedule.files.rosters import read_roster
from honed.schedule.files.rules import RuleReader
from honed.schedule.files.shop import read_starting_roster, read_week
from honed.schedule.files.tables import at
from honed.schedule.habits import HABITS
from honed.schedule.output.writing import vet_target
from honed.schedule.week import Day, Roster, Seat, Week
from honed.schedule.wishes.presets import KINDS
from honed.schedule.wishes.wish import Wish
from honed.support.concurrency import wait_for
from honed.support.identity import plain

NONE, SKIP = "n", "s"


class Inputs:
    def __init__(self, options: Options) -> None:
        self._options = options
        _vet_outputs(options)
        pairs = [pair.rpartition("=") for pair in options["means"]]
        if not all(mark for mark, _, _ in pairs):
            raise InputError("Write --means as MARK=off or MARK=any, such as x=off.")
        self._meanings = {mark: meaning for mark, _, meaning in pairs}
        sheets = {name: options[name] for name in ("availability", "previous")}
        week = read_week(options["shop_file"], meanings=self._meanings, **sheets)
        typed = options.get("habits_off", ())
        off = [resolve(name, [*HABITS, "all"], "habit", "--no-habit") for name in typed]
        self.week = replace(week, habits_off=(*week.habits_off, *(HABITS if "all" in off else off)))

    def roster(self) -> Roster:
        if path := self._options.get("roster"):
            return read_roster(path, self.week, meanings=self._meanings)
        path = self._options["start_from"]
        return read_starting_roster(path, self.week, self._meanings) if path else Roster()

    def absent(self) -> list[Day]:
        return [self._person_and_date(text, "--absent") for text in self._options["absent"]]

    def pinned(self, roster: Roster) -> list[Seat]:
        pinned = []
        for pin in self._options["pin"]:
            name, date = self._person_and_date(pin, "--pin")
            if not (theirs := [seat for seat in roster if seat.day == (name, date)]):
                day, path = self.week.day(date), self._options["roster"]
                raise InputError(f"--pin {pin}: {name} has no shift on {day} in {path}.")
            pinned += theirs
        return pinned

    def date(self, text: str, flag: str) -> dt.date:
        with at(flag):
            return Calendar(self.week.dates).one(text)

    def wishes(self) -> tuple[list[Wish | str], Usage]:
        """With what it took to read them here. Only a terminal is asked to confirm them."""
        from honed.schedule.wishes import memory  # `read` has no use for a model.

        options, week = self._options, self.week
        given = [*options["wishes"], *(Wish(text, must=True) for text in options["musts"])]
        if options["yes"] or options["as_json"] or not sys.stdin.isatty():
            return given, Usage()
        book, models = build.open_playbook(options), build.models(options)
        model = models["models"].get("generator", models["model"])
        read, usage = wait_for(memory.gather(week, given, book, model, remember=False))
        answered = [memory.confirm(week, one, book) if (one := _chosen(w)) else w for w in read]
        typed = set(map(plain, (*options["wishes"], *options["musts"])))
        return [wish for wish in answered if plain(wish.text) in typed], usage

    def _person_and_date(self, text: str, flag: str) -> Day:
        name, _, day = text.rpartition(":")
        if not name:
            example = f"{next(iter(self.week.employees))}:{self.week.start}"
            raise InputError(f"Write {flag} as NAME:DATE, such as {example}.")
        return resolve(name, self.week.employees, "person", flag), self.date(day, flag)


def corrected_wish(week: Week, options: Options) -> Wish:
    text, kind, rules = options["wish"], options["kind"], options["rules"]
    if bool(kind) == bool(rules):
        raise InputError("Say what the wish means, with either --kind or --rule.")
    if kind:
        reader = RuleReader(week, f"The wish {text!r}")
        table = {key: options[key] for key in ("who", "days", "shifts")}
        table["at_least"] = options["count"]
        wish = Wish.of(resolve(kind, KINDS, "kind", reader.place), text, **reader.fields(table))
    else:
        wish = Wish(text, rules=tuple(map(RuleReader(week, "--rule").rule_in_toml, rules)))
    return replace(wish, must=options["must"], priority=options["priority"])


def _vet_outputs(options: Options) -> None:
    """Before any work is done. Only a rota may be saved over the rota that was read."""
    sources = ["shop_file", "availability"]
    if options.get("hours"):
        if not options["outputs"]:
            raise InputError("--hours needs a file to save to, as in -o hours.csv.")
        sources += ["roster", "start_from"]
    for path in options.get("outputs", ()):
        vet_target(path, options["hours"])
        if path.resolve() in map(Path.resolve, filter(None, map(options.get, sources))):
            raise InputError(f"{path} is one of the shop's own files. Name another to save to.")


def _chosen(wish: Wish) -> Wish | None:
    """The reading that the manager picks, if one is needed and they do."""
    if wish.confirmed:
        return None
    choices = {str(n): reading for n, reading in enumerate(wish.readings, 1)}
    lines = [f'\nWhat does "{wish.text}" mean?', *filter(None, [wish.question])]
    lines += [f"  {key}  {reading.reading}" for key, reading in choices.items()]
    if not wish.must:
        choices[NONE] = replace(wish, kind="free_text", rules=(), question="")
        lines.append(f"  {NONE}  none of these: keep it as free text, for a model to judge")
    lines.append(f"  {SKIP}  skip: leave it unconfirmed")
    for line in lines:
        click.echo(printable(line), err=True)
    keys = click.Choice([*choices, SKIP], case_sensitive=False)
    return choices.get(click.prompt("Choose", type=keys, default=SKIP, err=True))
