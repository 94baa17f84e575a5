"""The dashboard behind a proxy or a tunnel, and a link that comes from elsewhere."""

import shutil
import socket
from urllib.parse import urlsplit

import httpx2
import pytest
from playwright.async_api import expect

from crewline.core.errors import Refusal
from tests.support.services import web_service
from tests.support.waiting import eventually

SOCAT = shutil.which("socat")
URL = "https://crew.example:8443"


def direct(links):
    return httpx2.AsyncClient(base_url=links["proxy"]["to"], trust_env=False, timeout=30)


async def test_only_the_given_address_is_let_in_however_the_proxy_spells_the_host(crew, serve):
    links = await serve(crew, url=f"{URL}/")
    login, own = links["url"].removeprefix(URL), urlsplit(links["proxy"]["to"]).netloc
    key = {"Authorization": f"Bearer {login.partition('key=')[2].partition('&')[0]}"}
    async with direct(links) as proxy:

        async def status(host, origin, **more):
            headers = {**key, "Host": host, "Origin": origin, **more}
            return (await proxy.get("/", headers=headers)).status_code

        for host in ("crew.example:8443", "CREW.example", own):
            assert await status(host, URL) == 200
            for other in ("https://crew.example", "http://crew.example:8443", "null"):
                assert await status(host, other) == 403
            cookie = (await proxy.get(login, headers={"Host": host})).headers["set-cookie"]
            assert {"Secure", "HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
        assert await status("a.example", URL, **{"X-Forwarded-Host": "crew.example:8443"}) == 403
        assert "Secure" not in (await proxy.get(links["one_time_url"])).headers["set-cookie"]
        async with proxy.stream("POST", "/api/events", headers=key, json={"queries": {}}) as stream:
            assert stream.headers["x-accel-buffering"] == "no"


async def test_links_use_the_address_that_reaches_furthest(crew, serve):
    dashboard = crew.hub.dashboard
    assert dashboard.base() == dashboard.link_to("b-7hq2k9x4ab") == ""
    port = urlsplit((await serve(crew, host="127.0.0.2"))["url"]).port
    assert dashboard.base() == f"http://127.0.0.2:{port}"
    await serve(crew, url=URL)
    with pytest.raises(Refusal, match="can't have a path"):
        await serve(crew, url="https://other.example/crew")
    assert (dashboard.base(), dashboard.link_to("b-7hq2k9x4ab")) == (URL, f"{URL}/b/7hq2k9")


async def test_no_new_key_goes_through_a_proxy_to_whatever_has_taken_the_port(crew, serve):
    links = await serve(crew, url=URL)
    await crew.hub.dashboard.stop()
    with socket.create_server(("127.0.0.1", urlsplit(links["proxy"]["to"]).port)):
        with pytest.raises(Refusal, match="point your proxy there first"):
            await serve(crew)
        anew = await serve(crew, port=free_port())
    assert anew["url"].startswith(URL)
    assert anew["url"] != links["url"]


@pytest.mark.slow
def test_the_address_is_kept_until_the_dashboard_is_stopped(world):
    printed = world.cli("dashboard", "--url", URL)
    link, local = printed.split()[:2]
    assert (link.startswith(f"{URL}/login?key="), "▀" in printed) == (True, True)
    assert f"forward {URL} to {local.partition('/login')[0]}." in printed

    world.kill_hub()
    world.operate("needs")
    headers = {"Host": "crew.example:8443"}
    assert httpx2.get(local, headers=headers, trust_env=False).status_code == 303
    assert world.operate("dashboard.open")["url"] == link
    world.operate("dashboard.stop")
    assert world.operate("dashboard.open")["proxy"] is None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.slow
async def test_a_phone_logs_in_through_tls_and_follows_a_link_from_another_site(
    crew, serve, page, certificate
):
    assert SOCAT, "This test needs socat on the PATH: apt-get install socat"
    target = urlsplit((await serve(crew))["url"]).netloc
    port = free_port()
    tls = f"cert={certificate},key={certificate.with_name('key')},verify=0"
    listen = f"OPENSSL-LISTEN:{port},bind=127.0.0.1,reuseaddr,fork,{tls}"
    crew.world.spawn([SOCAT, listen, f"TCP:{target}"])
    eventually(lambda: is_listening(port))
    url, ann = f"https://127.0.0.1:{port}", await crew.join("ann")
    size = {"width": 375, "height": 700}
    phone = await page.context.browser.new_page(ignore_https_errors=True, viewport=size)

    await phone.goto(url)
    await expect(phone.get_by_role("heading", level=1)).to_contain_text("not served at this")
    links = await serve(crew, url=url)
    assert (await phone.goto(url)).status == 401
    await expect(phone.get_by_role("heading", level=1)).to_have_text("You are not logged in")
    await expect(phone.get_by_role("listitem").first).to_contain_text("crewline dashboard")
    await expect(phone.get_by_role("main")).to_have_css("padding-left", "20px")

    await phone.goto(links["url"])
    await expect(phone.get_by_text("ann", exact=True).first).to_be_visible()
    assert [each["secure"] for each in await phone.context.cookies()] == [True]
    await ann.ok("ask_human", questions="Ship it?")
    await expect(phone.get_by_text("Ship it?").first).to_be_visible()

    project, ((_, question),) = crew.hub.places.project_ids()[0], await crew.needs()
    card = f"{crew.hub.dashboard.base()}/?project={project}#/needs/{question}"
    with web_service() as chat:
        await phone.goto(f"http://{chat.address.replace('127.0.0.1', 'localhost')}")
        await phone.set_content(f'<a href="{card}">Open</a>')
        await phone.get_by_role("link").click()
    await expect(phone.locator("[data-linked]")).to_contain_text("Ship it?")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
