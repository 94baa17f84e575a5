"""Everything that a device and a relay say to each other.

A relay carries out one connection's requests in the order sent, and answers each once it is on
disk. Any request may be sent again after a lost answer. Times are the relay's, in Unix seconds.
"""

from typing import Annotated, Any, Generic, Literal, TypeVar

from crewline.protocol.codec import AtMost, Matching, Record
from crewline.protocol.invitations import MAX_WELCOME_BYTES
from crewline.protocol.keys import MAX_CARD_BYTES, SIGNATURE_BYTES
from crewline.protocol.layout import MAX_PAYLOAD_BYTES, OVERHEAD_BYTES
from crewline.protocol.logs import MAX_BLOB_BYTES, MAX_MEMBERS, MAX_ROTATION_BYTES

MAX_PAGE = 256
MAX_KNOCK_BYTES = 1024
MAX_WHISPER_BYTES = 256 << 10
MAX_ALLOWED = 1024
CHUNK_BYTES = 256 << 10
MAX_CHUNKS = MAX_BLOB_BYTES // CHUNK_BYTES + 1

Device = Annotated[str, Matching("[0-9a-f]{64}")]
Id = Annotated[str, Matching("[0-9a-f]{32}")]
BlobId = Annotated[str, Matching("[0-9a-f]{64}")]
InvitationCode = Annotated[str, Matching("[0-9A-Z]{4}-[0-9A-Z]{4}-[0-9A-Z]{4}")]
Signature = Annotated[bytes, AtMost(SIGNATURE_BYTES)]
Envelope = Annotated[bytes, AtMost(MAX_PAYLOAD_BYTES + OVERHEAD_BYTES)]
PassingEnvelope = Annotated[bytes, AtMost(MAX_WHISPER_BYTES + OVERHEAD_BYTES)]
WelcomeEnvelope = Annotated[bytes, AtMost(MAX_WELCOME_BYTES + OVERHEAD_BYTES)]
CardEnvelope = Annotated[bytes, AtMost(MAX_CARD_BYTES + OVERHEAD_BYTES)]
ChunkData = Annotated[bytes, AtMost(CHUNK_BYTES)]

Code = Literal[
    "invalid",
    "unknown",  # no such log, invitation, blob or device here
    "not_allowed",  # not a member, or not allowed to write to that mailbox
    "conflict",
    "full",
    "stale",  # the key has been rotated: read the log, seal again, send again
    "late",  # past its deadline, and not in the log
    "wrong_password",
    "locked",
    "expired",
]


class Refused(Exception):
    """The relay's no. The request changed nothing."""

    def __init__(self, code: Code, reason: str) -> None:
        super().__init__(reason)
        self.code: Code = code
        self.reason = reason


# From the relay


class Reply(Record):
    pass


class Challenge(Reply):
    """The first frame of a connection."""

    version: int
    nonce: Annotated[bytes, AtMost(32)]


class Done(Reply):
    pass


class No(Reply):
    code: Annotated[Code, Matching("[a-z_]{1,32}")]
    reason: Annotated[str, Matching("[ -~]{0,400}")]


class Time(Reply):
    now: float


class Parcel(Record):
    number: int
    sender: Device
    data: Envelope
    is_knock: bool


class Parcels(Reply):
    parcels: Annotated[tuple[Parcel, ...], AtMost(MAX_PAGE)]


class Card(Record):
    device: Device
    data: CardEnvelope


class Cards(Reply):
    cards: Annotated[tuple[Card, ...], AtMost(MAX_PAGE)]


class Appended(Reply):
    seq: int
    at: float


class Logged(Record):
    seq: int
    at: float
    data: Envelope


class Page(Reply):
    """Entries without gaps, or none and `is_behind` if the next one has been dropped."""

    entries: Annotated[tuple[Logged, ...], AtMost(MAX_PAGE)]
    head: int
    epoch: int
    now: float
    is_behind: bool
    snapshot_seq: int
    snapshot: Annotated[str, Matching("([0-9a-f]{64})?")]  # a blob's id, or empty


class Rotations(Reply):
    entries: Annotated[tuple[Logged, ...], AtMost(MAX_PAGE)]


class Invited(Reply):
    expires: float


class Welcome(Reply):
    data: WelcomeEnvelope


class Chunk(Reply):
    count: int
    data: ChunkData


class Whispered(Reply):
    """Unasked: what another device whispered to this one."""

    sender: Device
    data: PassingEnvelope


# From a device

R = TypeVar("R", bound=Reply, covariant=True)


class Request(Record, Generic[R]):
    """Answered by an `R`, or by `No`."""


class Login(Request[Time]):
    device: Device
    address: Annotated[str, Matching("[!-~]{1,300}")]
    signature: Signature


class GetTime(Request[Time]):
    pass


class Allow(Request[Done]):
    """Who may write to this device's mailbox, besides teammates. Replaces the former list."""

    devices: Annotated[tuple[Device, ...], AtMost(MAX_ALLOWED)]


class Send(Request[Done]):
    """Stored once, for as long as a parcel of this sender with this id waits."""

    to: Device
    id: Id
    data: Envelope


class Whisper(Request[Done]):
    """Allowed where `Send` is, but never stored: lost unless the device is connected."""

    to: Device
    data: PassingEnvelope


class Knock(Request[Done]):
    """All that a stranger may send. It replaces that stranger's last."""

    to: Device
    data: Annotated[bytes, AtMost(MAX_KNOCK_BYTES)]


class Collect(Request[Parcels]):
    """Drop the parcels numbered in `done`, then give the oldest that are left."""

    done: Annotated[tuple[int, ...], AtMost(MAX_PAGE)] = ()
    wait: bool = False


class Advertise(Request[Done]):
    """Be found by `Discover` while connected. An empty card ends that."""

    card: CardEnvelope


class Discover(Request[Cards]):
    after: Annotated[str, Matching("([0-9a-f]{64})?")] = ""


class Create(Request[Done]):
    log: Id


class Append(Request[Appended]):
    """An id that this device has used in this log gets its first answer again."""

    log: Id
    id: Id
    data: Envelope
    deadline: float = 0  # none


class Rotate(Request[Appended]):
    """In one step: append, begin the next epoch, drop all other members, end all invitations."""

    log: Id
    id: Id
    data: Annotated[bytes, AtMost(MAX_ROTATION_BYTES + OVERHEAD_BYTES)]
    members: Annotated[tuple[Device, ...], AtMost(MAX_MEMBERS)]


class Read(Request[Page]):
    """A connection has one waiting read for each log. A later one takes its place."""

    log: Id
    after: int
    wait: bool = False


class GetRotations(Request[Rotations]):
    """The rotations that ended `epoch` and later ones. They are kept for as long as the log."""

    log: Id
    epoch: int


class SetSnapshot(Request[Done]):
    """Lets entries up to `seq` be dropped. Of two snapshots, the earlier one's blob is dropped."""

    log: Id
    seq: int
    blob: BlobId


class Leave(Request[Done]):
    """The log is deleted with its last member."""

    log: Id


class Invite(Request[Invited]):
    log: Id
    epoch: int
    code: InvitationCode
    verifier: Device
    welcome: WelcomeEnvelope
    seconds: float = 86_400
    uses: int = MAX_MEMBERS


class Join(Request[Welcome]):
    code: InvitationCode
    proof: Signature


class PutChunk(Request[Done]):
    log: Id
    blob: BlobId
    index: int
    count: int
    data: ChunkData


class GetChunk(Request[Chunk]):
    log: Id
    blob: BlobId
    index: int


class DropBlob(Request[Done]):
    """A whole blob stays until a member drops it."""

    log: Id
    blob: BlobId


REPLIES: dict[str, type[Reply]] = {each.__name__: each for each in Reply.__subclasses__()}
REQUESTS: dict[str, type[Request[Any]]] = {each.__name__: each for each in Request.__subclasses__()}
