"""The relay: mailboxes, ordered logs and blobs of ciphertext, for devices that dial in.

A connection's requests are carried out in order. Each is one step of the store and is answered only
once that is on disk, and any may be sent again. Whatever lasts is in the store, so replicas on one
PostgreSQL are interchangeable. All that a device can make the relay hold has a bound in `limits`.

It knows the wire format, and no more: it has no key, reads no payload, and imports no rule of ours.
"""
