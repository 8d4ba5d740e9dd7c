"""No command drops a repeated option."""

import pytest
from click.testing import CliRunner

from facevet.cli.app import app
from facevet.core.errors import RecipeError

SINGLE = [
    pytest.param(name, option, id=f"{name} {option.opts[0]}")
    for name, command in app.commands.items()
    for option in command.params
    if option.param_type_name == "option" and not option.multiple
]


def refusal(*arguments):
    done = CliRunner().invoke(app, arguments, env={"COLUMNS": "300"})
    assert done.exit_code == 2
    return done.stderr


@pytest.mark.parametrize(("name", "option"), SINGLE)
def test_an_option_that_takes_one_value_is_refused_twice(name, option):
    flag = option.opts[0]
    twice = (
        [flag, *(option.secondary_opts or [flag])] if option.is_flag else [flag, "1", f"{flag}=2"]
    )
    assert "is given 2 times" in refusal(name, *twice)


@pytest.mark.parametrize(
    "call", ["train --set", "recipes --set", "benchmark --grid", "benchmark --cluster-option"]
)
def test_a_key_is_refused_twice(call):
    name, flag = call.split()
    assert "names 'seed' 2 times" in refusal(name, flag, "seed=1", flag, "a=1", flag, "seed=2")


def test_two_profiles_are_refused():
    with pytest.raises(RecipeError, match="two profiles"):
        call = "recipes lbp --profile quick --set profile=full"
        CliRunner().invoke(app, call, catch_exceptions=False)


def test_a_misspelt_command_gets_a_suggestion():
    assert "Did you mean one of: 'cache', 'check'" in refusal("chekc")


def test_the_help_gives_each_command_its_own_whole_summary():
    shown = CliRunner().invoke(app, ["--help"], terminal_width=200).stdout
    summaries = {command.callback.__doc__.partition("\n")[0] for command in app.commands.values()}
    assert len(summaries) == len(app.commands)
    assert all(summary in shown for summary in summaries)
