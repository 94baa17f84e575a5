"""Teams and pairs: what a hub shares with other devices, through relays."""
