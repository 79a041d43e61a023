"""LangGraph on PostgreSQL: each step's checkpoint is saved before the next step starts."""

import os
from contextlib import asynccontextmanager
from uuid import uuid4

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from bench._job import INSTRUCTIONS, MODEL, MOST_TURNS, look_up

CONNECTION = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}


@asynccontextmanager
async def serving():
    async with AsyncConnectionPool(os.environ["DATABASE_URL"], max_size=20, kwargs=CONNECTION, open=False) as pool:
        saver = AsyncPostgresSaver(pool)
        await saver.setup()
        model = ChatOpenAI(model=MODEL, use_responses_api=False)
        agent = create_agent(model, [look_up], system_prompt=INSTRUCTIONS, checkpointer=saver)

        async def run(prompt):
            config = {"configurable": {"thread_id": uuid4().hex}, "recursion_limit": 2 * MOST_TURNS}
            state = await agent.ainvoke({"messages": [("user", prompt)]}, config, durability="sync")
            return state["messages"][-1].content

        yield run
