def count() -> int:
    return 1
