"""The way to other devices: this one's key, its relay connections, its heartbeat and its pairings.

Nothing is said on a relay before the logs there are read, since they may say who is out. All of
this is loaded only once there is a link. It must not know what mail or a log's entries mean.
"""
