"""A service that uses SQLAlchemy."""

import os

import sqlalchemy
from opentelemetry.instrumentation.sqlalchemy import SQLAlchemyInstrumentor

from tests.instrumentation.programs.tracing import main


def query(address, database):
    """The connection goes to loopback, whatever host the URL and so the spans name."""
    options = {"host": "127.0.0.1", "password": os.environ["PASSWORD"]}
    engine = sqlalchemy.create_engine(
        f"postgresql+pg8000://reader@{address}/{database}", connect_args=options
    )
    with engine.connect() as connection:
        assert connection.scalar(sqlalchemy.text("SELECT count(*) FROM items")) == 0


if __name__ == "__main__":
    main(globals(), SQLAlchemyInstrumentor())
