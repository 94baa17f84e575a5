"""The files that a repository brings in `.crewline/`. Anyone may have written them."""
