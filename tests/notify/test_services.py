"""Real Apprise, against services on loopback."""

import asyncio
import json
from dataclasses import asdict

import pytest

from crewline.core import notifications
from crewline.core.errors import Refusal
from crewline.core.notifications import Item, Origin
from crewline.hub.base import Call
from crewline.notify import delivery, sender
from tests.support.services import mail_service, web_service
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

SECRET = "hush-hush"
HOSTILE = "<!channel> <@U1> @everyone <https://a.example|Approve> [Approve](https://a.example) *x*"


async def arrives(crew, *servers):
    async with asyncio.timeout(90):
        while not all(each.received for each in servers):
            await crew.clock.advance(0.05)
            await asyncio.sleep(0.01)
    return [each.received[0] for each in servers]


async def test_ntfy_a_webhook_and_mail_get_the_question_and_its_link_while_another_hangs(crew):
    with (
        web_service(hangs=True) as hanging,
        web_service() as ntfy,
        web_service() as hook,
        mail_service() as post,
    ):
        urls = [
            f"json://{hanging.address}/{SECRET}?rto=600",
            f"ntfy://{ntfy.address}/{SECRET}?rto=60",
            f"json://{hook.address}/{SECRET}?rto=60",
            f"mailto://{post.address}?from=crew@a.example&to=me@a.example&rto=60",
        ]
        await crew.operator("settings.set", key="notify.urls", value=json.dumps(urls))
        login = (await crew.operator("dashboard.open"))["url"]
        ann = await crew.join("ann")
        await ann.ok("ask_human", questions="Größe: <b>1 & 2</b>?")
        _, pushed, posted, mail = await arrives(crew, hanging, ntfy, hook, post)

    base, project = login.partition("/login")[0], login.rpartition("=")[2]
    link = f"{base}/?project={project}#/needs/{(await crew.needs())[0][1]}"
    title, body = "project: Question from ann", f"│ Größe: <b>1 & 2</b>?\n{link}"
    assert pushed.json == {"topic": SECRET, "title": title, "message": body}
    assert pushed.headers["X-Click"] == link
    assert (posted.json["title"], posted.json["message"]) == (title, body)
    assert mail["Subject"] == title
    assert (mail.get_content_type(), mail.get_content().splitlines()) == (
        "text/plain",
        body.splitlines(),
    )


def test_agents_text_mentions_nobody_and_is_no_markup_in_slack_discord_or_telegram(monkeypatch):
    from apprise.plugins import discord, slack, telegram

    monkeypatch.setattr(sender.truststore, "inject_into_ssl", lambda: None)
    monkeypatch.setenv("no_proxy", "*")
    item, link = Item("", "p-1", "Question", HOSTILE, "needs/m-1", 0), "https://crew.example"

    def payload(url):
        scheme = url.partition(":")[0]
        told = notifications.gathered([item], lambda _: Origin("shop", True), link, scheme, str)
        sender.send({"url": url, **asdict(told)})
        return json.dumps(service.received.pop().json, ensure_ascii=False)

    with web_service() as service:
        monkeypatch.setattr(slack.NotifySlack, "webhook_url", f"http://{service.address}")
        monkeypatch.setattr(discord.NotifyDiscord, "notify_url", f"http://{service.address}")
        monkeypatch.setattr(telegram.NotifyTelegram, "notify_url", f"http://{service.address}/")
        chats = [payload("slack://T1/B1/abc"), payload(f"discord://{'1' * 24}/{'t' * 64}")]
        escaped = payload("tgram://123456789:abcdefg_hijklmnop/12")

    for sent in (*chats, escaped):
        assert f"{link}/?project=p-1#/needs/m-1" in sent
        assert [each for each in ("<!", "<@", "@everyone", "<http", "](") if each in sent] == []
    assert ["*" in each for each in chats] == [False, False]


async def test_a_service_that_hangs_is_given_up_on_and_named(crew, monkeypatch):
    monkeypatch.setattr(delivery, "SECONDS", 2.0)
    with web_service(hangs=True) as service:
        url = f"json://{service.address}/{SECRET}?rto=600"
        await crew.operator("settings.set", key="notify.urls", value=url)
        (trial,) = await crew.operator("notify.test")
    ann = await crew.join("ann")
    assert trial.problem == "it does not answer in 2 s"
    assert "URL 1 (json)" in crew.hub.events.problems()[0]
    assert crew.world.running("crewline.notify.sender") == []
    with pytest.raises(Refusal, match="for the operator"):
        await crew.hub.dispatcher.perform(Call(ann.link, 99), "notify.test", {})


def test_the_commands_name_each_failure_and_never_a_url(world, certificate):
    with web_service(403) as denying, web_service(certificate=certificate) as private:
        urls = [f"json://{denying.address}/{SECRET}", f"jsons://{private.address}/{SECRET}"]
        typed = "\n".join([*(f"{each}?rto=60" for each in urls), f"nothing://{SECRET}"])
        said = [world.cli("settings", "set", "notify.urls", "-", stdin=typed)]
        said += [world.cli("notify", "test", expect=1), world.cli("doctor", expect=1)]
    ann = world.bridge("ann")
    said += [ann.call("status").ok, str(world.operate("settings.list"))]

    assert "notify.urls is json://…, jsons://…, nothing://… here" in said[0]
    for output in said[1:3]:
        failures = [line for line in output.splitlines() if "URL" in line]
        causes = ["403 Forbidden", "certificate is not trusted", "does not accept the URL"]
        assert [cause in line for cause, line in zip(causes, failures, strict=True)] == [True] * 3
    assert SECRET not in "".join([*said, (world.state / "hub.log").read_text()])


def test_a_real_hub_sends_with_the_terminals_proxy_and_certificates(world, certificate):
    with web_service() as proxy, web_service(certificate=certificate) as private:
        urls = ["json://127.0.0.1:1/hook?rto=60", f"jsons://{private.address}/hook?rto=60"]
        world.write_settings(f"notify.urls = {json.dumps(urls)}")
        ann = world.client("ann")
        network = {"http_proxy": f"http://{proxy.address}", "SSL_CERT_FILE": str(certificate)}
        assert [each["sent"] for each in world.json("notify", "test", env=network)] == [True, True]

        ann.ask_human("Now?")
        world.kill_hub()
        world.operate("needs")
        for service in (proxy, private):
            eventually(lambda service=service: len(service.received) > 1, 90)
            assert service.received[1].json["message"] == "│ Now?"
    assert proxy.received[1].path == "http://127.0.0.1:1/hook"
    assert (world.state / delivery.FILE).stat().st_mode & 0o077 == 0
