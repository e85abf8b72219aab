"""What Alembic runs: migrate the connection that it was handed, inside that connection's transaction."""

from alembic import context

from agentcf.store.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
