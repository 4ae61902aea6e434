"""Looking after a lake: checking it, withdrawing documents, and keeping it compact. None of it takes a lock."""
