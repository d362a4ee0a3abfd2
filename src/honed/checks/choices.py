"""The hard check that an answer is one of a fixed list."""

from collections.abc import Sequence

from honed.core.roles import Attempt, Check, Format
from honed.core.run import Verdict, Violation


class ChoiceCheck(Check):
    def __init__(self, choices: tuple[str, ...]) -> None:
        self.format = Format(brief=f"The answer is one of: {', '.join(choices)}", choices=choices)

    async def evaluate(self, attempt: Attempt) -> Sequence[Verdict]:
        if attempt.draft.answer in self.format.choices:
            return [Verdict("choices")]
        evidence = "this is not one of the choices; answer with one of them and nothing else"
        return [Verdict("choices", (Violation("choices", evidence),))]
