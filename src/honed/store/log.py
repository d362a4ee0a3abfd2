"""The record of every model call."""

from dataclasses import dataclass, replace

from sqlalchemy import select

from honed.core.identity import now
from honed.core.model import Reply, Request
from honed.core.records import dump, load
from honed.core.usage import Usage
from honed.store.activity import Tallies
from honed.store.database import Store
from honed.store.tables import calls


@dataclass(frozen=True)
class Log:
    store: Store
    playbook: str
    tenant: str | None = None

    def record(
        self, key: str, run_id: str, model: str, request: Request, reply: Reply, fault: str
    ) -> None:
        with self.store.transaction(write=True) as connection:
            connection.execute(
                calls.insert().values(
                    key=key,
                    playbook=self.playbook,
                    run_id=run_id,
                    role=request.role,
                    model=model,
                    request=dump(request),
                    reply=dump(reply),
                    fault=fault,
                    created=now(),
                    tenant=self.tenant,
                )
            )
            Tallies(connection, self.playbook).add_call(reply.usage)

    def replay(self, key: str) -> Reply | None:
        query = select(calls.c.reply, calls.c.fault).filter_by(key=key).order_by(calls.c.id)
        with self.store.transaction() as connection:
            tries = connection.execute(query).all()
        spent = Usage()
        for record, fault in tries:
            reply = load(Reply, record)
            spent += reply.usage
            if not fault:
                return replace(reply, usage=spent)
        return None
