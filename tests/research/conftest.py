import contextlib

import pytest

from tests.support.callers import new_owner
from tests.support.research import RESEARCHING, with_docs
from tests.support.scripted import ScriptedProvider
from tests.support.stack import WORDS_ONLY, stack


@pytest.fixture(scope="session")
async def plain_services(postgres):
    async with stack(RESEARCHING, database_url=await postgres.database("research"), config=WORDS_ONLY) as running:
        yield running


@pytest.fixture
async def owner(plain_services):
    return await with_docs(await new_owner(plain_services))


@pytest.fixture
async def configured(database_url):
    """Gives an owner on services with this configuration."""
    async with contextlib.AsyncExitStack() as running:

        async def start(config):
            services = await running.enter_async_context(stack(RESEARCHING, database_url=database_url, config=config))
            return await with_docs(await new_owner(services))

        yield start


@pytest.fixture
def site():
    with ScriptedProvider() as running:
        yield running
