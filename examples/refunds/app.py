"""A support agent whose refunds need a second person, and are paid at most once.

stanchion dev examples/refunds/app.py

It needs a language model: set STANCHION_MODEL. docs/actions.md walks through it. The bank is a SQLite file, named by
REFUNDS_BANK. Like a careless real one, it pays as often as it is asked.
"""

import os
import sqlite3
from contextlib import closing
from typing import Annotated

from pydantic import Field

from stanchion import Agent, App, Approval, ToolContext, ToolError

app = App()

PAID_CENTS = {"A17": 4200, "B20": 12900}


def bank(statement: str, *values: object) -> list[tuple]:
    with closing(sqlite3.connect(os.environ.get("REFUNDS_BANK", "bank.db"))) as connection, connection:
        connection.execute("CREATE TABLE IF NOT EXISTS refunds (id INTEGER PRIMARY KEY, reference, order_id, cents)")
        return connection.execute(statement, values).fetchall()


@app.tool(effect="read")
def order_status(order_id: str) -> dict:
    """What was paid for an order, and what has been refunded, in cents."""
    if order_id not in PAID_CENTS:
        raise ToolError(f"There is no order {order_id}.")
    [(refunded,)] = bank("SELECT coalesce(sum(cents), 0) FROM refunds WHERE order_id = ?", order_id)
    return {"paid": PAID_CENTS[order_id], "refunded": refunded}


def find_refund(ctx: ToolContext) -> dict | None:
    found = bank("SELECT id FROM refunds WHERE reference = ?", ctx.idempotency_key)
    return {"refund_id": found[0][0]} if found else None


@app.tool(effect="write", approval=Approval(role="reviewer", expires_seconds=600), lookup=find_refund, timeout=30)
def refund(ctx: ToolContext, order_id: str, cents: Annotated[int, Field(gt=0)]) -> dict:
    """Refund an order, in whole or in part."""
    if cents > PAID_CENTS.get(order_id, 0):
        raise ToolError(f"That is more than was paid for {order_id}.")
    [(refund_id,)] = bank(
        "INSERT INTO refunds VALUES (NULL, ?, ?, ?) RETURNING id", ctx.idempotency_key, order_id, cents
    )
    return {"refund_id": refund_id}


app.add(
    Agent(
        name="support",
        instructions="Help with orders. Check an order and recall the refund policy before you refund it.",
        tools=["order_status", "refund", "recall", "ask_user"],
    )
)
