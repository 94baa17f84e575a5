"""The relay: mailboxes and ordered logs of ciphertext. It knows the wire format, and no more."""
