"""The wire format and all cryptography, as docs/protocol.md gives them. No I/O and no clock."""
