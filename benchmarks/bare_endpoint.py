"""The yardstick for the server: one durable insert a request, on the same stack."""

import os

import sqlalchemy as sa
from fastapi import FastAPI
from pydantic import BaseModel

from stopwise.server.storage.database import open_database


class Answer(BaseModel):
    item: str
    response: int


engine = open_database(os.environ["STOPWISE_DATABASE"])
answers = sa.Table("bare", sa.MetaData(), sa.Column("item", sa.Text), sa.Column("response", sa.Integer))
answers.create(engine, checkfirst=True)
app = FastAPI()


@app.put("/answers")
def answer(body: Answer):
    with engine.begin() as connection:
        connection.execute(answers.insert(), body.model_dump())
    return {}
