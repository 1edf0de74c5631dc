"""Alerts, and the state of their deliveries."""

import time
from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Query, Request

from stopwise.server.api.bodies import Text
from stopwise.server.sessions.fields import Body
from stopwise.server.storage import outbox
from stopwise.server.storage.changes import add_to_log
from stopwise.server.storage.database import writing
from stopwise.server.storage.schema import alerts, messages
from stopwise.server.storage.store import Store


class Alert(Body):
    id: str
    name: str
    test: str
    session_id: str
    reference: str | None
    fhir: bool
    """If so, no session is stored, and the reference is the response's subject."""
    at: datetime
    acknowledged_at: datetime | None
    acknowledged_by: str | None
    """The key's name."""


class Delivery(Body):
    receiver: str
    """Such as `notify 2`, for the second `--notify`."""
    waiting: int = 0
    since: datetime | None = None
    failure: str | None = None


class Alerts(Body):
    alerts: list[Alert]
    deliveries: list[Delivery]


def add_alert_routes(router: APIRouter, admin: APIRouter, store: Store) -> None:
    @router.get("/v1/alerts")
    def list_alerts(acknowledged: bool = False, limit: Annotated[int, Query(ge=1, le=10_000)] = 100) -> Alerts:
        """The latest alerts of every test that wait, or else were acknowledged, and what waits for each receiver."""
        by = alerts.c.acknowledged_by
        latest = alerts.select().where(by.is_not(None) if acknowledged else by.is_(None)).order_by(alerts.c.at.desc())
        waiting = sa.text(
            "SELECT receiver, COUNT(*) AS waiting, MIN(at) AS since, MAX(failure) AS failure "
            "FROM stopwise_messages GROUP BY receiver"
        )
        with store.engine.connect() as connection:
            found = [Alert(**row) for row in connection.execute(latest.limit(limit)).mappings()]
            queues = {row["receiver"]: Delivery(**row) for row in connection.execute(waiting).mappings()}
        for name in queues.keys() - store.receivers:
            queues[name].failure = "The server was started without this address"
        idle = {name: Delivery(receiver=name) for name in store.receivers}
        return Alerts(alerts=found, deliveries=list((idle | queues).values()))

    @router.post("/v1/alerts/{id}/acknowledge")
    def acknowledge(request: Request, id: str) -> Alert:
        """Record that this key's holder has dealt with it. A repeat changes nothing."""
        one, actor = alerts.select().filter_by(id=id).with_for_update(), request.state.actor
        with writing(store.engine) as connection:
            if not (id.isalnum() and (alert := connection.execute(one).first())):
                raise HTTPException(404, "There is no such alert.")
            if not alert.acknowledged_by:
                mark = alerts.update().filter_by(id=id).values(acknowledged_at=time.time(), acknowledged_by=actor)
                connection.execute(mark)
                add_to_log(connection, actor, "acknowledged an alert", name=alert.test, session_id=alert.session_id)
            return Alert(**connection.execute(one).mappings().one())

    @router.post("/v1/deliveries/test")
    def send_a_test() -> list[str]:
        """Queue a trial message for every receiver, and give their names."""
        with writing(store.engine) as connection:
            outbox.queue(connection, store.receivers, "trial", None)
        return store.receivers

    @admin.post("/v1/deliveries/{name}/discard")
    def discard(request: Request, name: Text) -> Delivery:
        """Give up the messages that wait for a receiver. The alerts stay."""
        with writing(store.engine) as connection:
            add_to_log(connection, request.state.actor, "discarded messages", detail=name)
            connection.execute(messages.delete().filter_by(receiver=name))
        return Delivery(receiver=name)
