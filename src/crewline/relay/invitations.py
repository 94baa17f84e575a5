"""Invitations, which let a device join while every member is offline."""

from crewline.protocol import frames
from crewline.protocol.frames import Refused
from crewline.protocol.invitations import verify_proof
from crewline.protocol.layout import Rejected
from crewline.relay import logs
from crewline.relay.calls import Call

ASK_AGAIN = "Ask a member to run `crewline team invite`."


def invite(call: Call, request: frames.Invite) -> frames.Invited:
    step, log, limits = call.step, logs.enter(call, request.log), call.limits
    log.check_epoch(request.epoch)
    same = "SELECT expires FROM invitations WHERE code = ? AND log = ? AND verifier = ?"
    names = request.code, log.id, request.verifier
    if earlier := step.row(same, *names):
        return frames.Invited(*earlier)
    call.need_storage()
    now = step.now()
    usable = "FROM invitations WHERE log = ? AND expires > ? AND uses > 0 AND wrong < ?"
    count = step.number(f"SELECT COUNT(*) {usable}", log.id, now, limits.wrong_passwords)
    if count >= limits.invitations:
        raise Refused("full", f"The team has {count} open invitations. Use one of those.")
    step.rows(
        "INSERT INTO invitations (code, log, verifier, expires, uses, welcome)"
        " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        *names,
        now + min(request.seconds, limits.invitation_seconds),
        request.uses,
        request.welcome,
    )
    if stored := step.row(same, *names):
        return frames.Invited(*stored)
    raise Refused("conflict", "That code is taken. Make another invitation.")


def join(call: Call, request: frames.Join) -> frames.Welcome | frames.No:
    step = call.step
    if filed := step.row("SELECT log FROM invitations WHERE code = ?", request.code):
        step.lock(filed[0])
    found = filed and step.row(
        "SELECT log, verifier, expires, uses, wrong, welcome FROM invitations"
        " WHERE code = ? AND log = ?",
        request.code,
        filed[0],
    )
    if not found:
        raise Refused("unknown", "This relay has no invitation with that code. Check both.")
    log, verifier, expires, uses, wrong, welcome = found
    is_member = call.device in logs.members_of(step, log)  # then its first answer was lost
    if wrong >= call.limits.wrong_passwords:
        raise Refused("locked", f"Wrong passwords have locked the invitation. {ASK_AGAIN}")
    if expires <= step.now() or not welcome or not (uses or is_member):
        raise Refused("expired", f"The invitation has expired, or is used up. {ASK_AGAIN}")
    try:
        verify_proof(verifier, call.device, request.proof)
    except Rejected:
        # Returned, not raised, so that the count is kept.
        step.rows("UPDATE invitations SET wrong = wrong + 1 WHERE code = ?", request.code)
        left = call.limits.wrong_passwords - wrong - 1
        return frames.No("wrong_password", f"The password is wrong. Tries left: {left}.")
    if not is_member:
        logs.admit(call, log)
        step.rows("UPDATE invitations SET uses = uses - 1 WHERE code = ?", request.code)
    return frames.Welcome(welcome)
