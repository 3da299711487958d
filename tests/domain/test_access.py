"""Who may see what: the table in docs/connect/conversations.md."""

import pytest

from carnet.contracts.calls import Actor, Call, Role
from carnet.contracts.scope import Scope, ScopeFilter
from carnet.domain.access import Viewer

CONVERSATION = Scope("acme", "shop", person="ann")
FACT = Scope("acme", "shop")


def viewer(role, person, projects=None, end_user=None, **options):
    actor = Actor(id="key", name="key", role=role, person=person, projects=projects)
    return Viewer(Call(tenant="acme", project="shop", actor=actor, end_user=end_user), **options)


def rights(who, scope):
    return who.may_read(scope), who.may_write(scope)


KEYS = [
    pytest.param(Role.MEMBER, "ann", (True, True), id="its person"),
    pytest.param(Role.AGENT, "ann", (True, True), id="its person's agent"),
    pytest.param(Role.MEMBER, "bob", (False, False), id="another person"),
    pytest.param(Role.AGENT, "bob", (False, False), id="another person's agent"),
    pytest.param(Role.OWNER, "olga", (True, False), id="an owner"),
    pytest.param(Role.AGENT, "olga", (False, False), id="an owner's agent"),
]


@pytest.mark.parametrize(("role", "person", "private"), KEYS)
class TestEachKey:
    def test_a_private_conversation(self, role, person, private):
        assert rights(viewer(role, person), CONVERSATION) == private

    def test_project_visibility_opens_a_conversation(self, role, person, private):
        assert rights(viewer(role, person, visibility="project"), CONVERSATION) == (True, True)

    def test_what_belongs_to_the_project_is_shared(self, role, person, private):
        assert rights(viewer(role, person), FACT) == (True, True)

    def test_other_tenants_and_projects_are_closed(self, role, person, private):
        assert rights(viewer(role, person, visibility="project"), Scope("globex", "shop")) == (False, False)
        assert rights(viewer(role, person, projects=("blog",), visibility="project"), FACT) == (False, False)


@pytest.mark.parametrize("person", ["ann", "bob"])
@pytest.mark.parametrize(("named", "allowed"), [("u1", True), ("u2", False), (None, False)])
def test_an_end_users_note_needs_a_call_that_names_that_user(person, named, allowed):
    who = viewer(Role.AGENT, person, end_user=named)
    assert rights(who, Scope("acme", "shop", end_user="u1")) == (allowed, allowed)
    assert who.may_read(FACT)


@pytest.mark.parametrize("role", [Role.AGENT, Role.OWNER, Role.SYSTEM])
@pytest.mark.parametrize("visibility", ["private", "project"])
def test_a_call_for_an_end_user_sees_no_other_conversation_and_changes_nothing_shared(role, visibility):
    who = viewer(role, "ann", end_user="u1", visibility=visibility)
    assert rights(who, Scope("acme", "shop", person="bob", end_user="u1")) == (True, True)
    assert rights(who, CONVERSATION) == (False, False)
    assert rights(who, FACT) == (True, False)


@pytest.mark.parametrize(
    ("role", "named", "allowed"),
    [(Role.OWNER, None, True), (Role.OWNER, "u1", True), (Role.OWNER, "u2", False), (Role.AGENT, None, False)],
)
def test_an_owner_erases_an_end_users_words_without_naming_them(role, named, allowed):
    assert viewer(role, "ann", end_user=named).may_erase(Scope("acme", "shop", end_user="u1")) == allowed


def test_what_is_limited_to_a_session_shows_only_from_it():
    note = Scope("acme", "shop", session="chat")
    assert viewer(Role.AGENT, "ann", sessions=("chat",)).may_read(note)
    assert not viewer(Role.AGENT, "ann", sessions=("other",)).may_read(note)


def test_an_index_is_filtered_by_person_unless_the_key_reads_everyones():
    assert viewer(Role.AGENT, "ann").index_filter() == ScopeFilter(person="ann")
    assert viewer(Role.OWNER, "olga").index_filter() == ScopeFilter()
    assert viewer(Role.AGENT, "ann", visibility="project").index_filter() == ScopeFilter()
