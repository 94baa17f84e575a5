"""A team's blobs, in chunks, and the one among them that is its snapshot."""

from crewline.protocol import frames
from crewline.protocol.frames import CHUNK_BYTES, MAX_CHUNKS, Refused
from crewline.relay import logs
from crewline.relay.calls import Call
from crewline.relay.limits import ROW_BYTES
from crewline.relay.store import Step

THE_BLOB = "WHERE log = ? AND blob = ?"


def put_chunk(call: Call, request: frames.PutChunk) -> frames.Done:
    step, log = call.step, logs.enter(call, request.log)
    key, size = (log.id, request.blob), len(request.data) + ROW_BYTES
    is_short = len(request.data) < CHUNK_BYTES and request.index < request.count - 1
    if is_short or not request.index < request.count <= MAX_CHUNKS:
        raise Refused("invalid", f"A blob is 1 to {MAX_CHUNKS} chunks, all full but the last.")
    chunks = step.number(f"SELECT chunks FROM blobs {THE_BLOB}", *key)
    if chunks not in (0, request.count):
        raise Refused("conflict", f"That blob has {chunks} chunks.")
    if step.row(f"SELECT 1 FROM chunks {THE_BLOB} AND place = ?", *key, request.index):
        return frames.Done()
    call.need_storage()
    used = step.number("SELECT SUM(size) FROM blobs WHERE log = ?", log.id)
    if used + size > call.limits.blob_bytes:
        raise Refused("full", "The team's blobs fill their quota. Finish or cancel parked work.")
    if not chunks:
        step.rows("INSERT INTO blobs VALUES (?, ?, ?, ?, 0, 0)", *key, request.count, request.count)
    step.rows("INSERT INTO chunks VALUES (?, ?, ?, ?)", *key, request.index, request.data)
    arrived = f"UPDATE blobs SET missing = missing - 1, size = size + ?, at = ? {THE_BLOB}"
    step.rows(arrived, size, step.now(), *key)
    return frames.Done()


def get_chunk(call: Call, request: frames.GetChunk) -> frames.Chunk:
    key = logs.enter(call, request.log).id, request.blob
    count = _count_of_whole(call.step, *key)
    found = call.step.row(f"SELECT data FROM chunks {THE_BLOB} AND place = ?", *key, request.index)
    if not found:
        raise Refused("invalid", f"That blob has {count} chunks.")
    return frames.Chunk(count, found[0])


def drop_blob(call: Call, request: frames.DropBlob) -> frames.Done:
    log = logs.enter(call, request.log)
    if request.blob == log.snapshot:
        raise Refused("conflict", "That blob is the team's snapshot.")
    drop(call.step, log.id, request.blob)
    return frames.Done()


def set_snapshot(call: Call, request: frames.SetSnapshot) -> frames.Done:
    step, log = call.step, logs.enter(call, request.log)
    if request.seq > log.head:
        raise Refused("invalid", f"The log ends at {log.head}.")
    if request.blob == log.snapshot:
        return frames.Done()
    if request.seq < log.snapshot_seq:
        drop(step, log.id, request.blob)
        return frames.Done()
    _count_of_whole(step, log.id, request.blob)
    drop(step, log.id, log.snapshot)
    sql = "UPDATE logs SET snapshot_seq = ?, snapshot = ? WHERE log = ?"
    step.rows(sql, request.seq, request.blob, log.id)
    return frames.Done()


def drop(step: Step, log: str, blob: str) -> None:
    for table in ("blobs", "chunks"):
        step.rows(f"DELETE FROM {table} {THE_BLOB}", log, blob)


def _count_of_whole(step: Step, log: str, blob: str) -> int:
    count = step.number(f"SELECT chunks FROM blobs {THE_BLOB} AND missing = 0", log, blob)
    if not count:
        raise Refused("unknown", "The relay doesn't have that blob, or not all of it.")
    return count
