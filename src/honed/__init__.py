"""Honed makes an LLM agent check its work, repair it, and keep what it learned."""

from functools import partial
from typing import TYPE_CHECKING

from honed.support.exports import export, exported

if TYPE_CHECKING:
    from honed.agent import Agent as Agent
    from honed.core.conversation import (
        Conversation as Conversation,
        Message as Message,
        ToolCall as ToolCall,
        ToolSchema as ToolSchema,
    )
    from honed.core.delta import (
        Add as Add,
        Delta as Delta,
        Dropped as Dropped,
        Merge as Merge,
        Retire as Retire,
        Revise as Revise,
    )
    from honed.core.effect import Effect as Effect
    from honed.core.entry import Entry as Entry, Snapshot as Snapshot, Votes as Votes
    from honed.core.errors import (
        BlockedError as BlockedError,
        HonedError as HonedError,
        InputError as InputError,
        ModelError as ModelError,
        StaleError as StaleError,
        StoreError as StoreError,
    )
    from honed.core.evidence import Evidence as Evidence, Trial as Trial
    from honed.core.feedback import Feedback as Feedback, StoredRun as StoredRun
    from honed.core.grade import Grade as Grade
    from honed.core.guard import Backtest as Backtest, Firing as Firing, Guard as Guard
    from honed.core.journal import (
        Edit as Edit,
        Erased as Erased,
        Explanation as Explanation,
        Version as Version,
    )
    from honed.core.model import Model as Model, Reply as Reply, Request as Request, Role as Role
    from honed.core.roles import (
        Attempt as Attempt,
        Check as Check,
        Experience as Experience,
        Format as Format,
        Generator as Generator,
        Occasion as Occasion,
        PatchError as PatchError,
        Proposal as Proposal,
        Reflection as Reflection,
        Repairer as Repairer,
    )
    from honed.core.run import (
        Draft as Draft,
        Run as Run,
        Verdict as Verdict,
        Violation as Violation,
    )
    from honed.core.score import (
        Learned as Learned,
        Progress as Progress,
        Ruling as Ruling,
        Score as Score,
        Step as Step,
    )
    from honed.core.task import Case as Case
    from honed.core.usage import Budget as Budget, Estimate as Estimate, Usage as Usage
    from honed.entries.exported import ExportedPlaybook as ExportedPlaybook
    from honed.entries.mistakes import Mistake as Mistake
    from honed.guards.guards import Guards as Guards
    from honed.learning.reflector import reflect as reflect
    from honed.loop.tools import tool as tool
    from honed.models.naming import model as model
    from honed.models.scripted import ScriptedModel as ScriptedModel
    from honed.playbook import Playbook as Playbook
    from honed.request import Recording as Recording
    from honed.sql.check import runs_on as runs_on
    from honed.tasks.files import read_tasks as read_tasks
else:
    __getattr__, __dir__ = partial(export, __name__), partial(exported, __name__)
