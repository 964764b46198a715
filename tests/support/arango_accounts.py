"""The accounts of deploy/arangodb/accounts.js, on the double or a real server. Node.js runs the script."""

import json
import os
import subprocess
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pydantic import SecretStr

from tests.support.needs import need_program

SCRIPT = Path(__file__).parents[2] / "deploy" / "arangodb" / "accounts.js"

# Each account of the script, and how its two settings start.
_ROLES = {"reader": "", "indexer": "writer_", "migrator": "migrator_"}


@contextmanager
def shipped_accounts(root):
    """Makes the database that the settings `root` name, and yields settings with the three accounts."""
    from arango import ArangoClient

    passwords = {role: uuid.uuid4().hex for role in _ROLES}
    variables = {f"ARANGO_{role.upper()}_PASSWORD": password for role, password in passwords.items()}
    calls = subprocess.check_output(
        [need_program("node", "Node.js"), Path(__file__).with_suffix(".js"), SCRIPT],
        env=os.environ | variables | {"ARANGO_DATABASE": root.database},
    )
    client, account = ArangoClient(root.url), root.account("migrator")
    system = client.db("_system", *account)

    def own(user):
        """A real server may have accounts with the script's names, which a test must leave alone."""
        return f"{user}-{root.database}"

    with ExitStack() as cleanup:
        for call in json.loads(calls):
            match call:
                case ["createDatabase", database]:
                    system.create_database(database)
                case ["createCollection", database, collection]:
                    client.db(database, *account).create_collection(collection)
                case ["createUser", user, password]:
                    system.create_user(own(user), password)
                    cleanup.callback(system.delete_user, own(user))
                case ["grantDatabase", user, database, level]:
                    system.update_permission(own(user), level, database)
                case ["grantCollection", user, database, collection, level]:
                    system.update_permission(own(user), level, database, collection)
                case _:
                    raise ValueError(f"unknown call {call[0]}")
        settings = {}
        for role, start in _ROLES.items():
            settings[f"{start}username"] = own(f"kgraph-{role}")
            settings[f"{start}password"] = SecretStr(passwords[role])
        yield root.model_copy(update=settings)
