from collections.abc import Sequence

import click
from click import argument

from facevet.cli import options
from facevet.cli.options import overrides_of


@options.command
@argument("name", required=False, help="A built-in recipe or study, or a recipe file.")
@options.profile
@options.settings
def command(name: str | None, profile: str | None, settings: Sequence[str]) -> None:
    """List the built-in recipes and studies, or print one with every key."""
    import yaml

    from facevet.recipes.loading import BUILTIN, every_setting, load_recipe
    from facevet.recipes.variants import STUDIES, study_names
    from facevet.reproducing.preset import PRESETS

    if name is None:
        for title, folder in (
            ("Recipes", BUILTIN),
            ("Studies, for `benchmark`", STUDIES),
            ("Published studies, for `reproduce`", PRESETS),
        ):
            click.echo(f"{title}:")
            for path in sorted(folder.glob("*.yaml")):
                first_line = path.read_text(encoding="utf-8").partition("\n")[0]
                summary = first_line.removeprefix("# ") if first_line.startswith("# ") else ""
                click.echo(f"  {path.stem:<22}{summary}")
    elif name in study_names():
        click.echo((STUDIES / f"{name}.yaml").read_text(encoding="utf-8"), nl=False)
    else:
        fields = every_setting(load_recipe(name, overrides_of(settings, profile)))
        # The profile is applied already, so the printed file stands alone.
        del fields["profile"]
        click.echo(yaml.safe_dump(fields, sort_keys=False), nl=False)
