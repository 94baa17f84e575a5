"""Two paired hubs in this process, and waiting for what passes between them."""

from types import SimpleNamespace

from tests.support.team import until


async def paired(crews, desk_url, server_url, *, hooks=True):
    """Ann and Cat are at the desk, and Bob is on the server."""
    desk, server = both = crews.add("desk"), crews.add("server")
    keys = [(await each.operator("pair.self"))["key"] for each in both]
    await desk.operator("pair.add", other=keys[1], relays=[desk_url])
    await server.operator("pair.add", other=keys[0], relays=[server_url])
    ann = await (desk.claude if hooks else desk.join)("ann")
    bob = await (server.claude if hooks else server.join)("bob")
    cat = await desk.join("cat")
    await desk.sees("bob@server")
    await server.sees("cat@desk")
    return SimpleNamespace(desk=desk, server=server, ann=ann, bob=bob, cat=cat)


async def quiet(one, other):
    """Until each has all that the other had for it."""
    ways = (one, other), (other, one)
    await until(lambda: all(a.hub.team_store.first_queued(b.id) is None for a, b in ways))


async def becomes(crew, task, state):
    await until(lambda: task in crew.hub.board.tasks and crew.hub.board.tasks[task].state == state)


async def history(crew, task):
    return [(each.actor, each.what, each.text) for each in (await crew.task(task)).history]


async def told(member, words):
    """The page of its mail that has these words."""

    async def look():
        page = await member.ok("inbox")
        return words in page and page

    return await until(look)
