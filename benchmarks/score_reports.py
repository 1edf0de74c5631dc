"""The time and size of the score reports of 1,000 made-up people."""

import secrets
import tempfile
from dataclasses import replace

from benchmarks.timing import heading, row, seconds
from stopwise.server.exports.score_reports import reports_of
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.server.reported import attend, clinic, licence, sit

COHORTS = {
    "Candidates, 4 areas": lambda store: [sit(store, licence(), reference="0")],
    "Patients, 3 traits, 5 visits": lambda store: attend(store, clinic(3), [3, 2, 1, 1, 0], "0"),
}


def main():
    heading("Cohort", "Pages", "CPU seconds", "Megabytes")
    for name, first_person in COHORTS.items():
        with tempfile.TemporaryDirectory() as folder:
            store = Store(open_database(f"{folder}/tests.db"))
            records = [sitting.record for sitting in first_person(store)]
            copies = [
                replace(record, id=secrets.token_hex(12), reference=str(person), events=())
                for person in range(1, 1_000)
                for record in records
            ]
            store.create(copies)
            took, file = seconds(lambda store=store, test=records[0].name: b"".join(reports_of(store, test, "UTC")))
            row(name, file.count(b"<article"), took, len(file) / 1e6)
            store.engine.dispose()


if __name__ == "__main__":
    main()
