"""How options are spelled in messages."""

import pytest

from stopwise.cli.options import as_flags
from stopwise.server.config import Config
from stopwise.spelling import spelling


@pytest.mark.parametrize(
    ("settings", "typed"),
    [
        ({"max_items": ...}, "--max-items"),
        ({"cuts": [0, 1]}, "--cut 0 --cut 1"),
        ({"columns": {"a": "slope"}}, "--column a=slope"),
        ({"measure": ["a", "b"], "leave_out": ["Q1", "Q2"]}, "--measure a,b --leave-out Q1,Q2"),
        ({"check_fit": False}, "--no-check-fit"),
        ({"stop": "se(0.3)"}, "--rule 'se(0.3)'"),
        ({"across": (-1, 2), "theta_range": (-4, 4)}, "--across -1 2 --theta-range -4 4"),
    ],
)
def test_settings_are_spelled_as_the_shell_takes_them(settings, typed):
    assert as_flags(settings) == typed


def test_workers_are_told_how_the_operator_spells_options():
    with spelling(as_flags):
        sent = Config(database="tests.db", api_key="key").model_dump_json()
    assert Config.model_validate_json(sent).option_names == {"plugin": "--plugin", "allow_return": "--allow-return"}
