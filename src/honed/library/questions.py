"""Questions about the library, each with the query that a librarian would write."""

from honed import Case

_HELD = "status != 'cancelled'"

TO_LEARN = (
    Case(
        "How many dollars of fines were issued at the Riverside branch?",
        "SELECT SUM(amount) / 100.0 FROM fines WHERE branch = 'RIV'",
    ),
    Case(
        "How many lectures were there in 2026?",
        f"SELECT COUNT(*) FROM events WHERE kind = 'lecture' AND year = 2026 AND {_HELD}",
    ),
    Case(
        "How many visitors came to concerts in 2025?",
        f"SELECT SUM(visitors) FROM archive WHERE kind = 'concert' AND year = 2025 AND {_HELD}",
    ),
    Case(
        "How many events did the Hillcrest branch have in 2024?",
        f"SELECT COUNT(*) FROM archive WHERE branch = 'HIL' AND year = 2024 AND {_HELD}",
    ),
)

TO_TEST = (
    Case(
        "How many workshops were there in 2025?",
        f"SELECT COUNT(*) FROM archive WHERE kind = 'workshop' AND year = 2025 AND {_HELD}",
    ),
    Case(
        "What is the average fine at the Hillcrest branch, in dollars?",
        "SELECT AVG(amount) / 100.0 FROM fines WHERE branch = 'HIL'",
    ),
    Case(
        "How many visitors did the Riverside branch have in 2026?",
        f"SELECT SUM(visitors) FROM events WHERE branch = 'RIV' AND year = 2026 AND {_HELD}",
    ),
    Case(
        "How many dollars of fines are still unpaid?",
        "SELECT SUM(amount) / 100.0 FROM fines WHERE paid = 0",
    ),
    Case(
        "What was the average number of visitors at a lecture in 2024?",
        f"SELECT AVG(visitors) FROM archive WHERE kind = 'lecture' AND year = 2024 AND {_HELD}",
    ),
    Case(
        "How many fines were issued at the Central branch?",
        "SELECT COUNT(*) FROM fines WHERE branch = 'CEN'",
    ),
)
