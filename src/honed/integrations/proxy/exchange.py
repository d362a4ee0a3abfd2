"""One request: add the lessons, ask the model, check its turn, and ask again if that is blocked."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

import httpx2

from honed.core.conversation import ToolCall
from honed.core.entry import ids
from honed.core.errors import BlockedError, InputError, ModelError
from honed.core.guard import ANSWER, BLOCKED, WITHHELD
from honed.core.model import Model
from honed.guards.guards import Guards
from honed.integrations.proxy.dialect import (
    NOT_MADE,
    Dialect,
    Kind,
    Objection,
    RefusedError,
    Try,
    added,
)
from honed.integrations.proxy.dialogue import Dialogue, read, tools_of, words_of
from honed.integrations.proxy.history import Asked, gist, key_of
from honed.integrations.proxy.judge import OwnModel
from honed.integrations.proxy.ledger import Ledger
from honed.integrations.proxy.relay import EndedError, Relay
from honed.integrations.proxy.wire import Caller, Upstream, passed_on, unreachable
from honed.models.judging import Judge
from honed.runs.formats.parts import MISSHAPEN, Record
from honed.support.background import Deadline

_log = logging.getLogger("honed")


class Exchange:
    """`dialogue` grows by each try, so that guards and the record see those that were blocked."""

    dialogue: Dialogue
    guards: Guards

    def __init__(
        self, ledger: Ledger, upstream: Upstream, judge: Model | None, caller: Caller, api: Dialect
    ) -> None:
        self._ledger, self._upstream, self._caller, self._api = ledger, upstream, caller, api
        self._judge = Judge(judge or OwnModel(upstream, caller, api))
        self._history, self._hosted = Asked(api, caller.tenant()), api.hosted()
        self._deadline, self._relay = Deadline(ledger.requests.deadline), Relay(api, caller)
        self._holds: set[Kind] = set()
        self._usage: Record | None = None
        self._blocks, self._is_kept = 0, False

    async def run(self) -> None:
        self.dialogue = await self._ledger.open(self._history, self._caller.name, self._deadline)
        mark = self.dialogue.mark
        alias, owed = (mark.alias, list(mark.owed)) if self._api.previous else ("", [])
        request = self._api.request(self.dialogue.lessons or "", alias, owed)
        # The store is read while the model thinks.
        self._ready = asyncio.create_task(self._prepare())
        try:
            await self._converse(request)
        except RefusedError as error:
            await self._relay.fail(error)
        except EndedError:
            pass
        finally:
            await self._close()

    async def _converse(self, request: Record) -> None:
        if self._hosted:
            await asyncio.shield(self._ready)
            self._refuse_if_guarded(self._hosted)
        while True:
            reply = await self._ask(request)
            try:
                objection = await self._check(reply)
            except BlockedError as error:
                return await self._give_up(reply, error)
            except ModelError as error:
                raise RefusedError(502, str(error)) from None
            if not objection:
                return await self._end(reply, reply.head)
            self._blocks += 1
            request = self._api.again(request, reply.in_order(), objection)

    async def _prepare(self) -> None:
        name = self._caller.name
        claimed = await self._ledger.claim(self.dialogue, self._history, name, self._deadline)
        self.dialogue = replace(claimed, tools=tools_of(self._api.body))
        self._caller.run = claimed.id
        self.guards = self._ledger.guards(claimed.id, claimed.tenant, self._judge)
        if self.guards.enforced_on(ANSWER):
            self._holds = {"text", "thought", "call", "other"}
        elif self._ledger.may_block(claimed.tenant):
            self._holds = {"thought", "call"} if self._api.body.get("tools") else {"call"}

    async def _ask(self, request: Record) -> Try:
        try:
            asking = self._upstream.post(self._caller, request, is_callers=not self._blocks)
            async with await asking as response:
                await asyncio.shield(self._ready)
                self._caller.extra = passed_on(response.headers.raw)
                if not response.is_success:
                    await self._relay.fail_as(response)
                reply = await self._relay.hear(response, self._holds)
            self._usage = added(self._usage, reply.head.get("usage"))
            self.dialogue = self.dialogue.replying(self._api.turn(reply.in_order()))
        except httpx2.HTTPError as error:
            await asyncio.shield(self._ready)
            raise unreachable(error) from None
        except (*MISSHAPEN, InputError):
            raise RefusedError(502, "The upstream's reply can't be read, nor checked.") from None
        return reply

    async def _check(self, reply: Try) -> Objection:
        """Shows the reply if it passes. Otherwise returns what the model must be told."""
        last, (asked, calls) = self.dialogue.last, self._calls(reply)
        ran = [message for message in last if message.call and message.call not in calls]
        self._warn_if_guarded([message.call.tool for message in ran if message.call])
        words, places = words_of(last), sorted(reply.parts)
        if not calls:
            if reason := await self.guards.acheck_answer(words, self.dialogue.past(ran)):
                self.dialogue = self.dialogue.blocked([], [reason])
                return reason
        else:
            past = self.dialogue.past(message for message in last if message.call not in calls)
            turn = [{"name": call.tool, "arguments": call.arguments} for call in calls]
            if any(reasons := await self.guards.acheck_turn(turn, past)):
                results = [reason or WITHHELD for reason in reasons]
                self.dialogue = self.dialogue.blocked(calls, results)
                return list(zip(asked, results, strict=True))
            is_guarded = words and "text" in self._holds
            if is_guarded and not self.guards.allows_saying(words, self.dialogue.past(ran)):
                places = [at for at in places if self._api.kind(reply.parts[at]) != "text"]
                wordless = self._api.turn([reply.parts[at] for at in places])
                self.dialogue = self.dialogue.replying(wordless)
        self._relay.show(reply, places)
        return ""

    async def _give_up(self, reply: Try, error: BlockedError) -> None:
        """A rule on answers is only named, since its text may hold the words that it forbids."""
        asked, calls = self._calls(reply)
        self._blocks += 1
        self.dialogue = self.dialogue.blocked(calls, [f"{BLOCKED}s again."] * max(len(calls), 1))
        rules = " ".join(error.rules.values()) if asked else ""
        by = f"the guard {', '.join(error.rules)}" if error.rules else "guards that can't be loaded"
        what = "That step was not taken" if asked else "No answer can be given"
        own = self._api.own(f"{what}: it was blocked by {by}. {rules}".strip())
        own |= {name: reply.head[name] for name in ("id", "model") if name in reply.head}
        said = Try(own, dict(enumerate(self._api.parts(own))))
        self.dialogue = self.dialogue.replying(self._api.turn(self._api.parts(own)))
        self.dialogue = replace(self.dialogue, broken=error.rules)
        self._relay.show(said, said.parts)
        owed = self._api.results([(call, NOT_MADE) for call in asked]) if asked else []
        await self._end(reply, own, owed)

    async def _end(self, reply: Try, head: Record, owed: Sequence[Record] = ()) -> None:
        """It is recorded first, since the caller may go on as soon as it has the last event."""
        shown = self._relay.shown
        whole = self._api.whole(head | {"usage": self._usage}, shown)
        turn, alias = self._api.turn(shown), reply.head.get("id") or ""
        self.dialogue = self.dialogue.marked(
            said=key_of("said", None, gist(turn)),
            alias="" if alias == whole.get("id") else alias,
            owed=tuple(owed),
        )
        is_untouched = not self._blocks and len(shown) == len(reply.parts)
        self._is_kept = True
        keys = self._history.keys_after(turn, self._api.ids(whole, shown))
        await self._ledger.keep(self.dialogue, keys, self._history.size, self._deadline)
        await self._relay.end(whole, is_untouched)

    async def _close(self) -> None:
        """Tries that were blocked are recorded even if no reply came of them."""
        if self._is_kept:
            return
        await self._ready
        self._ledger.release(self.dialogue)
        if self._blocks:
            dialogue = replace(self.dialogue, last=()).marked(said="", call_ids=())
            await self._ledger.keep(dialogue, [], self._history.size, self._deadline)

    def _calls(self, reply: Try) -> tuple[list[Record], list[ToolCall]]:
        """Those that the caller would run: as parts, and as guards read them."""
        asked = self._api.calls(reply.in_order())
        calls = [m.call for m in read(self._api.turn(asked)) if m.call] if asked else []
        if len(calls) != len(asked):
            raise RefusedError(502, "A tool call in the upstream's reply can't be read.")
        return asked, calls

    def _refuse_if_guarded(self, hosted: list[str]) -> None:
        for tool in hosted:
            for entry in self.guards.enforced_on(tool):
                if entry.guard and entry.guard.names:
                    raise RefusedError(
                        400,
                        f"The guard {entry.id} names {tool}, which the provider runs itself, so it "
                        "would already have run when Honed saw it. Run the tool in your own "
                        "program, have it ask for approval, or change the guard.",
                    )

    def _warn_if_guarded(self, ran: list[str]) -> None:
        for tool in ran:
            if guards := self.guards.enforced_on(tool):
                told = "The provider runs %s itself, so it had already run. %s could not check it."
                _log.warning(told, tool, ids(guards))
